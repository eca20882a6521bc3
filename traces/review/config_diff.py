"""What changed between two merged configs. Layout, comments and the ids of unnamed rules are no change."""

import difflib
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import Any

from traces.config import overlaps, reading
from traces.config.matching import matching, sample_names
from traces.documents.changes import ConfigChange, FieldChange, FileDiff, action_between
from traces.documents.code import is_code
from traces.documents.config import MATCHED_KINDS, Config, Definition, Entry, setters
from traces.documents.files import ConfigFile

Signature = dict[str, str]


def _canonical(field: str, value: Any) -> str:
    return reading.canonical(str(value)) if is_code(field) else json.dumps(value, sort_keys=True)


class _Side:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._written = [
            {f: _canonical(f, w.value) for f, w in definition.fields.items()} for definition in config.definitions
        ]
        self.rules = [self.signature(rule.layers) for rule in config.rules]

    def signature(self, layers: list[int]) -> Signature:
        signature: Signature = {}
        for index in layers:
            signature |= self._written[index]
        return signature

    def of(self, kind: str, key: str) -> Signature:
        entry = self.config.by_key.get((kind, key))
        return self.signature(entry.layers) if entry else {}

    def last(self, rule: int) -> Definition:
        return self.config.last(self.config.rules[rule])

    def identity(self, rule: int) -> str | None:
        return self.config.rules[rule].name if self.last(rule).named else None


class _Differ:
    def __init__(self, before: Config, after: Config) -> None:
        self.old = _Side(before)
        self.new = _Side(after)
        # What entries gain and lose by another default entry is part of the change of `default_inherits`.
        self.swapped_defaults = {before.default, after.default} if before.default != after.default else set()
        self.changes: dict[tuple[Any, ...], ConfigChange] = {}

    def note(self, identity: tuple[Any, ...], entry: Entry, change: ConfigChange) -> ConfigChange:
        change = self.changes.setdefault((change.kind, *identity), change)
        if entry.key != change.key and entry.key not in change.heirs[-1:]:
            change.heirs.append(entry.key)
        return change

    def compare(self) -> list[ConfigChange]:
        before = self.old.config
        after = self.new.config
        for key in before.by_key | after.by_key:
            old = before.by_key.get(key)
            new = after.by_key.get(key)
            if old and new:
                self._fields(old, new)
                self._rules(old, new)
            elif new:
                self._whole(after, new, "added")
            elif old:
                self._whole(before, old, "removed")
        changes = [*self.changes.values(), *self._order()]
        for number, change in enumerate(changes, 1):
            change.number = number
        return changes

    def _whole(self, config: Config, entry: Entry, action: Any) -> None:
        side = "after" if action == "added" else "before"
        values = {
            field: written.value
            for layer in config.own_layers(entry)
            if layer.key == entry.key
            for field, written in layer.fields.items()
        }
        if rules := [rule.name for rule in config.rules_of(entry) if config.last(rule).key == entry.key]:
            values["rules"] = rules
        fields = [FieldChange(field=field, **{side: value}) for field, value in values.items() if value != []]
        change = ConfigChange(
            kind=entry.kind, key=entry.key, action=action, fields=fields, **dict(config.last(entry).location)
        )
        change.heirs = [
            other.key
            for other in config.of_kind(entry.kind)
            if other is not entry and any(layer.key == entry.key for layer in config.layers(other))
        ]
        self.note((entry.key, "whole"), entry, change)

    def _fields(self, old: Entry, new: Entry) -> None:
        was = self.old.signature(old.layers)
        now = self.new.signature(new.layers)
        env = [
            [field for field in one if field.startswith("env.") and field in other]
            for one, other in ((was, now), (now, was))
        ]
        if new.kind in MATCHED_KINDS:
            self._repeats_of_default(old, new, [field for field in was if was[field] == now.get(field)])
        if was == now and old.abstract == new.abstract and env[0] == env[1]:
            return
        before = self.old.config.setters(old)
        after = self.new.config.setters(new)
        for field in was | now:
            if was.get(field) != now.get(field):
                owners = [side[field].key for side in (after, before) if field in side]
                if self.swapped_defaults.issuperset(owners) and new.key not in owners:
                    continue
                if new.key not in owners and any(self._is_whole_change(old, new, key) for key in owners):
                    continue  # that change names this entry among its heirs
                parents = [
                    key
                    for key in owners
                    if (self.old.of(new.kind, key).get(field), self.new.of(new.kind, key).get(field))
                    == (was.get(field), now.get(field))
                ]
                owner = new.key if new.key in owners or not parents else parents[0]
                self._field(new, owner, _field_change(field, before, after))
        if old.abstract != new.abstract:
            self._field(new, new.key, FieldChange(field="abstract", before=old.abstract, after=new.abstract))
        if env[0] != env[1]:
            self._field(new, after[env[1][0]].key, FieldChange(field="order of env", before=env[0], after=env[1]))

    def _repeats_of_default(self, old: Entry, new: Entry, equal_fields: list[str]) -> None:
        """An entry's own value beats other entries and a tool's requirements. The default entry's does not."""
        before, after = (setters(side.config.own_layers(one)) for side, one in ((self.old, old), (self.new, new)))
        for field in equal_fields:
            if (field in before) != (field in after):
                self._field(new, (after | before)[field].key, _field_change(field, before, after))

    def _is_whole_change(self, old: Entry, new: Entry, key: str) -> bool:
        """Return whether a parent is added or removed while this entry's own `inherits` stays, as a default entry can
        be.
        """
        was, now = ((new.kind, key) in side.config.by_key for side in (self.old, self.new))
        parents = (side.signature(entry.layers).get("inherits") for side, entry in ((self.old, old), (self.new, new)))
        return was != now and len(set(parents)) == 1

    def _field(self, entry: Entry, owner: str, field: FieldChange) -> None:
        holder = self.new.config.by_key.get((entry.kind, owner), entry)
        at = field.at if field.at and field.at.file else self.new.config.last(holder).location
        change = self.note((owner,), entry, ConfigChange(kind=entry.kind, key=owner, action="changed", **dict(at)))
        if all(other.field != field.field for other in change.fields):
            change.fields.append(field)

    def _rules(self, old: Entry, new: Entry) -> None:
        of_defaults = self.swapped_defaults - {new.key}
        pairs = self._paired(
            [rule for rule in old.rules if self.old.last(rule).key not in of_defaults],
            [rule for rule in new.rules if self.new.last(rule).key not in of_defaults],
        )
        for was, now in pairs:
            if was is None or now is None or self.old.rules[was] != self.new.rules[now]:
                self._rule(new, was, now)
        kept = [(old.rules.index(was), now) for was, now in pairs if was is not None and now is not None]
        if kept != sorted(kept):
            names = [[self.new.config.rules[now].name for _, now in order] for order in (sorted(kept), kept)]
            moved = next(now for (_, now), (_, other) in zip(kept, sorted(kept), strict=True) if now != other)
            last = self.new.last(moved)
            fields = [FieldChange(field="order of rules", before=names[0], after=names[1])]
            self.note(
                (last.key, "order"),
                new,
                ConfigChange(kind=new.kind, key=last.key, action="reordered", fields=fields, **dict(last.location)),
            )

    def _paired(self, old: list[int], new: list[int]) -> list[tuple[int | None, int | None]]:
        """Pair rules by id. Rules without one go by content, then by condition, then by place in their entry."""
        left = list(old)
        found = dict[int, int]()
        tests: list[Callable[[int, int], bool]] = [
            lambda was, now: self.old.identity(was) is not None or self.old.rules[was] == self.new.rules[now],
            lambda was, now: self.old.rules[was]["if"] == self.new.rules[now]["if"],
            lambda was, now: self.old.last(was).key == self.new.last(now).key,
        ]
        for test, now in product(tests, new):
            if now in found:
                continue
            for was in left:
                if self.old.identity(was) == self.new.identity(now) and test(was, now):
                    found[now] = was
                    left.remove(was)
                    break
        return [*((found.get(now), now) for now in new), *((was, None) for was in left)]

    def _rule(self, entry: Entry, was: int | None, now: int | None) -> None:
        before = {} if was is None else self.old.config.setters(self.old.config.rules[was])
        after = {} if now is None else self.new.config.setters(self.new.config.rules[now])
        old = {} if was is None else self.old.rules[was]
        new = {} if now is None else self.new.rules[now]
        last = self.new.last(now) if now is not None else self.old.last(was or 0)
        change = ConfigChange(
            kind=entry.kind,
            key=last.key,
            rule=last.rule,
            action=action_between(was, now),
            fields=[_field_change(field, before, after) for field in old | new if old.get(field) != new.get(field)],
            before_rule=None if was is None else self.old.config.rules[was].layers[-1],
            after_rule=None if now is None else self.new.config.rules[now].layers[-1],
            **dict(last.location),
        )
        self.note(("rule", change.before_rule, change.after_rule), entry, change)

    def _order(self) -> Iterator[ConfigChange]:
        """The order of destinations breaks ties. That of other entries counts only where two keys match one id."""
        before = self.old.config
        after = self.new.config
        orders = [("destinations", [e.key for e in before.destinations], [e.key for e in after.destinations])]
        for kind in MATCHED_KINDS:
            was, now = _in_common(*([entry.key for entry in config.of_kind(kind)] for config in (before, after)))
            names = [*sample_names(after, kind), *overlaps.where_order_changed(kind, was, now)] if was != now else []
            for name in names:
                was, now = ([entry.key for entry, _ in matching(config, kind, name)] for config in (before, after))
                if was != now and _order_matters(after, kind, *_in_common(was, now)):
                    orders.append((kind, was, now))
        seen = set()
        for kind, was, now in orders:  # type: ignore[assignment]
            was, now = _in_common(was, now)
            if was != now and (kind, *now) not in seen:
                seen.add((kind, *now))
                moved = [key for key, other in zip(now, was, strict=True) if key != other]
                moved.sort(key=lambda key: _files_of(before, kind, key) == _files_of(after, kind, key))
                fields = [FieldChange(field=f"order of {kind}", before=was, after=now)]
                at = after.last(after.by_key[kind, moved[0]]).location
                yield ConfigChange(
                    kind=kind, key=moved[0], heirs=moved[1:], action="reordered", fields=fields, **dict(at)
                )


def _files_of(config: Config, kind: str, key: str) -> list[str | None]:
    """An entry moves when a file starts or stops defining it, so that is the entry to name."""
    return [layer.file for layer in config.layers(config.by_key[kind, key]) if layer.key == key]


def _order_matters(config: Config, kind: str, was: list[str], now: list[str]) -> bool:
    """Return whether two entries that have changed places both set one field, or both have rules of their own."""

    def own(key: str) -> dict[str, Any]:
        entry = config.by_key[kind, key]
        values = {field: written.value for layer in config.own_layers(entry) for field, written in layer.fields.items()}
        rules = [rule.name for rule in config.rules_of(entry) if config.last(rule).key != config.default]
        values.pop("inherits", None)
        return values | ({"rules": (key, rules)} if rules else {})

    for first, second in combinations(now, 2):
        if was.index(first) > was.index(second):
            one = own(first)
            other = own(second)
            if any(one[field] != other[field] for field in one.keys() & other.keys()):
                return True
    return False


def _in_common(one: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    both = set(one) & set(other)
    return [key for key in one if key in both], [key for key in other if key in both]


def _field_change(field: str, before: dict[str, Definition], after: dict[str, Definition]) -> FieldChange:
    old, new = (side[field].fields[field].value if field in side else None for side in (before, after))
    return FieldChange(field=field, before=old, after=new, at=after[field].at(field) if field in after else None)


def config_changes(before: Config, after: Config) -> list[ConfigChange]:
    return _Differ(before, after).compare()


def file_diffs(before: Sequence[ConfigFile], after: Sequence[ConfigFile]) -> list[FileDiff]:
    old, new = ({file.name: file.text.splitlines() for file in side} for side in (before, after))
    diffs = []
    for name in new | old:
        if old.get(name) != new.get(name):
            lines = list(difflib.unified_diff(old.get(name, []), new.get(name, []), lineterm=""))[2:]
            added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
            diffs.append(FileDiff(name=name, added=added, removed=removed, lines=lines))
    return diffs
