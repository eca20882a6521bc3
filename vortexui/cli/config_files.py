"""Turns command-line arguments into a config's files."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from traces.documents.base import bad_input
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.engine.client import Engine
from traces.sources.config import fetch, job_conf, uploads
from traces.wording import route_wording
from traces.workflows import importing


def gather(paths: Sequence[str], options: Namespace) -> tuple[list[Upload], ImportOptions]:
    given = [Path(path) for path in paths if not fetch.is_url(path)]
    settings = ImportOptions(dispatcher=options.dispatcher, variables=dict(options.var))
    if not paths and not options.job_conf:
        raise bad_input("Give TPV files, a job_conf, or a folder or archive that holds one.")
    if options.job_conf and (not paths or any(path.is_dir() or uploads.is_archive(path.name) for path in given)):
        settings.job_conf = options.job_conf.name  # as for tpv dry-run, files that are named beat the job_conf's
        if paths:
            settings.job_conf = next(
                (str(options.job_conf.relative_to(path)) for path in given if options.job_conf.is_relative_to(path)),
                str(options.job_conf),
            )
        given = given or [options.job_conf]
    local = uploads.from_paths(given)
    if len(given) < len(paths):
        files = iter(local)
        sources = dict(options.source)
        local = [_remote(path, sources) if fetch.is_url(path) else next(files) for path in paths]
    if len(given) == 1 and given[0].is_file() and len(local) == 1 and job_conf.is_job_conf(local[0]):
        local += _named_by(given[0], local[0], settings)
    elif any(path.is_dir() for path in given) and len(local) > 1 and not any(map(job_conf.is_job_conf, local)):
        print(
            f"There is no job_conf, so the files load in this order: {', '.join(upload.name for upload in local)}",
            file=sys.stderr,
        )
    for number, path in enumerate(options.vars, 1):
        local.append(_extra(f"--vars-{number}", path))
        settings.variable_files.append(local[-1].name)
    for number, (url, path) in enumerate(options.source, 1):
        if url not in paths:
            local.append(_extra(f"--source-{number}", Path(path)))
            settings.sources[url] = local[-1].name
    return uploads.checked(local), settings


def _extra(folder: str, path: Path) -> Upload:
    if not path.is_file():
        raise bad_input("No such file.", str(path))
    return Upload(name=f"{folder.lstrip('-')}/{path.name}", text=uploads.from_paths([path])[0].text, path=str(path))


def _remote(url: str, sources: dict[str, str]) -> Upload:
    return (
        _extra("remote", Path(sources[url]))
        if url in sources
        else Upload(name=f"remote/{Path(url).name}", text=fetch.fetch(url))
    )


def _named_by(path: Path, conf: Upload, settings: ImportOptions) -> list[Upload]:
    """The files of a job_conf that is given alone: at the paths that it names, or else somewhere beside it."""
    settings.job_conf = conf.name
    if not importing.is_template(conf.name):
        macros: list[Upload] = []

        def imported(name: str) -> str:
            macros.append(_found_at(path.parent / name))
            return macros[-1].text

        reading = job_conf.read(conf.name, conf.text, imported)
        main = job_conf.main_dispatcher(reading, settings.dispatcher)
        paths = {
            name: [path.parent / source for source in sources if isinstance(source, str) and not fetch.is_url(source)]
            for name, sources in reading.sources.items()
            if name == main or not settings.dispatcher
        }
        if all(file.is_file() for file in paths[main]):
            files = (file if file.is_file() else path.parent / file.name for named in paths.values() for file in named)
            return [*macros, *(_found_at(file) for file in files if file.is_file())]
    return [upload for upload in uploads.from_paths([path.parent]) if upload.name != conf.name]


def _found_at(path: Path) -> Upload:
    return _extra(path.resolve().parent.name or "root", path)


def imported_config(paths: Sequence[str], options: Namespace) -> importing.Imported:
    imported = importing.assemble(*gather(paths, options))
    _mark_urls(imported, paths, dict(options.source))
    if imported.vaulted:
        print(f"Vault-encrypted, and so replaced by placeholders: {', '.join(imported.vaulted)}", file=sys.stderr)
    if imported.routing and imported.routing.forced:
        print(route_wording.forced(imported.routing.dispatcher).replace("`", ""), file=sys.stderr)
    return imported


def _mark_urls(imported: importing.Imported, paths: Sequence[str], sources: dict[str, str]) -> None:
    """A URL on the command line arrives as an upload."""
    urls = {f"remote/{Path(sources.get(url, url)).name}": url for url in paths if fetch.is_url(url)}
    for file in imported.files:
        file.url = file.url or urls.get(file.upload or "")


def config_files(paths: Sequence[str], options: Namespace) -> list[ConfigFile]:
    return imported_config(paths, options).files


def engine_for(paths: Sequence[str], options: Namespace, *, plain: bool = False) -> Engine:
    """Only for programs that were written against a release."""
    imported = imported_config(paths, options)
    return Engine(imported.files, plain=plain, routing=imported.routing)
