"""Names that two broad keys both match, as `.*/devteam/.*` and `.*bowtie.*` do, though neither matches the other."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations, islice, product

from traces.config.tool_index import MAIN_SHED
from traces.documents.patterns import SAMPLE_VERSION, match_end, sample_branches

_WILDCARD = re.compile(r"[.\]w][*+]")
_MOST_WORDS = 7
_MOST_PAIRS = 200


def is_broad(key: str) -> bool:
    """Return whether the key has a wildcard before it has spelled out a repository."""
    wildcard = _WILDCARD.search(key)
    return wildcard is not None and key[: wildcard.start()].count("/") < 4


def _candidates(kind: str, samples: list[str]) -> Iterator[str]:
    yield from (one + other for one, other in product(samples, repeat=2) if kind != "tools" or "/" not in one + other)
    if kind != "tools":
        return
    hosts = [host for sample in samples if "/repos/" in sample and (host := sample.partition("/")[0])]
    parts = (part for sample in samples for part in sample.split("/"))
    words = [word for word in dict.fromkeys(parts) if word not in ("", "any", "repos", SAMPLE_VERSION, *hosts)]
    for host in dict.fromkeys([MAIN_SHED, *hosts]):
        for names in product(["any", *words[:_MOST_WORDS]], repeat=3):
            yield "/".join([host, "repos", *names, SAMPLE_VERSION])


def common_name(kind: str, keys: tuple[str, str]) -> str | None:
    samples = [sample for key in keys for sample in sample_branches(key)[:_MOST_WORDS]]
    names = _candidates(kind, samples)
    return next((name for name in names if all(match_end(key, name) is not None for key in keys)), None)


def where_order_changed(kind: str, before: Iterable[str], after: Iterable[str]) -> list[str]:
    """Return a name for each pair of broad keys that have changed places and can meet."""
    places = {key: place for place, key in enumerate(before)}
    broad = [key for key in after if key in places and is_broad(key)]
    swapped = (pair for pair in combinations(broad, 2) if places[pair[0]] > places[pair[1]])
    names = (common_name(kind, pair) for pair in islice(swapped, _MOST_PAIRS))
    return list(dict.fromkeys(filter(None, names)))


def within_owners(edited: Collection[str], keys: Iterable[str]) -> list[str]:
    """Return an id for each broad key that can meet one for a whole owner or Tool Shed, if either is edited.

    Two keys that both name a tool or a repository are not taken to meet.
    """
    broad = list(filter(is_broad, keys))
    pairs = (pair for pair in product(filter(_is_of_an_owner, broad), broad) if set(pair) & set(edited))
    names = (common_name("tools", pair) for pair in islice(pairs, _MOST_PAIRS) if pair[0] != pair[1])
    return list(dict.fromkeys(name for name in names if name and "/repos/" in name))


def with_shared_words(key: str, keys: Collection[str]) -> dict[str, str]:
    """Return an id for each broad key that can meet this one, if the config shows that one of them is for many tools.

    That is so for `.*data_manager.*` where another key names a data manager.
    """
    samples = {name: other for other in keys for name in sample_branches(other)}

    def is_for_many(broad: str) -> bool:
        return any(other != broad and match_end(broad, name) is not None for name, other in samples.items())

    others = [other for other in keys if other != key and is_broad(other)][:_MOST_PAIRS]
    meeting = others if is_for_many(key) else filter(is_for_many, others)
    return {other: name for other in meeting if (name := common_name("tools", (key, other)))}


def _is_of_an_owner(key: str) -> bool:
    """In `.*/iuc/.*`, the word between slashes may be an owner. In `.*spades.*`, it is hardly one."""
    owners = ["any", *re.findall(r"(?<=/)[\w-]+(?=/)", key)]
    return any(match_end(key, f"{MAIN_SHED}/repos/{owner}/any/any/{SAMPLE_VERSION}") is not None for owner in owners)
