"""The app, tool, user and job that rule code sees, built from a job description."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from traces.documents.job import Input, Job
from traces.engine.child import database, gaps

_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class StandIn:
    """Has the attributes that we know of. Asking for another makes the job undecided, not an error."""

    def __init__(self, label: str, /, **attributes: Any) -> None:
        self._label = label
        self.__dict__.update(attributes)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = f"{self._label}.{name}"
        raise gaps.failure(AttributeError(f"{path} is not available outside Galaxy"), "attribute", path)

    def __repr__(self) -> str:
        return f"<{self._label}>"


class Params(dict[str, Any]):
    """Tool parameters that notice when code looks for one that the job does not give."""

    def __init__(self, values: dict[str, Any], untyped: bool, path: str = "") -> None:
        self._path, self._untyped = path, untyped
        super().__init__({name: self._nested(name, value) for name, value in values.items()})

    def _nested(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._nested(name, item) for item in value]
        return Params(value, self._untyped, f"{self._path}{name}|") if isinstance(value, dict) else value

    def __missing__(self, name: str) -> Any:
        raise gaps.failure(KeyError(name), "parameter", f"{self._path}{name}")

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if self._untyped and isinstance(value, str) and _NUMBER.fullmatch(value):
            gaps.notice("untyped", f"{self._path}{name}", repr(value))
        return value

    def __contains__(self, name: object) -> bool:
        present = super().__contains__(name)
        if not present:
            gaps.notice("parameter", f"{self._path}{name}")
        return present

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def place(self, path: str, value: Any) -> None:
        name, _, rest = path.partition("|")
        if not rest:
            self[name] = value
            return
        if not isinstance(super().get(name), Params):
            self[name] = self._nested(name, {})
        self[name].place(rest, value)


class Metadata(dict[str, Any]):
    """As in Galaxy, an unknown key gives None, so `in` holds for every key."""

    def __missing__(self, name: str) -> None:
        gaps.notice("parameter", f"the input's metadata {name}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __contains__(self, name: object) -> bool:
        return True

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] or default


class Dataset(StandIn):
    def get_size(self, nice_size: bool = False, calculate_size: bool = False) -> int:
        return int(self.file_size)

    get_total_size = get_size


class Requirement(StandIn):
    def get_value(self, *runtime: Any) -> Any:
        return self.value_or_expression


def _input(number: int, given: Input) -> StandIn:
    name, size = given.name or f"input{number}", int(given.size_gb * 1024**3)
    file = Dataset("dataset", id=given.dataset_id or -number, file_size=size, total_size=size, object_store_id=None)
    kind = {"extension": given.extension, "ext": given.extension, "metadata": Metadata(given.metadata)}
    return StandIn(
        "input", name=name, dataset=Dataset("dataset", id=number, name=name, dataset=file, file_size=size, **kind)
    )


class GalaxyJob(StandIn):
    def __init__(self, job: Job, user: "GalaxyUser | None") -> None:
        super().__init__("job", state=job.state, user=user, user_id=user.id if user else None, tool_id=job.tool.id)
        self.tool_version = job.tool.effective_version
        self.destination_params = self.destination_id = None
        self.input_library_datasets: list[Any] = []
        self._job, self._id_was_read = job, False

    @property
    def id(self) -> int:
        self._id_was_read = True
        given = self._job.id or ""
        return int(given) if given.isdecimal() else 1

    @cached_property
    def input_datasets(self) -> list[StandIn]:
        return [_input(number, given) for number, given in enumerate(self._job.inputs, 1)]

    @cached_property
    def history(self) -> StandIn:
        tags = [StandIn("tag", user_tname=text, user_value=None, value=None) for text in self._job.history_tags]
        return StandIn("job.history", tags=tags)

    @cached_property
    def parameters(self) -> list[StandIn]:
        return [StandIn("parameter", name=name, value=json.dumps(value)) for name, value in self._job.params.items()]

    def get_param_values(self, app: Any = None, ignore_errors: bool = False) -> Params:
        return self._decoded(self._job.params)

    def _decoded(self, values: dict[str, Any]) -> Params:
        params = Params(values, self._job.untyped_params)
        for each in self.input_datasets:
            params.place(each.name, each.dataset)
        return params


class GalaxyUser(StandIn):
    def __init__(self, job: Job) -> None:
        assert job.user
        super().__init__("user", id=job.user.id, email=job.user.email, username=job.user.effective_username)
        self.extra_preferences = defaultdict(lambda: None, job.user.preferences)
        self._roles = [StandIn("role", name=name, deleted=False) for name in job.user.roles]

    def all_roles(self) -> list[StandIn]:
        return list(self._roles)


class GalaxyTool(StandIn):
    def __init__(self, job: Job, galaxy_job: GalaxyJob) -> None:
        tool = job.tool
        super().__init__("tool", id=tool.id, version=tool.effective_version, tool_type=tool.type)
        self.dynamic_tool = StandIn("tool.dynamic_tool", uuid=tool.uuid) if tool.uuid else None
        self.old_id = tool.id.split("/")[-2] if tool.id.count("/") >= 5 else tool.id
        self.requires_galaxy_python_environment = tool.requires_galaxy_python_environment
        self.resource_requirements = [
            Requirement("requirement", resource_type=name, value_or_expression=value)
            for name, value in tool.resources.items()
        ]
        self._job = galaxy_job

    def params_from_strings(self, params: dict[str, Any], *ignored: Any, **options: Any) -> Params:
        return self._job._decoded({name: json.loads(text) for name, text in params.items()})


class Model(StandIn):
    @property
    def context(self) -> database.EmptyDatabase:
        return database.session()

    session = context


class World:
    def __init__(self, job: Job) -> None:
        self.user = GalaxyUser(job) if job.user else None
        self.job = galaxy_job = GalaxyJob(job, self.user)
        self.tool = GalaxyTool(job, self.job)
        self.app = StandIn("app", model=Model("app.model"), _queue=job.queue)
        # Never None, because sites take that for a dry run and switch rules off.
        self.job_wrapper = StandIn("job_wrapper", tool=self.tool, app=self.app, get_job=lambda: galaxy_job)


def concurrent_job_count_for_tool(app: Any, tool: Any, user: Any = None) -> int:
    name = "user_tool_jobs" if user else "tool_jobs"
    count: int = getattr(app._queue, name)
    gaps.notice("queue", name, str(count))
    return count


def noticing_untyped(helper: Callable[..., bool]) -> Callable[..., bool]:
    """TPV's helper reads parameters past `Params`, which so would not notice a number that is stored as text."""

    def read(params: Any, wanted: Any) -> None:
        for name in wanted.keys() & params.keys() if isinstance(wanted, dict) and isinstance(params, Params) else ():
            if not isinstance(wanted[name], str):
                read(params[name], wanted[name])

    def job_args_match(job: Any, app: Any, args: Any) -> bool:
        if getattr(job, "_job", None) and job._job.untyped_params:
            read(job.get_param_values(), args)
        return helper(job, app, args)

    return job_args_match
