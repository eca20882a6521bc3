"""What a change does to one tool's jobs. It holds no value of a param, since those can name a user."""

from collections import Counter

from traces.documents.base import Document, Number, optional


class Span(Document):
    """The least and the most that the changed jobs got of one resource."""

    before: tuple[Number, Number]
    after: tuple[Number, Number]

    def joined(self, other: "Span") -> "Span":
        before = (*self.before, *other.before)
        after = (*self.after, *other.after)
        return Span(before=(min(before), max(before)), after=(min(after), max(after)))


class ToolChange(Document):
    jobs: int = 0
    probes: int = 0
    effects: Counter[str] = Counter()
    outcomes: dict[str, list[str]] = {}  # before -> after
    resources: dict[str, Span] = {}
    lost: list[str] = []
    gained: list[str] = []
    fields: list[str] = []  # params, env and the like
    by_effect: dict[str, "ToolChange"] = optional({})  # of the recorded jobs alone

    def merge(self, other: "ToolChange") -> None:
        self.jobs += other.jobs
        self.probes += other.probes
        self.effects.update(other.effects)
        for effect, part in other.by_effect.items():
            self.by_effect.setdefault(effect, ToolChange()).merge(part)
        for before, afters in other.outcomes.items():
            self.outcomes[before] = sorted({*self.outcomes.get(before, ()), *afters})
        for name, span in other.resources.items():
            self.resources[name] = span.joined(self.resources.get(name, span))
        for name in ("lost", "gained", "fields"):
            setattr(self, name, sorted({*getattr(self, name), *getattr(other, name)}))
