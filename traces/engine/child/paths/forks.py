"""The path that is being followed: what has been decided about the job so far."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from traces.documents.answers import Unfollowed
from traces.documents.conditions import LISTS, Test
from traces.documents.job import Tool
from traces.engine.regions import Region, Values, any_value

T = TypeVar("T")
TOOL = "tool"
_MOST_KEPT = 12_000  # results for the next tool. More would double the memory, and save little time
# A choice is a test, its result, and whether the other result is to be tried too.
Choice = tuple[Test, bool, bool]
Asked = dict[Test, bool]


class Mark(NamedTuple):
    """A point of a run. The key holds all that the rest of the run depends on, other than the job."""

    key: Hashable
    region: Region


class Rest(NamedTuple):
    """The finished tree from a mark on, with the tests that were made in it and what was known at the mark."""

    node: int
    asked: Asked
    region: Region


class Rejoined(BaseException):
    """The run has come to a point from which all paths have been tried before."""

    def __init__(self, rest: Rest) -> None:
        self.rest = rest


class Diverged(BaseException):
    """A second run did not ask what the first one asked, so the config keeps state from one job to the next."""


class _Step:
    """A test that some remembered work made, and how that work went on after each result."""

    def __init__(self, test: Test, is_assumed: bool) -> None:
        self.test = test
        self.is_assumed = is_assumed
        self.after: dict[bool, Any] = {}


class Path:
    def __init__(self) -> None:
        self.locate: Callable[[], dict[str, Any]] = dict  # gives the file and line of the code that runs
        self.tags: Callable[[], list[str]] = list  # gives those of the job and of all destinations
        self.fixed: list[str] = []
        self.code = ""  # the block that runs, or that ran last
        self.is_in_config_code = False
        self.is_testing = False  # the block is run for its truth
        self._names_a_condition = False
        self.checks_of_tools: dict[Any, Callable[[Tool], bool]] = {}
        self.tested_ids: set[str] = set()
        self.tries_missing = False
        self.times_given_up = 0
        self._remembered: dict[Hashable, dict[bool, Any]] = {}
        self._rests: dict[Hashable, list[Rest]] = {}

    def forget(self) -> None:
        self._rests.clear()
        self._remembered.clear()

    def start_tool(self, tool: Tool) -> None:
        self.tool = tool
        self.seen_of_tool: dict[Any, bool] = {}
        if len(self._remembered) + len(self._rests) > _MOST_KEPT:
            self.forget()
        self.start(())

    def start(self, script: tuple[Choice, ...]) -> None:
        self.region: Region = {}
        self.choices: list[Choice] = []
        # What has happened since the script ended: marks, and tests with their result and the number of their choice.
        self.events: list[Mark | tuple[Test, bool, int | None]] = []
        self.unfollowed: Unfollowed | None = None
        self.unfollowed_blocks: dict[str, Unfollowed] = {}  # all that could not be followed, by their code
        self.sure_choices: int | None = None  # how many were made before something could not be followed
        self.is_past_script = not script
        self._script = script
        self._asked: list[tuple[Test, bool, bool]] | None = None

    def values(self, subject: str) -> Values:
        return self.region.get(subject) or any_value(subject)

    def decide(self, test: Test, is_assumed: bool = False, *, fails: bool = False) -> bool:
        """Return whether the job passes the test.

        An assumed test passes wherever it can, and does not fork. With `fails`, it is the other way round.
        """
        is_new = self.is_past_script
        depth = None
        if test.subject == TOOL:
            if (result := self.seen_of_tool.get(test.value)) is None:
                result = self.seen_of_tool[test.value] = self.checks_of_tools[test.value](self.tool)
        else:
            yes, no = (self.region.get(test.subject) or any_value(test.subject)).split(test)
            result = yes is not None
            if yes and no:
                depth = len(self.choices)
                kind = test.subject.partition(":")[0]
                # Code may hold a user's choice against every destination's tags, but no form offers this one.
                fails |= (kind, test.kind, test.value) == ("preference", "is", ("offline",))
                may_be_missing = self.tries_missing and (kind, test.kind) == ("param", "given")
                may_be_missing &= not test.subject.startswith("param:__")  # Galaxy writes these itself
                is_fixed = fails or (is_assumed and not may_be_missing) or kind in self.fixed
                result = self._choose(test, not fails and (is_assumed or (yes.is_usual and not no.is_usual)), is_fixed)
                self.region[test.subject] = yes if result else no
        if is_new:
            self.events.append((test, result, depth))
        if self._asked is not None:
            self._asked.append((test, is_assumed, result))
        return result

    def _choose(self, test: Test, result: bool, is_fixed: bool) -> bool:
        if not self.is_past_script:
            expected, result, _ = self._script[len(self.choices)]
            if expected != test:
                raise Diverged
        self.choices.append((test, result, not is_fixed))
        self.is_past_script = len(self.choices) >= len(self._script)
        return result

    def mark(self, key: Hashable) -> None:
        """End the run here if all that can follow is known."""
        for rest in self._rests.get(key, ()):
            if all(self._agrees(test, result, rest.region) for test, result in rest.asked.items()):
                raise Rejoined(rest)
        self.events.append(Mark(key, dict(self.region)))

    def _agrees(self, test: Test, result: bool, region: Region) -> bool:
        if test.subject == TOOL:
            return self.decide(test) == result
        then, now = region.get(test.subject), self.region.get(test.subject)
        if then is now:
            return True
        # One more role or tag rules out no other, so such lists need only leave the same results open.
        sides = ((values or any_value(test.subject)).split(test) for values in (then, now))
        return test.subject in LISTS and len({(yes is None, no is None) for yes, no in sides}) == 1

    def keep(self, key: Hashable, rest: Rest) -> None:
        self._rests.setdefault(key, []).append(rest)

    def check_tool(self, name: Hashable, check: Callable[[Tool], bool]) -> bool:
        """Another tool shares this one's paths only if it gives the same result."""
        self.checks_of_tools.setdefault(name, check)
        return self.decide(Test(TOOL, "true", name))  # type: ignore[arg-type]

    def shares_paths(self, other: Tool) -> bool:
        return all(self.checks_of_tools[name](other) == result for name, result in self.seen_of_tool.items())

    def give_up(self, why: Any = "code") -> None:
        self.times_given_up += 1
        if self.code not in self.unfollowed_blocks:
            self.unfollowed_blocks[self.code] = Unfollowed(why=why, **self.locate())
        if self.sure_choices is None:
            self.sure_choices = len(self.choices)
        # A condition is tried both ways, so other code that cannot be followed is the more important to name.
        if not self.unfollowed or (self._names_a_condition and self.is_in_config_code and not self.is_testing):
            self.unfollowed = self.unfollowed_blocks[self.code]
            self._names_a_condition = self.is_testing

    def _if_passing(self, step: _Step) -> tuple[Any, ...]:
        """Return the work's result for a job that passes this test, if it is known and takes no further test."""
        ahead = step.after.get(True)
        while isinstance(ahead, _Step) and ahead.test.subject == TOOL:
            ahead = ahead.after.get(self.decide(ahead.test))
        return ahead if isinstance(ahead, tuple) else ()

    def remember(self, key: Hashable, work: Callable[[], T], is_dead_end: Callable[[T], bool] | None = None) -> T:
        """Do work that depends only on the key and on its tests, unless it has been done for the same results.

        Jobs for which its result is known to be a dead end are left out of the tree.
        """
        following, result = self._remembered.setdefault(key, {}), True
        while isinstance(step := following.get(result), _Step):
            fails = bool(is_dead_end and not step.is_assumed and any(map(is_dead_end, self._if_passing(step))))
            following, result = step.after, self.decide(step.test, step.is_assumed, fails=fails)
        if result in following:
            known: T = following[result][0]
            return known
        outer, self._asked = self._asked, []
        try:
            value = work()
        finally:
            asked, self._asked = self._asked, outer
            if outer is not None:
                outer += asked
        if not self.unfollowed:
            following, result = self._remembered.setdefault(key, {}), True
            for test, is_assumed, answer in dict.fromkeys(asked):
                step = following.setdefault(result, _Step(test, is_assumed))
                if not isinstance(step, _Step) or step.test != test:
                    return value
                following, result = step.after, answer
            following[result] = (value,)
        return value


path = Path()
