"""Finds the parameters and inputs on which the new code relies, and the old code did not."""

from collections.abc import Iterator
from functools import lru_cache

from traces.documents.answers import Fork, Tree
from traces.documents.conditions import ASSUMED, Test
from traces.engine.regions import Region, split
from traces.review.untried import Untried

_OF_THE_TOOL = ("param:", "input:")


def needed_anew(old: Tree, new: Tree, region: Region) -> Untried | None:
    """The old tree has an answer for these jobs, and the new one has none. Name what they lack, if that is why.

    The old code shows that jobs may lack it if it asked first, or if it read it only for other values of a
    parameter, as it would for a conditional.
    """
    lacking = [test for test, passes in _tests_on_the_way(new, region) if test.kind == "given" and not passes]
    if not lacking:
        return None
    subject = lacking[-1].subject
    asked_first = any(test.value != ASSUMED for test, _ in _tests_on_the_way(old, region))
    was_guarded = asked_first and subject in _subjects_of(old)
    if not (was_guarded or lacking[-1].value == ASSUMED):
        return None
    name = subject.partition(":")[2].rstrip(":")
    shortfall = "missing" if was_guarded else "assumed"
    return Untried(change=0, shortfall=shortfall, field=name, hides_the_change=was_guarded)


@lru_cache(maxsize=1)
def _subjects_of(tree: Tree) -> set[str]:
    seen: set[Fork] = set()
    pending = [tree]
    while pending:
        if isinstance(fork := pending.pop(), Fork) and fork not in seen:
            seen.add(fork)
            pending += [fork.yes, fork.no]
    return {fork.test.subject for fork in seen}


def _tests_on_the_way(tree: Tree, region: Region) -> Iterator[tuple[Test, bool]]:
    """Yield the tests of parameters and inputs that these jobs go through, with their results."""
    while isinstance(tree, Fork):
        passes = split(region, tree.test)[0] is not None
        if tree.test.subject.startswith(_OF_THE_TOOL):
            yield tree.test, passes
        tree = tree.yes if passes else tree.no
