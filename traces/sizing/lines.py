"""The memory and cores that TPV gives one job at each input size, and the rule or entry that sets them."""

from collections.abc import Sequence

from traces.documents.base import RESOURCES
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline
from traces.sizing import peaks
from traces.sizing.documents import Lines, Stretch


def lines(config: Config, sizes: Sequence[float], outlines: Sequence[Outline]) -> Lines:
    found = Lines()
    for resource, stretches in (("mem", found.mem), ("cores", found.cores)):
        last: object = None
        for size, outline in zip(sizes, outlines, strict=True):
            amount = _amount(outline, resource)
            if amount is None:
                last = None
                continue
            setter = _setter(config, outline, resource)
            if last != [setter]:
                place = dict(setter.at(resource)) if setter else {}
                stretches.append(Stretch(rule=setter.rule if setter else None, **place))
                last = [setter]
            stretches[-1].amounts.append((size, amount))
    return found


def _amount(outline: Outline, resource: str) -> float | None:
    """Where only the ranking needs a live Galaxy, what the job asks for is still known."""
    if outline.outcome == "undecided" and outline.asked and outline.candidates:
        asked = outline.asked[RESOURCES.index(resource)]
        return asked if isinstance(asked, int | float) else None
    return peaks.amount(outline, resource)


def _setter(config: Config, outline: Outline, resource: str) -> Definition | None:
    """Return the last rule that matched and names it, or else the last entry."""
    used = [config.definitions[index] for index in outline.used]
    layers = {rule.layers[-1]: rule for rule in config.rules}
    rules = [definition for index in outline.matched if index in layers for definition in config.layers(layers[index])]
    entries = [definition for definition in used if not definition.rule and definition.kind != "destinations"]
    return next((definition for definition in reversed([*entries, *rules]) if resource in definition.fields), None)
