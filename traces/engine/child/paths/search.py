"""Tries all paths of a tool, and gathers their answers in a tree."""

from collections.abc import Callable, Iterator
from typing import Any

from traces.documents.answers import Answer, Explored, Unfollowed
from traces.documents.conditions import Test
from traces.documents.job import Tool
from traces.engine.child.paths.forks import Asked, Choice, Diverged, Mark, Rejoined, Rest, path

_TOO_MANY = Answer(outcome="undecided", unfollowed=Unfollowed(why="paths"))
MOST_SAMPLES = 100
_DIVERGED = Answer(outcome="undecided", unfollowed=Unfollowed(why="code"))


class Search:
    """Equal nodes get one number, so a tree's nodes are sent only where no earlier tree had them."""

    def __init__(self, answer_on_path: Callable[[], Answer | None], most_paths: int) -> None:
        self._most_paths = most_paths
        self._answer_on_path = answer_on_path
        self._numbers: dict[object, int] = {None: 0}
        self._new_nodes: list[Any] = [None]
        self._tests: dict[Test, int] = {}
        self._unfollowed: set[int] = set()
        self.untried: Answer | None = None  # when set, it is the answer of all paths that are left

    def explore(self, tools: dict[int, Tool]) -> Iterator[Explored]:
        """The tools have equal entries. Those that code does not tell apart share one tree."""
        left = list(tools)
        while left:
            path.start_tool(tools[left[0]])
            known_tests = len(self._tests)
            self._paths = self._samples = 0
            self.untried = None
            root, _ = self._tree_after(())
            sharing = [left[0], *(place for place in left[1:] if path.shares_paths(tools[place]))]
            left = [place for place in left if place not in sharing]
            new: dict[str, Any] = {
                "tests": list(self._tests)[known_tests:],
                "nodes": self._new_nodes,
                "ids": sorted(path.tested_ids),
            }
            self._new_nodes = []
            path.tested_ids.clear()
            yield Explored.model_construct(tools=sharing, root=root, **new)

    def _tree_after(self, script: tuple[Choice, ...]) -> tuple[int, Asked]:
        """Follow the script and then the most ordinary path. Then try the other side of each fork, the last first."""
        self._paths += 1
        if untried := self.untried or (_TOO_MANY if self._paths > self._most_paths else None):
            return self._leaf(untried), {}
        path.start(script)
        asked: Asked = {}
        try:
            node = self._leaf(self._answer_on_path())
        except Diverged:
            return self._leaf(_DIVERGED), {}
        except Rejoined as rejoined:
            node = rejoined.rest.node
            asked |= rejoined.rest.asked
        choices, sure_choices = path.choices, path.sure_choices
        self._samples += sure_choices is not None
        for event in reversed(path.events):
            if isinstance(event, Mark):
                if node not in self._unfollowed:
                    path.keep(event.key, Rest(node, dict(asked), event.region))
                continue
            test, result, depth = event
            asked[test] = result
            if depth is not None:
                other = 0
                if choices[depth][2] and (sure_choices is None or depth < sure_choices or self._wants_a_sample(test)):
                    other, asked_there = self._tree_after((*choices[:depth], (test, not result, True)))
                    asked |= asked_there
                node = self._fork(test, *((node, other) if result else (other, node)))
        return node, asked

    def _wants_a_sample(self, test: Test) -> bool:
        """Paths past code that cannot be followed are only samples, so a limited number of them will do."""
        most = MOST_SAMPLES * (10 if test.subject.startswith("rule:") else 1)  # no rule's effect should go unseen
        return self._samples < most and test.subject not in ("tags", "tag_values")

    def _leaf(self, answer: Answer | None) -> int:
        return self._number(answer and answer.key, answer, bool(answer and answer.unfollowed))

    def _fork(self, test: Test, yes: int, no: int) -> int:
        if yes == no:
            return yes
        node = (self._tests.setdefault(test, len(self._tests)), yes, no)
        return self._number(node, node, yes in self._unfollowed or no in self._unfollowed)

    def _number(self, key: object, node: object, is_unfollowed: bool) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._new_nodes.append(node)
            if is_unfollowed:
                self._unfollowed.add(self._numbers[key])
        return self._numbers[key]
