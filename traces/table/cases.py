"""Merges the paths that have one answer into the cases that a table shows as rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from typing import Any, Generic, NamedTuple, TypeVar

from traces.documents.answers import Answer, Fork, Tree
from traces.documents.conditions import LISTS, Condition, Test
from traces.engine.regions import Region, Values, split
from traces.table import words
from traces.table.documents import Case, Clause
from traces.table.words import Band, Special

L = TypeVar("L", bound=Hashable)
Specials = frozenset[Special]
_RARE = {
    "preference",
    "pool",
    "attempt",
    "history",
    "job_id",
    "history tag",
    "history tag value",
    "missing",
    "galaxy_python",
}
ANY_JOB = "any job"
ORDINARY_JOB = "an ordinary job"  # where other rows take some of the jobs
_KINDS = ("ordinary", "special", "rare", "named")


class Merged(NamedTuple, Generic[L]):
    label: L
    case: Case
    region: Region  # of its most ordinary path


@dataclass(eq=False)
class _Part:
    label: Any
    band: Band
    specials: Specials
    region: Region


def leaves(tree: Tree, region: Region) -> Iterator[tuple[Region, Answer]]:
    pending = [(tree, region)]
    while pending:
        tree, region = pending.pop()
        if isinstance(tree, Fork):
            sides = zip((tree.yes, tree.no), split(region, tree.test), strict=True)
            pending += [(branch, part) for branch, part in sides if part is not None]
        elif tree:
            yield region, tree


def pairs(old: Tree, new: Tree) -> Iterator[tuple[Region, Answer | None, Answer | None]]:
    """Yield each set of jobs that has one answer on each side."""
    pending: list[tuple[Tree, Tree, Region]] = [(old, new, {})]
    while pending:
        old, new, region = pending.pop()
        fork = old if isinstance(old, Fork) else new
        if not isinstance(fork, Fork):
            assert not isinstance(old, Fork)
            yield region, old, fork
            continue
        for passes, part in zip((True, False), split(region, fork.test), strict=True):
            if part is not None:
                pending.append((_branch(old, fork, passes), _branch(new, fork, passes), part))


def _branch(tree: Tree, fork: Fork, passes: bool) -> Tree:
    return (tree.yes if passes else tree.no) if isinstance(tree, Fork) and tree.test == fork.test else tree


def merged(paths: Iterable[tuple[Region, L | None]]) -> list[Merged[L]]:
    """Return a case for each label and band of sizes, the ordinary ones first.

    A case's words leave out what is ordinary, so a more special case takes precedence over it. Paths without a label
    get no case, and are named as exceptions.
    """
    parts = sorted(_by_band(paths), key=lambda part: len(part.specials))
    with_special: dict[Special, list[_Part]] = defaultdict(list)
    for part in parts:
        for special in part.specials:
            with_special[special].append(part)

    @cache
    def has_no_exception(general: _Part) -> bool:
        others = with_special[min(general.specials, key=repr)] if general.specials else []
        inside = (other for other in others if general.specials <= other.specials and _overlap(general, other))
        is_named = _kind(general.specials) == "named"
        return bool(others) and all(
            other.label == general.label for other in inside if is_named or _kind(other.specials) != "named"
        )

    spoken: dict[Specials, list[_Part]] = defaultdict(list)
    rows: dict[tuple[Any, Band, str, bool], list[_Part]] = defaultdict(list)
    said: dict[tuple[Any, Band, str, bool], dict[Specials, None]] = defaultdict(dict)
    for part in parts:
        # A part needs no words of its own if a reader would take a more general one with the same answer for it.
        general = [
            other for fewer in _subsets(part.specials) for other in spoken.get(fewer, ()) if _overlap(other, part)
        ]
        rivals = [other.specials for other in general if other.label != part.label]
        alike = (other for other in general if other.label == part.label and _covers(other.band, part.band))
        speaking = (
            other for other in alike if all(rival < other.specials for rival in rivals) or has_no_exception(other)
        )
        speaker = next(speaking, part)
        is_of_some_versions = any(special.topic == "version" for special in speaker.specials)
        key = (part.label, speaker.band, _kind(speaker.specials), is_of_some_versions)
        rows[key].append(part)
        if speaker is part:
            spoken[part.specials].append(part)
            said[key][part.specials] = None
    unlabelled = [part for speakers in spoken.values() for part in speakers if part.label is None]
    found = [
        Merged(key[0], _case(key[2], key[1], list(said[key]), row, unlabelled), row[0].region)
        for key, row in rows.items()
        if key[0] is not None
    ]
    return sorted(found, key=_place_in_table)


def _by_band(paths: Iterable[tuple[Region, L | None]]) -> Iterator[_Part]:
    """Join the paths that differ only in neighbouring sizes."""
    alike = defaultdict(list)
    for region, label in paths:
        others = frozenset(values for subject, values in region.items() if subject != "size")
        alike[label, others].append((words.band_of(region.get("size")), region))
    for (label, others), banded in alike.items():
        # That a group of parameters is given goes without saying where one of them is named.
        named = [values for values in others if not values.is_usual]
        told = (one for one in named if not any(other.subject.startswith(f"{one.subject}|") for other in named))
        specials = frozenset(special for values in told for special in words.specials_of(values))
        joined: list[tuple[Band, Region]] = []
        for band, region in sorted(banded, key=lambda pair: pair[0]):
            if joined and band[0][0] - joined[-1][0][1][0] < 1e-12 and band[0][1] <= joined[-1][0][1][1]:
                joined[-1] = ((joined[-1][0][0], band[1]), joined[-1][1])
            else:
                joined.append((band, region))
        yield from (_Part(label, band, specials, region) for band, region in joined)


def _overlap(one: _Part, other: _Part) -> bool:
    return one.band[0] < other.band[1] and other.band[0] < one.band[1]


def _covers(outer: Band, inner: Band) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


@lru_cache(maxsize=20_000)
def _subsets(specials: Specials) -> list[Specials]:
    counts = range(min(len(specials), 4) + 1)
    return [frozenset(fewer) for count in counts for fewer in combinations(sorted(specials, key=repr), count)]


@lru_cache(maxsize=20_000)
def _kind(specials: Specials) -> Any:
    if any(special.account for special in specials):
        return "named"
    is_rare = len(specials) > 2 or any(special.topic.partition(":")[0] in _RARE for special in specials)
    return "rare" if is_rare else "special" if specials else "ordinary"


def _case(kind: Any, band: Band, said: list[Specials], parts: list[_Part], unlabelled: list[_Part]) -> Case:
    when = ", ".join(filter(None, [words.band_in_words(band), words.cases_in_words(said)])) or ANY_JOB
    others = (other.specials for other in unlabelled if _overlap(other, parts[0]))
    more = {specials - case for specials in others for case in said if case < specials}
    if exceptions := [specials for specials in more if len(specials) == 1 and _kind(specials) == "special"]:
        when += f", except {words.cases_in_words(sorted(exceptions, key=repr))}"
    # Where one account is enough for the answer, another that is combined with it has no part in it.
    needed = (specials for specials in said if not any(fewer < specials for fewer in said))
    return Case.model_construct(
        when=when,
        conditions=[
            [*_of_band(part.band), *(clause for values in part.region.values() for clause in _clauses(values))]
            for part in parts
        ],
        from_gb=band[0][0],
        to_gb=None if band[1] == words.ANY_SIZE[1] else band[1][0],
        kind=kind,
        accounts=sorted({special.account for specials in needed for special in specials if special.account}),
    )


@lru_cache(maxsize=20_000)
def _of_band(band: Band) -> list[Clause]:
    ends = zip(band, words.ANY_SIZE, (False, True), strict=True)
    tests = ((Test("size", "at_most" if cut[1] else "below", cut[0]), holds) for cut, end, holds in ends if cut != end)
    return [Clause.of(Condition(*test)) for test in tests]


@lru_cache(maxsize=20_000)
def _clauses(values: Values) -> list[Clause]:
    conditions = values.conditions if values.subject in LISTS else values.needed
    return [] if values.subject == "size" else list(map(Clause.of, conditions))


def _place_in_table(found: Merged[Any]) -> tuple[Any, ...]:
    case = found.case
    group = case.without_size if case.kind != "ordinary" else ""
    of_versions = 1 + group.count(", ") if "version" in group else 0  # these come last, and the plainest first
    return _KINDS.index(case.kind), of_versions, group, case.from_gb, case.when
