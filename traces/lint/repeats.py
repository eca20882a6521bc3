"""Notes on what can be deleted."""

from traces.config.repeats import Repeat
from traces.documents.base import Location
from traces.documents.findings import Explanation, Finding, Mistake, Repair
from traces.documents.job import tool_name
from traces.text.wording import quoted

CODE = "only-repeats"


class OnlyRepeats(Mistake, code=CODE, severity="note"):
    key: str
    parts: list[str]  # none for the whole entry
    original: Location | None

    def explain(self) -> Explanation:
        name = f"`{tool_name(self.key)}`"
        what = f"In {name}, {quoted(self.parts, 4)}" if self.parts else f"The entry {name}"
        why = f"{self.original.place} says the same" if self.original else "no job gets another answer for it"
        return Explanation(f"{what} can be deleted: {why}.")


def note(repeat: Repeat) -> Finding:
    definition = repeat.definition
    places = list(repeat.parts.values())
    mistake = OnlyRepeats(key=definition.key, parts=list(filter(None, repeat.parts)), original=repeat.original)
    repair = Repair(deletes=places, **dict(places[0]))
    return mistake.finding(places[0], definition.kind, definition.key, repair=repair)
