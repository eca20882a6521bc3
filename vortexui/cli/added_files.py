"""The files that `--vars` and `--source` add to a config."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from pathlib import Path

from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.sources.config import uploads


def added_files(
    options: Namespace, *, overlays: Sequence[Path] = (), given_urls: Collection[str] = ()
) -> tuple[list[Upload], ImportOptions]:
    settings = ImportOptions(dispatcher=options.dispatcher, variables=dict(options.var))
    added = []
    for number, path in enumerate([*overlays, *options.vars], 1):
        added.append(in_folder(f"vars-{number}", path))
        settings.added_variable_files.append(added[-1].name)
    for number, (url, path) in enumerate(options.source, 1):
        if url not in given_urls:
            added.append(in_folder(f"source-{number}", Path(path)))
            settings.sources[url] = added[-1].name
    return uploads.checked(added), settings


def in_folder(folder: str, path: Path) -> Upload:
    if not path.is_file():
        raise bad_input("No such file.", str(path))
    return Upload(name=f"{folder}/{path.name}", text=uploads.from_paths([path])[0].text, path=str(path))
