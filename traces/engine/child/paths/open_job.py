"""Stand-ins for a job that is left open. What code reads of it comes into being as a symbol."""

from collections.abc import Iterator
from typing import Any

from traces.documents.conditions import ASSUMED, LISTS, Test
from traces.documents.galaxy_tools import is_converter, own_id
from traces.documents.job import PRIVATE_ROLE
from traces.engine.child.galaxy import world
from traces.engine.child.galaxy.stand_in import StandIn, lacking
from traces.engine.child.paths.forks import path
from traces.engine.child.paths.formulas import Formula
from traces.engine.child.paths.texts import OfTool, Value, catches_errors
from traces.engine.regions import BYTE

SIZE = Formula("size")
SIGNED_IN = Test("signed_in", "true")
_PRIVATE_ROLE = StandIn("role", name=PRIVATE_ROLE, deleted=False, type="private")
_READS_ATTEMPT = "reads what an earlier attempt left"


def reads_attempt() -> bool:
    return _READS_ATTEMPT in path.seen_of_tool


def _assume(subject: str) -> bool:
    """Take every job to have what code reads without asking, unless the path has already ruled it out."""
    return path.decide(Test(subject, "given", ASSUMED), is_assumed=True)


class Parameter(Value):
    """A tool parameter, a group of them, or a dataset. Which it is shows in how code uses it."""

    def __init__(self, subject: str) -> None:
        super().__init__(subject)
        self._prefix = subject if subject.endswith(":") else f"{subject}|"

    def __getitem__(self, name: Any) -> Any:
        if not isinstance(name, str):
            return super().__getitem__(name)
        if not (self._has(name) if catches_errors() else _assume(self._prefix + name)):
            raise KeyError(name)
        return Parameter(self._prefix + name)

    def _has(self, name: Any) -> bool:
        return path.decide(Test(f"{self._prefix}{name}", "given"))

    def get(self, name: str, default: Any = None) -> Any:
        return Parameter(f"{self._prefix}{name}") if self._has(name) else default

    def __contains__(self, text: Any) -> bool:
        """Only the outermost group is sure to be one. In any other value, code may be looking for a word."""
        return self._has(text) if self.subject.endswith(":") else super().__contains__(text) or self._has(text)

    def __bool__(self) -> bool:
        return self.subject.endswith(":") or super().__bool__()

    def __getattr__(self, name: str) -> Any:
        if self.subject.startswith("param:") and name in vars(Dataset):
            return getattr(Dataset(self.subject.removeprefix("param:")), name)
        return super().__getattr__(name)

    __hash__ = Value.__hash__


class Optional(Parameter):
    """A user's preferences or a dataset's metadata, where Galaxy gives None for what is missing."""

    def __getitem__(self, name: Any) -> Any:
        return self.get(name)


class Request(Parameter):
    """The resources that a user has asked for on the tool's form.

    Whether there are any is decided only when code looks. Otherwise runs with and without them would seem alike.
    """

    def __init__(self) -> None:
        super().__init__("param:__job_resource")

    def __bool__(self) -> bool:
        is_given = path.decide(Test(self.subject, "given"))
        return is_given and Parameter(self.subject)["__job_resource__select"] == "yes"

    def _has(self, name: Any) -> bool:
        return bool(self) and super()._has(name)

    def __contains__(self, name: Any) -> bool:
        return self._has(name)

    def __getitem__(self, name: Any) -> Any:
        if not self:
            raise KeyError(name)
        return super().__getitem__(name)


class Metadata(Optional):
    def get(self, name: str, default: Any = None) -> Any:
        _assume(self._prefix + name)
        return Parameter(self._prefix + name)

    def __contains__(self, name: object) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("_") else self.get(name)


class Dataset:
    """The dataset of one parameter. Where the job has none, it acts as the None that code would get."""

    def __init__(self, name: str) -> None:
        self.is_given = Test(f"input:{name}:", "given")

    def __bool__(self) -> bool:
        return path.decide(self.is_given)

    def __eq__(self, other: object) -> bool:
        return not self if other is None else other is self

    __hash__ = object.__hash__

    def _subject(self) -> str:
        if not (bool(self) if catches_errors() else _assume(self.is_given.subject)):
            raise AttributeError("The job has no such input.")
        return self.is_given.subject

    @property
    def extension(self) -> Value:
        return Value(self._subject())

    ext = extension

    @property
    def metadata(self) -> Metadata:
        return Metadata(self._subject())

    @property
    def dataset(self) -> "Dataset":
        self._subject()
        return self

    def get_size(self, **options: Any) -> Any:
        self._subject()
        path.give_up("input")  # how the whole size is shared among the inputs is not varied
        return SIZE * (0.5 / BYTE)

    def __getattr__(self, name: str) -> Any:
        subject = self._subject()
        if name == "id":
            return subject
        path.give_up("input")
        raise lacking("HistoryDatasetAssociation", f"input.{name}", name)


class Datasets:
    """The datasets of one parameter. The first is followed, and how many there are is not."""

    def __init__(self, name: str) -> None:
        self._first = Dataset(name)

    def __bool__(self) -> bool:
        return bool(self._first)

    def __eq__(self, other: object) -> bool:
        return not self if other == [] else list(self) == other

    def __getitem__(self, index: Any) -> Any:
        return self._first.dataset if index == 0 else list(self)[index]

    def __iter__(self) -> Iterator[Dataset]:
        path.give_up("input")
        return iter([self._first] if _assume(self._first.is_given.subject) else [])

    def __len__(self) -> int:
        return sum(1 for _ in self)


def is_open(value: Any) -> bool:
    """Return whether it is, or contains, the item that stands for all roles or tags."""
    if isinstance(value, list | tuple):
        return any(map(is_open, value))
    parts = vars(value).values() if type(value) is StandIn else [value]
    return any(type(part) is Value and part.subject in LISTS for part in parts)


class OpenList(list[Any]):
    """Something for each role or tag. The real list may have any length and order."""

    def __bool__(self) -> bool:
        return len(self) > 1 or path.decide(Test("tags", "given"))  # every user has a private role

    def __getitem__(self, index: Any) -> Any:
        path.give_up()
        return [*self][index]


class Items(OpenList):
    """A user's roles or a history's tags. One item stands for whichever passes a test."""

    def __init__(self, label: str, *known: Any) -> None:
        super().__init__(known)
        self._label = label

    def __iter__(self) -> Iterator[Any]:
        yield from super().__iter__()
        if self._label == "role":
            yield StandIn("role", name=Value("roles"), deleted=False)
        else:
            passed: list[Test] = []
            names, values = Value("tags", passed=passed), Value("tag_values", passed=passed)
            yield StandIn("tag", user_tname=names, user_value=values, value=values.lower())

    def __bool__(self) -> bool:
        return self._label == "role" or super().__bool__()


class User(StandIn):
    def __init__(self, of_users: list[Test], of_roles: list[Test]) -> None:
        """The tests are those by which TPV finds a user's entries."""
        super().__init__("user", username=Value("username"), extra_preferences=Optional("preference:"))
        self._of_users = of_users
        self._of_roles = of_roles

    @property
    def email(self) -> Any:
        if path.is_in_config_code:
            return Value("email")
        for test in self._of_users:
            path.decide(test)
        return path.values("email").example

    @property
    def id(self) -> Any:
        return Formula("user_id") if path.is_in_config_code else 1

    def all_roles(self) -> Any:
        return Items("role", _PRIVATE_ROLE) if path.is_in_config_code else self._roles_with_entries()

    all_roles_exploiting_cache = all_roles

    def _roles_with_entries(self) -> Iterator[StandIn]:
        """TPV takes the first role that has an entry, and stops at the private one if a default applies to it."""
        yield _PRIVATE_ROLE
        if matching := [test for test in self._of_roles if path.decide(test)]:
            name = next(role for role in path.values("roles").example if matching[0].passes([role]))
            yield StandIn("role", name=name, deleted=False)


class History(StandIn):
    def __init__(self, user: User | None) -> None:
        super().__init__("job.history", tags=Items("tag"), user=user)


class Job(StandIn):
    def __init__(self, user: User | None, tool: "Tool", earlier: tuple[str, dict[str, Any]] | None) -> None:
        """`earlier` is where the last attempt went, with its params."""
        super().__init__("job", user=user, input_library_datasets=[])
        self._tool = tool
        self._history = History(user)
        self._earlier = earlier

    def __getattr__(self, name: str) -> Any:
        if name in ("tool_id", "tool_version"):
            return getattr(self._tool, name.removeprefix("tool_"))
        if name in ("state", "destination_id", "destination_params"):
            path.check_tool(_READS_ATTEMPT, lambda tool: True)
            place, params = self._earlier or (None, None)
            return {"destination_id": place, "destination_params": params}.get(name, "resubmitted" if place else "new")
        if name in ("input_datasets", "input_dataset_collections"):
            path.give_up("input")
            if name == "input_dataset_collections":
                return []
            return [StandIn("job input", name="input1", dataset=Dataset("input1").dataset)]
        return super().__getattr__(name)

    @property
    def id(self) -> Any:
        return Formula("job_id") if path.is_in_config_code else 1

    @property
    def user_id(self) -> Any:
        return self.user.id if self.user else None

    def get_user_email(self) -> Any:
        return self.user.email if self.user else None

    @property
    def history(self) -> History | None:
        """Only Galaxy's own tools, such as the import of a history, run without one."""
        is_built_in = path.check_tool("is built in", lambda tool: tool.id.startswith("__"))
        return None if is_built_in and not path.decide(Test("history", "true")) else self._history

    @property
    def parameters(self) -> list[Any]:
        if "params_from_strings" not in path.code:
            path.give_up()
        return []

    def get_param_values(self, *ignored: Any, **options: Any) -> Parameter:
        return Parameter("param:")


class Tool(StandIn):
    """TPV itself gets the real id. Config code gets a symbol, so that it is known which tools it tells apart."""

    def __init__(self, real: world.Tool) -> None:
        super().__init__("tool")
        self._real = real
        self._symbols: dict[str, Any] = {
            "id": OfTool("tool.id", lambda tool: tool.id),
            "old_id": OfTool("own_id(tool.id)", lambda tool: own_id(tool.id)),
        }
        if path.tool.version_made_up:
            self._symbols["version"] = Value("version")
        elif path.tool.effective_version:
            self._symbols["version"] = OfTool("tool.version", lambda tool: tool.effective_version)

    def __getattr__(self, name: str) -> Any:
        if path.is_in_config_code and not name.startswith("_"):
            if name in self._symbols:
                return self._symbols[name]
            if name == "is_datatype_converter":
                return path.check_tool("is a converter", lambda tool: is_converter(tool.id))
            if name == "all_ids":
                self._symbols["id"].one_value()
        return getattr(self._real, name)

    def params_from_strings(self, *ignored: Any, **options: Any) -> Parameter:
        return Parameter("param:")

    get_param_values = params_from_strings


class JobWrapper(world.JobWrapper):
    def get_resource_parameters(self, job: Any = None) -> Any:
        return Request()
