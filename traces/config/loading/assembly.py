"""From a job_conf to the files that TPV reads, in its order. Subclasses know where those files come from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import yaml

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ConfigFile, FromPlaybook, ImportOptions, Upload
from traces.documents.job_conf import Fault
from traces.documents.places import Places
from traces.documents.repository import Assumption, Checkout
from traces.documents.routing import Routing
from traces.documents.tpv import Tpv
from traces.engine.client import Engine
from traces.engine.playbooks import Playbooks
from traces.sources.config import fetch, job_conf
from traces.sources.config.job_conf_reader import Reading, Source
from traces.sources.config.uploads import MAX_FILES
from traces.sources.text import check_yaml_size, without_bare_returns

Download = Callable[[str], str]
_READ = WeakKeyDictionary[InputError, list[Upload]]()


@dataclass
class Imported:
    files: list[ConfigFile] = field(default_factory=list)
    dispatcher: str | None = None
    dispatchers: list[str] = field(default_factory=list)
    vaulted: list[str] = field(default_factory=list)
    routing: Routing | None = None
    uploads: list[Upload] = field(default_factory=list)
    checkout: Checkout | None = None
    tpv: Tpv = field(default_factory=Tpv)
    test_accounts: list[str] = field(default_factory=list)  # from the repository's `.vortexui.yml`

    def engine(self, *, plain: bool = False) -> Engine:
        return Engine(self.files, plain=plain, routing=self.routing, tpv=self.tpv)

    @property
    def all_files(self) -> list[ConfigFile]:
        """Return the files with the job_conf, and those of its other dispatchers."""
        return [*self.files, *([self.routing.source, *self.routing.other_files] if self.routing else [])]

    @property
    def places(self) -> Places:
        return Places.of_config(self.all_files, self.uploads, self.checkout)


def variable_files(uploads: Iterable[Upload], names: Sequence[str]) -> list[Upload]:
    named = {upload.name: upload for upload in uploads}
    if missing := [name for name in names if name not in named]:
        raise bad_input("This variable file is not among the files.", missing[0])
    return [named[name] for name in names]


@contextmanager
def assembling(read_so_far: Callable[[], list[Upload]]) -> Iterator[None]:
    """An error may quote a secret, which only those files tell from other text."""
    try:
        yield
    except InputError as error:
        _READ[error] = read_so_far()
        raise


def read_before(error: InputError) -> list[Upload]:
    return _READ.get(error, [])


class Assembler:
    def __init__(self, uploads: list[Upload], options: ImportOptions, download: Download, playbooks: Playbooks) -> None:
        self.uploads = {upload.name: upload for upload in uploads}
        self.options = options
        self.download = cache(download)
        self.playbooks = playbooks
        self.imported = Imported(uploads=uploads, checkout=options.checkout, tpv=options.tpv or Tpv())
        self.problems = list[Problem]()
        self.assumptions = list[Assumption]()
        self.paths: dict[str, list[str]] = {}  # that each dispatcher names

    def file_at(self, path: str, conf: ConfigFile, dispatcher: str | None) -> ConfigFile:
        """Find the file for a path on the server. Without a dispatcher, it is one that the job_conf itself imports."""
        raise NotImplementedError

    def noted(self, message: FromPlaybook) -> ConfigFile | None:
        """Keep what the child lacked or assumed, and return the file that it made."""
        self.problems += message.undefined
        self.assumptions += message.assumptions
        self.imported.vaulted = sorted({*self.imported.vaulted, *message.vaulted})
        return message.file

    def follow(self, conf: ConfigFile) -> Imported:
        reading, undefined = self._read(conf)
        try:
            dispatcher = job_conf.main_dispatcher(reading, self.options.dispatcher)
        except InputError as error:
            raise InputError(*undefined or error.problems) from error
        self.imported.dispatcher = dispatcher
        self.imported.dispatchers = list(reading.sources)
        self.imported.files = self._files_of(dispatcher, conf, reading, undefined)
        self.imported.routing = self._routing(conf, reading, undefined)
        return self.imported

    def _read(self, conf: ConfigFile) -> tuple[Reading, list[Problem]]:
        """A job_conf holds much else, so its undefined variables stop the import only if TPV's part needs them."""
        name = self.name_in_errors(conf)
        try:
            reading = job_conf.read(name, conf.text, lambda path: self.file_at(path, conf, None).text)
        except InputError as error:
            raise InputError(*self.problems or error.problems) from error
        for name, sources in reading.sources.items():
            self.paths[name] = [path for path in sources if isinstance(path, str) and not fetch.is_url(path)]
        undefined = self.problems
        self.problems = []
        return reading, undefined

    def name_in_errors(self, conf: ConfigFile) -> str:
        return conf.name

    def _routing(self, conf: ConfigFile, reading: Reading, undefined: list[Problem]) -> Routing:
        assert self.imported.dispatcher
        routing = Routing(
            job_conf=reading.job_conf,
            source=conf,
            dispatcher=self.imported.dispatcher,
            forced=bool(self.options.dispatcher),
        )
        lines = conf.template_lines or []
        for problem in {problem.subject: problem for problem in undefined}.values():
            line = lines.index(problem.line) + 1 if problem.line and problem.line in lines else None
            fault = Fault(kind="undefined-variable", subject=problem.subject, file=conf.name, line=line)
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

    def finished(self, files: list[ConfigFile]) -> list[ConfigFile]:
        if self.problems:
            distinct: dict[object, Problem] = {}
            for problem in self.problems:
                distinct.setdefault((problem.needs, problem.subject or str(problem)), problem)
            raise InputError(*distinct.values())
        if not 0 < len(files) <= MAX_FILES:
            raise bad_input(f"A config needs between 1 and {MAX_FILES} TPV files, and this has {len(files)}.")
        _tell_apart(files)
        for file in files:
            file.text = without_bare_returns(file.text)  # it may have been fetched or rendered
            check_yaml_size(file.name, file.text)
        return files

    def as_file(self, name: str, url: str | None = None) -> ConfigFile:
        short = PurePosixPath(name).name.removesuffix(".j2")
        return ConfigFile(name=short, text=self.uploads[name].text, upload=name, url=url)

    def _files_of(
        self, dispatcher: str, conf: ConfigFile, reading: Reading, undefined: list[Problem]
    ) -> list[ConfigFile]:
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
        return self.finished(files)

    def _source(self, source: Source, inline_name: str, conf: ConfigFile, dispatcher: str) -> ConfigFile:
        if isinstance(source, dict):
            return ConfigFile(name=inline_name, text=yaml.safe_dump(source, sort_keys=False, allow_unicode=True))
        if source in self.options.sources:
            if self.options.sources[source] not in self.uploads:
                raise bad_input(f"{self.options.sources[source]}, which stands for {source}, is not among the files.")
            return self.as_file(self.options.sources[source], source)
        if fetch.is_url(source):
            return ConfigFile(
                name=PurePosixPath(urlsplit(source).path).name or "remote.yml", text=self.download(source), url=source
            )
        return self.file_at(source, conf, dispatcher)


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
