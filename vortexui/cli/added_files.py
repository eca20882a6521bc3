"""The files that `--vars` and `--source` add to a config."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from pathlib import Path

from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.sources.config import uploads
from vortexui.cli import tpv_versions


def added_files(
    options: Namespace, *, overlays: Sequence[Path] = (), given_urls: Collection[str] = (), top: Path | None = None
) -> tuple[list[Upload], ImportOptions]:
    """Return the files and the import's options. A file below a repository's `top` is named by its path there."""

    def named(folder: str, path: Path) -> Upload:
        upload = in_folder(folder, path)
        if top and path.resolve().is_relative_to(top):
            upload.name = path.resolve().relative_to(top).as_posix()
        return upload

    settings = ImportOptions(dispatcher=options.dispatcher, variables=dict(options.var))
    settings.tpv = tpv_versions.chosen(options.tpv)
    added = []
    for number, path in enumerate([*overlays, *options.vars], 1):
        added.append(named(f"vars-{number}", path))
        settings.added_variable_files.append(added[-1].name)
    for number, (url, path) in enumerate(options.source, 1):
        if url not in given_urls:
            added.append(named(f"source-{number}", Path(path)))
            settings.sources[url] = added[-1].name
    return uploads.checked({upload.name: upload for upload in added}.values()), settings


def in_folder(folder: str, path: Path) -> Upload:
    if not path.is_file():
        raise bad_input("No such file.", str(path))
    return Upload(name=f"{folder}/{path.name}", text=uploads.from_paths([path])[0].text, path=str(path))
