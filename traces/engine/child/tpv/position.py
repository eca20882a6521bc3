"""Who listens to the job in hand, and where TPV is in it. The hooks keep this up to date."""

from collections.abc import Callable
from typing import Any

from traces.engine.child.tpv.events import Listener, Place, Stage, StepListener

# Gives a code block's value. It gets TPV's own method, and then that method's arguments.
CodeRunner = Callable[[Callable[..., Any], Any, Any, dict[str, Any], bool, bool], Any]


class Position:
    listener: Listener

    def __init__(self) -> None:
        self.code_runner: CodeRunner | None = None  # none for TPV's own way
        self.steps: StepListener | None = None  # only in a trace, and not while config code runs
        self.assumed: dict[str, Any] = {}  # context variables that the admin has set
        self._rewind()

    def start(self, listener: Listener, steps: StepListener | None, code_runner: CodeRunner | None) -> None:
        self.listener = listener
        self.steps = steps
        self.code_runner = code_runner
        self.assumed = listener.question.job.facts.context
        self._rewind()

    def _rewind(self) -> None:
        self.stage: Stage = "rules"
        self.job: Any = None  # as it is matched against destinations
        self.destination = ""  # the one that is being tried
        # The rest is only followed in a trace.
        self.owner: Any = None
        self.field = ""
        self.resources_left: list[str] = []
        self.applied: tuple[Any, Any] | None = None  # a rule that has matched, and what TPV merges in for it

    def move_to(self, owner: Any, field: str) -> None:
        self.owner = owner
        self.field = field


now = Position()


def place() -> Place:
    return Place(now.stage, now.owner, now.field)
