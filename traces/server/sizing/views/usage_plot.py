"""Draws the dots of a plot."""

from collections.abc import Iterable

from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from traces.sizing.plotting import Dot, Sample
from traces.sizing.usage_wording import gb
from traces.text import wording

_SHAPES = {"killed": "m-4-4 8 8m0-8-8 8", "failed": "m0-4 4 4-4 4-4-4z"}
_ROUND = "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"


def dots(drawn: Iterable[Dot], jobs_address: str, unit: str) -> SafeString:
    """Draw the dots here, since a template takes a second for a few thousand. Without an address they are no links."""
    path = '<path class="{kind} crowd-{crowd}" d="M{x} {y}{shape}"><title>{title}</title></path>'
    fields = (
        vars(dot)
        | {"kind": dot.sample.kind, "job": dot.sample.job, "crowd": dot.crowd, "address": jobs_address}
        | {"shape": _SHAPES.get(dot.sample.kind, _ROUND), "title": _title(dot.sample, unit)}
        for dot in drawn
    )
    linked = '<a href="{address}{job}/" tabindex="-1">' + path + "</a>"
    return format_html_join("", linked if jobs_address else path, fields)


def _title(sample: Sample, unit: str) -> str:
    size = "" if sample.size_gb is None else f" for {wording.size(sample.size_gb)} of input"
    more = f", and {wording.count(sample.jobs - 1, 'job')} like it" if sample.jobs > 1 else ""
    return f"{gb(sample.amount)} {unit}{size}{more}"
