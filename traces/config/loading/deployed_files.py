"""A config as an Ansible playbook or a Helm chart would put it on the server."""

from pathlib import PurePosixPath

from traces.config.loading import repository_wording
from traces.config.loading.assembly import Assembler, Imported, variable_files
from traces.config.loading.loose_files import common_ending
from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.documents.places import Places
from traces.documents.repository import Assumption, Choice
from traces.documents.tpv import Tpv
from traces.sources.config.repository import helm
from traces.sources.config.repository.reader import Reader
from traces.sources.config.uploads import line_with


def added_variables(given: list[Upload], options: ImportOptions) -> list[Upload]:
    return variable_files(given, [*options.variable_files, *options.added_variable_files])


def telling(assumptions: list[Assumption]) -> list[Assumption]:
    """Drop repeats, and missing submodules that hold only a role, since many roles are installed from elsewhere."""
    lacked = [known.subject for known in assumptions if known.kind == "variables-missing"]

    def is_only_a_role(known: Assumption) -> bool:
        if known.kind != "submodule-missing" or any(f"{known.subject}/" in name for name in lacked):
            return False
        return "role" in known.subject or "collection" in known.subject

    distinct = {known.model_dump_json(): known for known in assumptions}.values()
    return [known for known in distinct if not is_only_a_role(known)]


class _Deployed(Assembler):
    """Its uploads are the files that the admin added to the repository's."""

    def run(self, reader: Reader, choice: Choice) -> Imported:
        self.reader = reader
        self.variable_files = added_variables(self.imported.uploads, self.options)
        places = Places([])
        try:
            conf = self.job_conf(choice)
            places = Places([conf])
            return self.follow(conf)
        except InputError as error:
            causes = repository_wording.likely_causes(telling([*reader.assumptions, *self.assumptions]))
            if any(problem.needs == "url" for problem in error.problems):
                causes = []
            problems = map(places.moved, error.problems)
            raise InputError(*(Problem(message=cause) for cause in causes), *problems) from error

    def job_conf(self, choice: Choice) -> ConfigFile:
        raise NotImplementedError

    def not_there(self, path: str, conf: ConfigFile, cause: str) -> InputError:
        return bad_input(f"The job_conf names {path}, {cause}.", conf.name, line_with(conf.text, path))


class FromAnsible(_Deployed):
    def job_conf(self, choice: Choice) -> ConfigFile:
        self.noted(self.playbooks.read(self.reader.answer, self.variable_files, self.options.variables, choice))
        conf = self.noted(self.playbooks.job_conf()) or self._job_conf_by_name(choice)
        self._need_submodules()
        self.imported.tpv = self.options.tpv or self.playbooks.tpv() or Tpv()
        return conf

    def _need_submodules(self) -> None:
        """Refuse to let a missing submodule's variables pass for those of a vault, unless the admin gives a file."""
        if self.variable_files:
            return
        lacking = [f"{known.subject}/" for known in self.reader.assumptions if known.kind == "submodule-missing"]
        for known in self.assumptions:
            if known.kind == "variables-missing" and any(folder in known.subject for folder in lacking):
                message = "The play needs that submodule's variables. Get it, or give a copy of its files with --vars."
                raise bad_input(message, known.detail)

    def _job_conf_by_name(self, choice: Choice) -> ConfigFile:
        named = [path for path in self.reader.files_below("") if PurePosixPath(path).name.startswith("job_conf.")]
        uploads = filter(None, map(self.reader.read, named))
        possible = [upload.name for upload in uploads if "tpv_config" in upload.text]
        if len(set(possible)) != 1:
            raise bad_input(
                f"It gives {choice.host or 'the host'} no job_conf, as far as can be told.", choice.playbook
            )
        return self._assumed("the job_conf", possible[0])

    def file_at(self, path: str, conf: ConfigFile, dispatcher: str | None) -> ConfigFile:
        if file := self.noted(self.playbooks.file_at(path)):
            return file
        fits = {name: common_ending(PurePosixPath(path).parts, name) for name in self.reader.files_below("")}
        best = [name for name, fit in fits.items() if fit and fit == max(fits.values())] if any(fits.values()) else []
        real = {found[0] for found in map(self.reader.resolve, best) if found}
        if len(real) != 1:
            could_be = f". It could be {' or '.join(sorted(real))}" if real else ""
            raise self.not_there(path, conf, f"which no task deploys{could_be}")
        return self._assumed(path, real.pop())

    def _assumed(self, wanted: str, path: str) -> ConfigFile:
        self.assumptions.append(Assumption(kind="not-deployed", subject=wanted, detail=path))
        file = self.noted(self.playbooks.made_from(path))
        assert file
        return file


class FromHelm(_Deployed):
    def job_conf(self, choice: Choice) -> ConfigFile:
        own = self.reader.read(choice.playbook or "")
        if own is None:
            raise bad_input("There is no such file.", choice.playbook)
        self.values = helm.Values([*self._of_the_chart(own), own, *self.variable_files], self.options.variables)
        self.assumptions = self.values.assumptions
        if len(self.values.files) == 1 and not self._is_the_chart_s(own):
            self.assumptions.append(Assumption(kind="chart-missing", subject=own.name))
        return self.values.job_conf()

    def _is_the_chart_s(self, values: Upload) -> bool:
        path = PurePosixPath(values.name)
        return path.name == "values.yaml" and bool(self.reader.resolve(str(path.with_name("Chart.yaml"))))

    def _of_the_chart(self, own: Upload) -> list[Upload]:
        """A site's values add to those of the chart, if the repository holds that too."""
        if self._is_the_chart_s(own):
            return []
        charts = (name for name in self.reader.files_below("") if PurePosixPath(name).name == "Chart.yaml")
        values = (self.reader.read(str(PurePosixPath(chart).with_name("values.yaml"))) for chart in charts)
        found = [upload for upload in values if upload and helm.is_values(upload)]
        return found if len(found) == 1 else []

    def file_at(self, path: str, conf: ConfigFile, dispatcher: str | None) -> ConfigFile:
        if file := self.values.file_at(path):
            return file
        raise self.not_there(path, conf, "which is not under `jobs.rules` or `configs`")
