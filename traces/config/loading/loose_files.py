"""A config from files that came without a playbook, so that only their names tell how they belong together."""

import re
from pathlib import PurePosixPath

from traces.config.loading.assembly import Assembler, Download, Imported, variable_files
from traces.documents.base import Location, bad_input
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.documents.repository import PathAnswer, PathQuestion
from traces.documents.routing import Routing
from traces.documents.tpv import PIN_VARIABLES, Tpv, pinned
from traces.engine.playbooks import Playbooks
from traces.sources.config import job_conf
from traces.sources.config.uploads import line_with
from traces.sources.text import check_yaml_size

_BESIDE_JOB_CONF = 100  # a fit that beats any number of equal folders
_PIN = re.compile(rf"""^(?:{"|".join(PIN_VARIABLES)}): *["']?([^"'#\r\n]*[^"'#\s])""", re.MULTILINE)
VARIABLE_FILE = re.compile(r"(^|/)((group_vars|host_vars|vars|defaults)/.*|[^/]*(vars|vault|secrets?)\.ya?ml)$")


def is_template(name: str) -> bool:
    return name.endswith(".j2")


class LooseFiles(Assembler):
    def __init__(self, uploads: list[Upload], options: ImportOptions, download: Download, playbooks: Playbooks) -> None:
        super().__init__(uploads, options, download, playbooks)
        self.given = [*options.variable_files, *options.added_variable_files]
        named_so = (name for name in self.uploads if VARIABLE_FILE.search(name) and name not in self.given)
        found = [] if options.variable_files else sorted(named_so, key=_precedence)
        self.variable_files = [*found, *self.given]

    def job_conf(self) -> ConfigFile | None:
        possible = [upload for name, upload in self.uploads.items() if name not in self.options.added_variable_files]
        chosen = job_conf.choose(possible, self.options.job_conf)
        return self.as_file(chosen.name) if chosen else None

    def _pin(self) -> Tpv | None:
        for name in reversed([name for name in self.variable_files if name in self.uploads]):
            text = self.uploads[name].text
            if found := _PIN.search(text):
                return pinned(found[1], Location(file=name, line=text.count("\n", 0, found.start()) + 1))
        return None

    def run(self) -> Imported:
        self.imported.tpv = self.options.tpv or self._pin() or Tpv()
        if conf := self.job_conf():
            return self.follow(conf)
        has_templates = any(map(is_template, self.uploads))
        unused = {*(self.variable_files if has_templates else self.given), *self.options.sources.values()}
        self.imported.files = self.finished([self.as_file(name) for name in self.uploads if name not in unused])
        return self.imported

    def routing(self, dispatcher: str, files: list[ConfigFile]) -> Routing | None:
        """Return the routing around files that were assembled earlier."""
        self.imported = Imported(files=files, dispatcher=dispatcher)
        conf = self.job_conf()
        return self._routing(conf, *self._read(conf)) if conf else None

    def name_in_errors(self, conf: ConfigFile) -> str:
        return conf.upload or ""

    def file_at(self, path: str, conf: ConfigFile, dispatcher: str | None) -> ConfigFile:
        written = self.uploads[conf.upload or ""]
        name = self._upload_at(path, written)
        if dispatcher and (rival := self._rival(path, name, written, dispatcher)):
            message = f"It names {path}, which is not among the files: {name} is taken for {rival}."
            raise bad_input(message, written.name, line_with(written.text, path))
        return self.as_file(name)

    def _rival(self, source: str, name: str, conf: Upload, dispatcher: str) -> str | None:
        """Return another dispatcher's path with a better claim to this upload. One's tools.yml is not another's."""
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
        line = line_with(conf.text, PurePosixPath(source).name)
        fits = {name: fit for name in self.uploads if (fit := _fit(source, name, conf))}
        stand_ins = set(self.options.sources.values())
        fits = {name: fit for name, fit in fits.items() if name not in stand_ins} or fits
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) != 1:
            cause = f"which could be {' or '.join(best)}. Leave one out" if best else "which is not among the files"
            raise bad_input(f"It names {source}, {cause}.", conf.name, line)
        return best[0]

    def as_file(self, name: str, url: str | None = None) -> ConfigFile:
        file = super().as_file(name, url)
        if not is_template(name):
            return file
        variables = variable_files(self.uploads.values(), self.variable_files)
        for upload in variables:
            check_yaml_size(upload.name, upload.text)
        self.playbooks.start(self._included, variables, self.options.variables)
        rendered = self.noted(self.playbooks.render(self.uploads[name]))
        assert rendered
        return rendered.but(name=file.name, url=url)

    def _included(self, question: PathQuestion) -> PathAnswer:
        """Answer an `include` with the uploaded template whose path ends in that name, if there is just one."""
        ending = f"/{PurePosixPath(question.paths[0])}"
        found = [name for name in self.uploads if is_template(name) and f"/{name}".endswith(ending)]
        if len(found) != 1:
            return PathAnswer()
        return PathAnswer(path=found[0], kind="file", text=self.uploads[found[0]].text)


def _precedence(name: str) -> tuple[int, str]:
    """Return Ansible's, as far as names tell it. Later wins."""
    marks = ("defaults/", "group_vars/all", "group_vars/", "host_vars/")
    return next((place for place, mark in enumerate(marks) if mark in name), len(marks)), name


def _may_be_one_file(one: str, other: str) -> bool:
    """A relative path may be short for an absolute one."""
    parts = zip(reversed(PurePosixPath(one).parts), reversed(PurePosixPath(other).parts), strict=False)
    is_one_relative = one.startswith("/") != other.startswith("/")
    return one == other or (is_one_relative and all(mine == theirs for mine, theirs in parts))


def _fit(source: str, name: str, conf: Upload) -> int:
    beside = str(PurePosixPath(conf.name).parent / source)
    return common_ending(PurePosixPath(source).parts, name) + _BESIDE_JOB_CONF * (name.removesuffix(".j2") == beside)


def common_ending(wanted: tuple[str, ...], name: str) -> int:
    pairs = zip(reversed(wanted), reversed(PurePosixPath(name.removesuffix(".j2")).parts), strict=False)
    return next((place for place, (a, b) in enumerate(pairs) if a != b), min(len(wanted), name.count("/") + 1))
