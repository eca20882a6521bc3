"""Turns command-line arguments into a config's files."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from traces.config import patches, version_wording
from traces.config.loading import repository_wording
from traces.config.loading.loose_files import is_template
from traces.documents.base import bad_input
from traces.documents.files import ImportOptions, Upload
from traces.explain import routes
from traces.sources.config import fetch, job_conf, uploads
from traces.text import outline
from traces.workflows import importing
from vortexui.cli import repositories
from vortexui.cli.added_files import added_files, in_folder


def gather(paths: Sequence[str], options: Namespace) -> tuple[list[Upload], ImportOptions]:
    with repositories.opened(paths, options) as found:
        if not found:
            return _loose_files(paths, options)
        clone, tree = found
        if clone.repository.choice.playbook:
            _say([repository_wording.read_from(clone.repository.choice)])
        return clone.collect(tree, options.commit)


def _loose_files(paths: Sequence[str], options: Namespace) -> tuple[list[Upload], ImportOptions]:
    given = [Path(path) for path in paths if not fetch.is_url(path)]
    added, settings = added_files(options, given_urls=paths)
    if not paths and not options.job_conf:
        raise bad_input("Give TPV files, a job_conf, or a folder, archive or repository that holds one.")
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
        _say_order(upload.name for upload in local)
    return uploads.checked([*local, *added]), settings


def _say(lines: Iterable[str]) -> None:
    sys.stderr.write(outline.as_text(("text", line) for line in dict.fromkeys(lines)))


def _say_order(names: Iterable[str]) -> None:
    print(f"There is no job_conf, so the files load in this order: {', '.join(names)}", file=sys.stderr)


def _remote(url: str, sources: dict[str, str]) -> Upload:
    return (
        in_folder("remote", Path(sources[url]))
        if url in sources
        else Upload(name=f"remote/{Path(url).name}", text=fetch.fetch(url))
    )


def _named_by(path: Path, conf: Upload, settings: ImportOptions) -> list[Upload]:
    """The files of a job_conf that is given alone: at the paths that it names, or else somewhere beside it."""
    settings.job_conf = conf.name
    if not is_template(conf.name):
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
    return in_folder(path.resolve().parent.name or "root", path)


def imported_config(paths: Sequence[str], options: Namespace) -> importing.Imported:
    with repositories.opened(paths, options) as found:
        imported = found[0].read(found[1]) if found else None
    if not imported:
        imported = importing.assemble(*_loose_files(paths, options))
        _mark_urls(imported, paths, dict(options.source))
    say_how_it_was_read(imported, is_past=bool(options.rev))
    return imported


def say_how_it_was_read(*sides: importing.Imported, is_past: bool = False) -> None:
    lines: list[str] = []
    for imported in sides:
        lines += repository_wording.remarks(imported.checkout)
        if imported.tpv.at or imported.tpv.instead_of:
            lines.append(version_wording.with_source(imported.tpv))
        if imported.vaulted:
            lines.append(repository_wording.vaulted(len(imported.vaulted)))
        if imported.routing and imported.routing.forced:
            lines.append(routes.forced(imported.routing.dispatcher))
        if is_past:
            lines += (repository_wording.todays_copy(file.url) for file in imported.all_files if file.url)
    _say(lines)
    if sides[0].checkout and not sides[0].routing and len(sides[0].files) > 1:
        _say_order(file.upload or file.name for file in sides[0].files)


def _mark_urls(imported: importing.Imported, paths: Sequence[str], sources: dict[str, str]) -> None:
    """A URL on the command line arrives as an upload."""
    urls = {f"remote/{Path(sources.get(url, url)).name}": url for url in paths if fetch.is_url(url)}
    for file in imported.files:
        file.url = file.url or urls.get(file.upload or "")


def patch_for(paths: Sequence[str], before: list[Upload], after: list[Upload]) -> str:
    folder = Path(paths[0]).resolve() if len(paths) == 1 and Path(paths[0]).is_dir() else None
    return patches.for_folder(*([_named_from(folder, upload) for upload in side] for side in (before, after)))


def _named_from(folder: Path | None, upload: Upload) -> Upload:
    """A repository's files are named from its top, which CONFIG need not be."""
    if folder and upload.path and Path(upload.path).resolve().is_relative_to(folder):
        return upload.but(name=Path(upload.path).resolve().relative_to(folder).as_posix())
    return upload
