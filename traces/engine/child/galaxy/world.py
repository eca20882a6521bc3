"""The app, tool and job that rule code sees, built from a job description."""

from functools import cached_property
from typing import Any

from traces.documents import galaxy_tools
from traces.documents import job as described
from traces.documents.conditions import WORKFLOW_PARAMETER
from traces.documents.job_conf import ids_of
from traces.engine.child import gaps
from traces.engine.child.galaxy import database, model, unknown_size
from traces.engine.child.galaxy.parameters import WHOLE_LIST, Parameters, Params, as_json
from traces.engine.child.galaxy.people import History, User
from traces.engine.child.galaxy.stand_in import Invented, StandIn

_RESOURCE_REQUEST = "__job_resource"
# The parameters that Galaxy reads before it calls TPV.
READ_BY_GALAXY = (_RESOURCE_REQUEST, WORKFLOW_PARAMETER)


class JobParameter(StandIn):
    def __init__(self, name: str, text: str) -> None:
        super().__init__("parameter", name=name)
        self._text = text

    @property
    def value(self) -> str:
        if described.LEFT_OUT in self._text:
            gaps.notice("left_out", self.name)
        return self._text


class Job(StandIn):
    def __init__(self, job: described.Job, user: User | None) -> None:
        super().__init__(
            "job",
            state=job.state,
            user=user,
            tool_id=job.tool.id,
            tool_version=_version(job.tool),
            destination_id=None,
            destination_params=None,
            input_library_datasets=[],
        )
        self._job = job
        self._id_was_read = False

    @property
    def id(self) -> int:
        self._id_was_read = True
        if (self._job.id or "").isdecimal():
            return int(self._job.id or "")
        gaps.notice("invented", "job.id", "1")
        return 1

    @property
    def user_id(self) -> int | None:
        return self.user.id if self.user else None

    def get_user_email(self) -> str | None:
        return self.user.email if self.user else None

    @cached_property
    def history(self) -> History | None:
        return History(self._job, self.user) if self._job.has_history else None

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self._job)

    @cached_property
    def input_datasets(self) -> list[StandIn]:
        if not (self._job.inputs or self._job.knows_size):
            unknown_size.refuse()
        return self._parameters.input_datasets()

    @cached_property
    def input_dataset_collections(self) -> list[StandIn]:
        return self._parameters.input_collections()

    @property
    def parameters(self) -> list[JobParameter]:
        if not self._parameters.is_whole:
            gaps.notice("parameter", WHOLE_LIST, in_words=True)
        return [JobParameter(name, text) for name, text in self._parameters.as_stored().items()]

    def raw_param_dict(self) -> dict[str, str]:
        return {parameter.name: parameter.value for parameter in self.parameters}

    def get_param_values(self, app: Any, ignore_errors: bool = False) -> Params:
        return self._parameters.decoded()


def _version(tool: described.Tool) -> Any:
    """Galaxy gives every tool a version, so even None is our invention."""
    version = tool.effective_version
    return Invented(version) if tool.version_made_up or version is None else version


class ResourceRequirement(StandIn):
    def get_value(self, runtime: Any = None, js_evaluator: Any = None) -> float:
        return float(self.value_or_expression)


class Tool(StandIn):
    def __init__(self, tool: described.Tool, job: Job) -> None:
        self._job = job
        super().__init__(
            "tool",
            id=tool.id,
            old_id=galaxy_tools.own_id(tool.id),
            version=_version(tool),
            tool_type=tool.type,
            dynamic_tool=StandIn("tool.dynamic_tool", uuid=tool.uuid) if tool.uuid else None,
            requires_galaxy_python_environment=tool.requires_galaxy_python_environment,
            resource_requirements=[
                ResourceRequirement("requirement", resource_type=name, value_or_expression=float(value))
                for name, value in tool.resources.items()
            ],
            is_datatype_converter=galaxy_tools.is_converter(tool.id),
        )

    @property
    def all_ids(self) -> list[str]:
        return ids_of(self.id)

    def params_from_strings(self, params: dict[str, Any], *ignored: Any, **options: Any) -> Params:
        return self._job._parameters.decoded(params or {})

    def get_param_values(self, job: Job, ignore_errors: bool = False) -> Params:
        return job.get_param_values(None)


class Model(StandIn):
    def __init__(self, facts: described.Facts) -> None:
        super().__init__("app.model")
        self._loads = facts.destinations

    def __getattr__(self, name: str) -> Any:
        return model.CLASSES[name] if name in model.CLASSES else super().__getattr__(name)

    @cached_property
    def context(self) -> database.Database:
        return database.session(self._loads)

    @property
    def session(self) -> database.Database:
        return self.context

    Session = session


class JobWrapper(StandIn):
    """Never None, because sites take that for a dry run and switch rules off."""

    def __init__(self, app: StandIn, tool: StandIn, job: StandIn) -> None:
        super().__init__("job_wrapper", app=app, tool=tool)
        self._job = job

    @property
    def job_id(self) -> Any:
        return self._job.id

    def get_job(self) -> StandIn:
        return self._job

    def get_resource_parameters(self, job: Job | None = None) -> dict[str, Any]:
        if not resource_request(self._job._job):
            return {}
        return self._job.get_param_values(None)[_RESOURCE_REQUEST]  # type: ignore[no-any-return]


def resource_request(job: described.Job) -> bool:
    """Return whether the user has asked for resources on the tool's form."""
    chosen = job.params.get(_RESOURCE_REQUEST)
    return isinstance(chosen, dict) and str(chosen.get("__job_resource__select")).lower() in ("1", "yes", "true")


class World:
    def __init__(self, job: described.Job) -> None:
        self.user = User(job) if job.user else None
        self.job = Job(job, self.user)
        self.tool = Tool(job.tool, self.job)
        counted = live.counted if (live := job.usable_live()) else []
        self.app = StandIn("app", model=Model(job.facts), _queue=job.queue, _counted=counted)
        self.job_wrapper = JobWrapper(self.app, self.tool, self.job)
        self.resource_params = self.job_wrapper.get_resource_parameters()
        # Galaxy hands this one over as it is stored, in JSON's quotes.
        self.invocation = as_json(job.params[WORKFLOW_PARAMETER]) if WORKFLOW_PARAMETER in job.params else None

    def resubmitted(self, environment: str, params: dict[str, Any]) -> None:
        vars(self.job).update(state="resubmitted", destination_id=environment, destination_params=params)

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Return what Galaxy passes to TPV, in the order of `map_to_destination`."""
        return self.app, self.tool, self.user, self.job, self.job_wrapper, self.resource_params, self.invocation


def concurrent_job_count_for_tool(app: Any, tool: Any, user: Any = None) -> int:
    name = "user_tool_jobs" if user else "tool_jobs"
    count: int = getattr(app._queue, name)
    if name not in app._counted:
        gaps.notice("queue", name, str(count))
    return count
