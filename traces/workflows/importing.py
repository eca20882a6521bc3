"""From uploads to the files that TPV reads, in its order."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import yaml

from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ConfigFile, ImportOptions, Rendering, Upload
from traces.engine.client import render_templates
from traces.sources import fetch, job_conf
from traces.sources.text import check_yaml_size, without_bare_returns
from traces.sources.uploads import MAX_FILES

_VARIABLE_FILE = re.compile(r"(^|/)((group_vars|host_vars|vars|defaults)/.*|[^/]*(vars|vault|secrets?)\.ya?ml)$")


@dataclass
class Imported:
    files: list[ConfigFile] = field(default_factory=list)
    dispatcher: str | None = None
    dispatchers: list[str] = field(default_factory=list)
    vaulted: list[str] = field(default_factory=list)


def is_template(name: str) -> bool:
    return name.endswith(".j2")


def assemble(uploads: list[Upload], options: ImportOptions, download: Callable[[str], str] = fetch.fetch) -> Imported:
    return _Importer(uploads, options, download).run()


class _Importer:
    def __init__(self, uploads: list[Upload], options: ImportOptions, download: Callable[[str], str]) -> None:
        self.uploads, self.options, self.download = {each.name: each for each in uploads}, options, download
        self.imported, self.problems = Imported(), list[Problem]()
        self.variable_files = options.variable_files or sorted(
            filter(_VARIABLE_FILE.search, self.uploads), key=_precedence
        )

    def run(self) -> Imported:
        conf = job_conf.choose(list(self.uploads.values()), self.options.job_conf)
        if conf:
            files = self._listed_in(conf)
        else:
            has_templates = any(map(is_template, self.uploads))
            variable_files = self.variable_files if has_templates else self.options.variable_files
            unused = {*variable_files, *self.options.sources.values()}
            files = [self._file(name) for name in self.uploads if name not in unused]
        self._render([file for file in files if file.upload and is_template(file.upload)])
        if self.problems:
            raise InputError(*{(each.needs, each.subject or str(each)): each for each in self.problems}.values())
        if not 0 < len(files) <= MAX_FILES:
            raise bad_input(f"A config needs between 1 and {MAX_FILES} TPV files, and this has {len(files)}.")
        _tell_apart(files)
        for file in files:
            file.text = without_bare_returns(file.text)  # it may have been fetched or rendered
            check_yaml_size(file.name, file.text)
        self.imported.files = files
        return self.imported

    def _file(self, name: str, url: str | None = None) -> ConfigFile:
        short = PurePosixPath(name).name.removesuffix(".j2")
        return ConfigFile(name=short, text=self.uploads[name].text, upload=name, url=url)

    def _listed_in(self, conf: Upload) -> list[ConfigFile]:
        file = self._file(conf.name)
        if is_template(conf.name):
            self._render([file])
        try:
            found = job_conf.sources_of(conf.name, file.text, self.options.dispatcher)
        except InputError as error:
            raise InputError(*self.problems or error.problems) from error
        self.imported.dispatcher, self.imported.dispatchers, sources = found
        # A job_conf holds much else, and only the variables that TPV's part needs have to be filled in.
        tolerated, self.problems = self.problems, []
        files = []
        for number, source in enumerate(sources[: MAX_FILES + 1], 1):
            try:
                files.append(self._source(source, f"{file.name.partition('.')[0]}.inline-{number}.yml", conf))
            except InputError as error:
                self.problems += error.problems
        if any(not problem.needs for problem in self.problems) or any(isinstance(each, dict) for each in sources):
            self.problems += tolerated
        return files

    def _source(self, source: job_conf.Source, inline_name: str, conf: Upload) -> ConfigFile:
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
        wanted, line = PurePosixPath(source).parts, job_conf.line_with(conf.text, PurePosixPath(source).name)
        beside = str(PurePosixPath(conf.name).parent / source)
        fits = {
            name: _common_ending(wanted, name) + 100 * (name.removesuffix(".j2") == beside) for name in self.uploads
        }
        stand_ins = set(self.options.sources.values())
        fits = {name: fit for name, fit in fits.items() if fit and name not in stand_ins} or {
            n: f for n, f in fits.items() if f
        }
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) != 1:
            cause = f"which could be {' or '.join(best)}. Leave one out" if best else "which is not among the files"
            raise bad_input(f"It names {source}, {cause}.", conf.name, line)
        return self._file(best[0])

    def _render(self, files: list[ConfigFile]) -> None:
        if not files:
            return
        if missing := [name for name in self.variable_files if name not in self.uploads]:
            raise bad_input("This variable file is not among the files.", missing[0])
        variable_files = [self.uploads[name] for name in self.variable_files]
        for each in variable_files:
            check_yaml_size(each.name, each.text)
        templates = [each for each in self.uploads.values() if is_template(each.name)]
        wanted = [file.upload or "" for file in files]
        rendered = render_templates(wanted, templates, variable_files, self.options.variables)
        self.problems += rendered.problems
        self.imported.vaulted = sorted({*self.imported.vaulted, *rendered.vaulted})
        for file, name in zip(files, wanted, strict=True):
            result = rendered.files.get(name, Rendering(text="", template_lines=[]))
            file.text, file.template_lines = result.text, result.template_lines


def _precedence(name: str) -> tuple[int, str]:
    """Ansible's, as far as names tell it. Later wins."""
    marks = ("defaults/", "group_vars/all", "group_vars/", "host_vars/")
    return next((place for place, mark in enumerate(marks) if mark in name), len(marks)), name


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
            local = sum(not each.url for each, name in zip(files, names, strict=True) if name == file.name)
            if prefix and (file.url or local > 1):
                file.name = f"{prefix}-{file.name}"
        if file.name in taken:
            file.name = f"{number}-{file.name}"
        taken.add(file.name)
