"""From uploads to the files that TPV reads, in its order."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import yaml

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ConfigFile, ImportOptions, Rendering, Upload
from traces.documents.job_conf import Fault, JobConf
from traces.documents.routing import Routing
from traces.engine.client import render_templates
from traces.sources.config import fetch, job_conf
from traces.sources.config.job_conf_reader import Reading, Source
from traces.sources.config.uploads import MAX_FILES
from traces.sources.text import check_yaml_size, without_bare_returns

_BESIDE_JOB_CONF = 100  # a fit that beats any number of equal folders
_VARIABLE_FILE = re.compile(r"(^|/)((group_vars|host_vars|vars|defaults)/.*|[^/]*(vars|vault|secrets?)\.ya?ml)$")


@dataclass
class Imported:
    files: list[ConfigFile] = field(default_factory=list)
    dispatcher: str | None = None
    dispatchers: list[str] = field(default_factory=list)
    vaulted: list[str] = field(default_factory=list)
    routing: Routing | None = None
    uploads: list[Upload] = field(default_factory=list)


def is_template(name: str) -> bool:
    return name.endswith(".j2")


def assemble(uploads: list[Upload], options: ImportOptions, download: Callable[[str], str] = fetch.fetch) -> Imported:
    return _Importer(uploads, options, download).run()


def routing_of(
    uploads: list[Upload], options: ImportOptions, dispatcher: str, files: list[ConfigFile]
) -> Routing | None:
    """For a config that was assembled earlier, from these files of this dispatcher. Nothing is fetched."""
    fetched = {file.url: file.text for file in files}

    def stored(url: str) -> str:
        if url not in fetched:
            raise bad_input(f"{url} was not fetched for this revision.")
        return fetched[url]

    try:
        return _Importer(uploads, options, stored).routing(dispatcher, files)
    except InputError as error:  # the config still loads, and its answers say what they assume
        conf = JobConf(file="", faults=[Fault(kind="unreadable", detail=str(error))])
        return Routing(job_conf=conf, source=ConfigFile(name="", text=""), dispatcher=dispatcher)


class _Importer:
    def __init__(self, uploads: list[Upload], options: ImportOptions, download: Callable[[str], str]) -> None:
        self.uploads = {upload.name: upload for upload in uploads}
        self.options = options
        self.download = cache(download)
        self.imported = Imported(uploads=uploads)
        self.problems = list[Problem]()
        self.paths: dict[str, list[str]] = {}  # that each dispatcher names
        self.variable_files = options.variable_files or sorted(
            filter(_VARIABLE_FILE.search, self.uploads), key=_precedence
        )

    def run(self) -> Imported:
        conf = job_conf.choose(list(self.uploads.values()), self.options.job_conf)
        if not conf:
            has_templates = any(map(is_template, self.uploads))
            variable_files = self.variable_files if has_templates else self.options.variable_files
            unused = {*variable_files, *self.options.sources.values()}
            self.imported.files = self._finished([self._file(name) for name in self.uploads if name not in unused])
            return self.imported
        source, reading, undefined = self._read(conf)
        try:
            dispatcher = job_conf.main_dispatcher(reading, self.options.dispatcher)
        except InputError as error:
            raise InputError(*undefined or error.problems) from error
        self.imported.dispatcher = dispatcher
        self.imported.dispatchers = list(reading.sources)
        self.imported.files = self._files_of(dispatcher, conf, reading, undefined)
        self.imported.routing = self._routing(conf, source, reading, undefined)
        return self.imported

    def routing(self, dispatcher: str, files: list[ConfigFile]) -> Routing | None:
        conf = job_conf.choose(list(self.uploads.values()), self.options.job_conf)
        self.imported = Imported(files=files, dispatcher=dispatcher)
        return self._routing(conf, *self._read(conf)) if conf else None

    def _read(self, conf: Upload) -> tuple[ConfigFile, Reading, list[Problem]]:
        """A job_conf holds much else, so its undefined variables stop the import only if TPV's part needs them."""

        def rendered(name: str) -> ConfigFile:
            file = self._file(name)
            self._render([file] if is_template(name) else [])
            return file

        source = rendered(conf.name)
        try:
            reading = job_conf.read(conf.name, source.text, lambda path: rendered(self._upload_at(path, conf)).text)
        except InputError as error:
            raise InputError(*self.problems or error.problems) from error
        for name, sources in reading.sources.items():
            self.paths[name] = [path for path in sources if isinstance(path, str) and not fetch.is_url(path)]
        undefined = self.problems
        self.problems = []
        return source, reading, undefined

    def _routing(self, conf: Upload, source: ConfigFile, reading: Reading, undefined: list[Problem]) -> Routing:
        assert self.imported.dispatcher
        routing = Routing(
            job_conf=reading.job_conf,
            source=source,
            dispatcher=self.imported.dispatcher,
            forced=bool(self.options.dispatcher),
        )
        lines = source.template_lines or []
        for problem in {problem.subject: problem for problem in undefined}.values():
            line = lines.index(problem.line) + 1 if problem.line and problem.line in lines else None
            fault = Fault(kind="undefined-variable", subject=problem.subject, file=source.name, line=line)
            routing.job_conf.faults.append(fault)
        named = {file.name: file for file in self.imported.files}
        for name, environment in routing.job_conf.environments.items():
            if environment.kind != "tpv" or name == routing.dispatcher or routing.forced:
                continue
            self.problems = list(reading.unusable.get(name, []))
            try:
                routing.others[name] = self._files_of(name, conf, reading, undefined)
            except InputError as error:
                routing.lacking[name] = error.problems
            else:
                _name_apart(routing.others[name], name, named)
        return routing

    def _finished(self, files: list[ConfigFile]) -> list[ConfigFile]:
        self._render([file for file in files if file.upload and is_template(file.upload)])
        if self.problems:
            raise InputError(
                *{(problem.needs, problem.subject or str(problem)): problem for problem in self.problems}.values()
            )
        if not 0 < len(files) <= MAX_FILES:
            raise bad_input(f"A config needs between 1 and {MAX_FILES} TPV files, and this has {len(files)}.")
        _tell_apart(files)
        for file in files:
            file.text = without_bare_returns(file.text)  # it may have been fetched or rendered
            check_yaml_size(file.name, file.text)
        return files

    def _file(self, name: str, url: str | None = None) -> ConfigFile:
        short = PurePosixPath(name).name.removesuffix(".j2")
        return ConfigFile(name=short, text=self.uploads[name].text, upload=name, url=url)

    def _files_of(self, dispatcher: str, conf: Upload, reading: Reading, undefined: list[Problem]) -> list[ConfigFile]:
        sources = reading.sources.get(dispatcher, [])
        stem = reading.job_conf.file.partition(".")[0]
        files = []
        for number, source in enumerate(sources[: MAX_FILES + 1], 1):
            try:
                files.append(self._source(source, f"{stem}.inline-{number}.yml", conf, dispatcher))
            except InputError as error:
                self.problems += error.problems
        if any(not problem.needs for problem in self.problems) or any(isinstance(source, dict) for source in sources):
            self.problems += undefined
        return self._finished(files)

    def _source(self, source: Source, inline_name: str, conf: Upload, dispatcher: str) -> ConfigFile:
        if isinstance(source, dict):
            return ConfigFile(name=inline_name, text=yaml.safe_dump(source, sort_keys=False, allow_unicode=True))
        if source in self.options.sources:
            if self.options.sources[source] not in self.uploads:
                raise bad_input(f"{self.options.sources[source]}, which stands for {source}, is not among the files.")
            return self._file(self.options.sources[source], source)
        if fetch.is_url(source):
            return ConfigFile(
                name=PurePosixPath(urlsplit(source).path).name or "remote.yml", text=self.download(source), url=source
            )
        name = self._upload_at(source, conf)
        if rival := self._rival(source, name, conf, dispatcher):
            message = f"It names {source}, which is not among the files: {name} is taken for {rival}."
            raise bad_input(message, conf.name, job_conf.line_with(conf.text, source))
        return self._file(name)

    def _rival(self, source: str, name: str, conf: Upload, dispatcher: str) -> str | None:
        """Another dispatcher's path with a better claim to this upload. One's tools.yml is not another's."""
        fit = _fit(source, name, conf)
        is_main = dispatcher == self.imported.dispatcher
        if not is_main and source in self.paths.get(self.imported.dispatcher or "", ()):
            return None
        for path in (path for other, paths in self.paths.items() if other != dispatcher for path in paths):
            their_fit = _fit(path, name, conf)
            has_better_claim = their_fit > fit or (their_fit == fit < _BESIDE_JOB_CONF and not is_main)
            if has_better_claim and not _may_be_one_file(path, source):
                return path
        return None

    def _upload_at(self, source: str, conf: Upload) -> str:
        line = job_conf.line_with(conf.text, PurePosixPath(source).name)
        fits = {name: _fit(source, name, conf) for name in self.uploads}
        stand_ins = set(self.options.sources.values())
        fits = {name: fit for name, fit in fits.items() if fit and name not in stand_ins} or {
            n: f for n, f in fits.items() if f
        }
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) != 1:
            cause = f"which could be {' or '.join(best)}. Leave one out" if best else "which is not among the files"
            raise bad_input(f"It names {source}, {cause}.", conf.name, line)
        return best[0]

    def _render(self, files: list[ConfigFile]) -> None:
        if not files:
            return
        if missing := [name for name in self.variable_files if name not in self.uploads]:
            raise bad_input("This variable file is not among the files.", missing[0])
        variable_files = [self.uploads[name] for name in self.variable_files]
        for variable_file in variable_files:
            check_yaml_size(variable_file.name, variable_file.text)
        templates = [upload for upload in self.uploads.values() if is_template(upload.name)]
        wanted = [file.upload or "" for file in files]
        rendered = render_templates(wanted, templates, variable_files, self.options.variables)
        self.problems += rendered.problems
        self.imported.vaulted = sorted({*self.imported.vaulted, *rendered.vaulted})
        for file, name in zip(files, wanted, strict=True):
            result = rendered.files.get(name, Rendering(text="", template_lines=[]))
            file.text = result.text
            file.template_lines = result.template_lines


def _precedence(name: str) -> tuple[int, str]:
    """Ansible's, as far as names tell it. Later wins."""
    marks = ("defaults/", "group_vars/all", "group_vars/", "host_vars/")
    return next((place for place, mark in enumerate(marks) if mark in name), len(marks)), name


def _may_be_one_file(one: str, other: str) -> bool:
    """A relative path may be short for an absolute one."""
    parts = zip(reversed(PurePosixPath(one).parts), reversed(PurePosixPath(other).parts), strict=False)
    is_one_relative = one.startswith("/") != other.startswith("/")
    return one == other or (is_one_relative and all(mine == theirs for mine, theirs in parts))


def _fit(source: str, name: str, conf: Upload) -> int:
    beside = str(PurePosixPath(conf.name).parent / source)
    return _common_ending(PurePosixPath(source).parts, name) + _BESIDE_JOB_CONF * (name.removesuffix(".j2") == beside)


def _common_ending(wanted: tuple[str, ...], name: str) -> int:
    pairs = zip(reversed(wanted), reversed(PurePosixPath(name.removesuffix(".j2")).parts), strict=False)
    return next((place for place, (a, b) in enumerate(pairs) if a != b), min(len(wanted), name.count("/") + 1))


def _tell_apart(files: list[ConfigFile]) -> None:
    """Locations name a file without its folders, so equal names get their folder, or "remote", in front."""
    names = [file.name for file in files]
    taken: set[str] = set()
    for number, file in enumerate(files, 1):
        if names.count(file.name) > 1:
            prefix = "remote" if file.url else PurePosixPath(file.upload or "").parent.name
            local = sum(not other.url for other, name in zip(files, names, strict=True) if name == file.name)
            if prefix and (file.url or local > 1):
                file.name = f"{prefix}-{file.name}"
        if file.name in taken:
            file.name = f"{number}-{file.name}"
        taken.add(file.name)


def _name_apart(files: list[ConfigFile], dispatcher: str, named: dict[str, ConfigFile]) -> None:
    """A name means one file in the whole revision, so one that is taken gets its dispatcher in front."""
    for file in files:
        while named.setdefault(file.name, file) != file:
            file.name = re.sub(r"[^\w.-]", "_", dispatcher) + f"-{file.name}"
