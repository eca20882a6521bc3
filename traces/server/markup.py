"""Tags and filters for every template. With a `revision` in the context, places become links."""

import textwrap
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from django import template
from django.template.context import Context
from django.template.defaultfilters import date
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from traces.config import version_wording
from traces.config.loading import repository_wording
from traces.config.tool_index import id_to_type, sample_to_type
from traces.documents.base import Location
from traces.documents.job import tool_family, tool_name
from traces.documents.places import Places
from traces.documents.trace import Snippet
from traces.explain import access_wording, assumption_wording, placing_wording, record_wording, trace_wording
from traces.lint import foreign_wording
from traces.replay import recorded_wording
from traces.review import review_wording, row_wording, tpv_wording
from traces.server.configs.actions import drafts, tpv_versions
from traces.server.configs.views import places
from traces.server.jobs.actions import usage
from traces.server.sizing.views import usage_plot
from traces.server.web.highlighting import highlighted
from traces.sizing import suggestion_wording, usage_wording
from traces.table import amounts, report
from traces.text import wording
from traces.text.wording import with_white_space_in_sight

register = template.Library()
# Each category has one symbol everywhere, so that colour is never the only cue.
SYMBOLS = {"require": "◆", "prefer": "▲", "accept": "●", "reject": "✕"}


def _signed(difference: float) -> str:
    return f"{difference:+,.1f}".removesuffix(".0").replace("-", "−") if difference else "0"


_WORDING: dict[str, Callable[..., Any]] = {
    "access_name": lambda access: "not reached" if access == "blocked" else access,
    "amount": lambda value, resource: wording.amount(resource, value),
    "amounts": wording.amounts,
    "cause_name": record_wording.cause,
    "change_sentence": review_wording.change_sentence,
    "change_subject": review_wording.subject,
    "compact": record_wording.compact,
    "decided": record_wording.decided,
    "failure_name": lambda kind: record_wording.FAILURES[kind],
    "figure": wording.number,
    "caps": access_wording.caps,
    "folded": lambda findings: [finding for finding in findings or () if finding.folded],
    "folded_title": foreign_wording.folded,
    "group_heading": review_wording.group_heading,
    "group_title": review_wording.group_title,
    "headline": trace_wording.headline,
    "how_causes_are_known": review_wording.how_causes_are_known,
    "joined": lambda parts: "; ".join(parts),
    "some_names": row_wording.tool_names,
    "job_change": review_wording.job_change,
    "job_title": wording.job_title,
    "of_other_tools": recorded_wording.of_other_tools,
    "owner": wording.owner,
    "pairs": lambda mapping: list(mapping.items()) if mapping else [],
    "play": repository_wording.play,
    "questions": lambda problems: [problem for problem in problems or () if problem.needs],
    "pool_sentence": assumption_wording.pool_sentence,
    "reason": placing_wording.reason,
    "repair": drafts.repair_for,
    "result": wording.result,
    "singular": lambda kind: wording.SINGULAR.get(kind),
    "size": wording.size,
    "suffering": foreign_wording.suffering,
    "tool_label": wording.tool_title,
    "more_than": lambda after, before: _signed(after - before),
    "gb": usage_wording.gb,
    "requested_gb": suggestion_wording.requested,
    "band_sizes": suggestion_wording.sizes,
    "band_amounts": suggestion_wording.amounts,
    "memory_change": suggestion_wording.memory_change,
    "in_words": amounts.in_words,
    "lines_of": report.lines_of,
    "of_kind": lambda rows, kinds: [(number, row) for number, row in rows if row.kind in kinds.split()],
    "why_incomplete": report.why_incomplete,
    "tool_family": tool_family,
    "usage_of": usage.of_job,
    "what_it_used": usage_wording.of_job,
    "why_unrouted": lambda kind: recorded_wording.UNROUTED[kind],
    "why_withheld": suggestion_wording.withheld,
    "why_withheld_briefly": suggestion_wording.withheld_briefly,
    "has_type_tags": version_wording.has_type_tags,
    "offered_tpvs": lambda site: tpv_versions.offered(site or None),
    "tag_weights": version_wording.tag_weights,
    "tpv_name": version_wording.short,
    "tpv_of_review": tpv_wording.both,
    "tpv_of_trace": version_wording.decider,
    "tpv_source": version_wording.with_source,
    "tpv_upgrade": version_wording.upgrade,
    "id_to_type": id_to_type,
    "sample_to_type": sample_to_type,
    "tool_name": tool_name,
    "input_size": wording.input_size,
    "job_input": wording.job_input,
    "unknown": wording.unknown,
    "who": wording.who,
    "with_notes": lambda blocks: [block for block in blocks if block.assigned or block.log or block.withheld],
}
for name, function in _WORDING.items():
    register.filter(name, function)
register.filter(places.verdict)
register.simple_tag(usage_plot.dots)
register.simple_tag(drafts.missed_by)
register.simple_tag(places.forge_link)
register.simple_tag(places.last_change, takes_context=True)
register.simple_tag(places.place, takes_context=True, name="at")
register.simple_tag(places.marked_up, takes_context=True, name="say")


def _config_prefix(context: Context) -> str | None:
    """Entries and tags have pages only for the revision's own dispatcher."""
    route = getattr(context.get("trace"), "route", None)
    return None if route and route.other_dispatcher else places.address(context)


@register.simple_tag(takes_context=True)
def where(context: Context, location: Location, side: Places | None = None) -> str:
    """Return the place as text. `side` is for a place in another revision."""
    return (side or places.places_in(context)).at(location).place


@register.simple_tag(takes_context=True)
def entry(context: Context, kind: str, key: str, short: bool = False) -> SafeString:
    label = tool_name(key) if short else key
    prefix = _config_prefix(context)
    if not prefix:
        return format_html("<code>{}</code>", label)
    return format_html(
        '<a href="{}entry/?{}" title="{}"><code>{}</code></a>',
        prefix,
        urlencode({"kind": kind, "key": key}),
        key,
        label,
    )


@register.simple_tag(takes_context=True)
def tag(context: Context, name: str, category: str, at_fault: bool = False) -> SafeString:
    prefix = _config_prefix(context)
    classes = f"tag {category} fault" if at_fault else f"tag {category}"
    said = f"{category}, at fault" if at_fault else category
    label = format_html(
        '<i aria-hidden="true">{}</i>{}<span class="unseen"> ({})</span>', SYMBOLS.get(category, ""), name, said
    )
    if not prefix:
        return format_html('<span class="{}">{}</span>', classes, label)
    return format_html('<a class="{}" href="{}tag/?name={}">{}</a>', classes, prefix, quote(name, safe=""), label)


@register.simple_tag(takes_context=True)
def tags(context: Context, tag_set: Any, category: str = "") -> SafeString:
    pairs = [(name, own) for name, own in tag_set.categories.items() if category in ("", own)]
    return mark_safe(" ".join(tag(context, *pair) for pair in pairs))


@register.simple_tag
def category_heads() -> SafeString:
    heads = ((name, symbol, name) for name, symbol in SYMBOLS.items())
    return format_html_join("", '<th scope="col" class="category {}"><i aria-hidden="true">{}</i> {}</th>', heads)


@register.simple_tag(takes_context=True)
def source(context: Context, snippet: Snippet, marked: int | None = None) -> SafeString:
    rows = []
    for number, line in enumerate(highlighted(textwrap.dedent(snippet.text)), snippet.line or 1):
        label = _line_number(context, snippet, number)
        classes = "marked" if number == marked else ""
        rows.append(format_html('<div class="{}">{}<code>{}</code></div>', classes, label, line))
    return format_html('<div class="source">{}</div>', mark_safe("".join(rows)))


def _line_number(context: Context, snippet: Snippet, number: int) -> SafeString:
    label = places.places_in(context).of(snippet.file or "", number).line or ""
    if label and snippet.file and (prefix := places.address(context)):
        return format_html('<a href="{}files/{}#L{}" tabindex="-1">{}</a>', prefix, quote(snippet.file), number, label)
    return format_html("<b>{}</b>", label if snippet.line else "")


@register.filter
def value(shown: Any) -> SafeString:
    """Show a value as it is written. Long code folds away."""
    text = wording.shown(shown)
    if text.count("\n") > 2:
        first = text.partition("\n")[0][:60]
        return format_html(
            '<details class="long"><summary><code>{} …</code></summary><pre>{}</pre></details>', first, text
        )
    return format_html('<code class="value">{}</code>', text or '""')


@register.filter
def compared_value(shown: Any, other: Any) -> SafeString:
    """Show one side of a change. Where the two differ only in what `value` leaves out of sight, that is shown."""
    is_text = isinstance(shown, str) and other is not None
    looks_the_same = other is not None and wording.shown(shown).split() == wording.shown(other).split()
    ends_otherwise = is_text and str(other).endswith("\n") != shown.endswith("\n") and shown.count("\n") < 2
    return value(with_white_space_in_sight(shown) if looks_the_same or ends_otherwise else shown)


@register.filter
def exact(shown: Any) -> SafeString:
    """Show a value as Galaxy gets it, with its spaces and line ends in sight."""
    return format_html('<code class="value">{}</code>', wording.exactly(shown))


@register.filter
def item(mapping: Any, key: Any) -> Any:
    return mapping.get(key) if mapping else None


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.simple_tag
def explain_url(revision: Any, **fields: Any) -> str:
    given = {name: field_value for name, field_value in fields.items() if field_value}
    return reverse("explain", args=[revision.site.slug], query={"revision": revision.pk} | given)


@register.filter(expects_localtime=True)
def when(time: datetime) -> SafeString:
    """Show a moment, in the same way on every page."""
    return format_html('<time datetime="{}" title="UTC">{}</time>', date(time, "c"), date(time, "Y-m-d H:i"))
