"""Places and commits in pages. With a `revision` in the context, a place links to its file."""

from typing import Any
from urllib.parse import quote, urlsplit

from django.template.context import Context
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from traces.documents.base import Location
from traces.documents.places import Edited, Places
from traces.server.configs.actions import blame, contents
from traces.server.models import Revision, StoredReview
from traces.text import marks

LONGEST_FOLDER = 16
_address_of = contents.kept_on_the_row(Revision.get_absolute_url)


def address(context: Context) -> str | None:
    revision = context.get("revision")
    return _address_of(revision) if revision and revision.number else None


def places_in(context: Context) -> Places:
    """A shared page has no revision, and is given its `places`."""
    if revision := context.get("revision"):
        return contents.places(revision)
    return context.get("places") or Places()


def place(context: Context, location: Location | None) -> str:
    if not (location and location.file):
        return ""
    edited = places_in(context).at(location)
    label = _label(edited)
    if prefix := address(context):
        own = f"{prefix}files/{quote(location.file)}#L{location.line or 1}"
        return format_html('<a class="place" href="{}">{}</a>{}', own, label, forge_link(edited.url, edited.place))
    return format_html('<span class="place">{}</span>{}', label, forge_link(edited.url, edited.place))


def _label(edited: Edited) -> str:
    """A long path would crowd out the sentence, so its folders show on hovering, and come along when it is copied."""
    folder, _, name = edited.place.rpartition("/")
    top, _, between = folder.partition("/")
    if len(folder) <= LONGEST_FOLDER or not between:
        return edited.place
    hidden = format_html('<span class="folder" title="{}"><span>{}</span></span>', edited.path, between)
    return format_html("{}/{}/{}", top, hidden, name)


def forge_link(url: str | None, subject: str) -> str:
    if not url:
        return ""
    said = f"Open {subject} on {urlsplit(url).netloc}"
    return format_html('<a class="forge" href="{}" rel="noreferrer" title="{}" aria-label="{}">↗</a>', url, said, said)


def last_change(context: Context, setting: Any) -> SafeString | str:
    """Return the commit that last changed this value, where the site has commits."""
    revision = context.get("revision")
    if not (revision and setting and setting.file):
        return ""
    on_line = blame.of(revision).get((setting.file, setting.line), [])
    alike = [blamed for value, blamed in on_line if len(on_line) == 1 or value == setting.value]
    if not alike:
        return ""
    blamed = max(alike, key=lambda blamed: blamed.commit.number)
    commit = blamed.commit
    day = f"{commit.time:%Y-%m-%d}"
    if blamed.is_oldest_known:
        said = f"Not changed since {commit}, the oldest commit that has been read"
        return format_html('<span class="blame" title="{}">{} or earlier</span>', said, day)
    said = f"Last changed by {commit.author}: {commit.message}"
    if blamed.passed_over:
        said += " (or by a commit just before it, which does not load)"
    link = reverse("revision", args=[commit.revision_id])
    return format_html('<a class="blame" href="{}" title="{}"><code>{}</code> {}</a>', link, said, commit, day)


def marked_up(context: Context, sentence: str) -> SafeString:
    """Backticks become code, and places links. All else stays text."""
    return mark_safe("".join(_marked_up_span(context, span) for span in marks.spans(sentence, places=True)))


def _marked_up_span(context: Context, span: marks.Span) -> str:
    if span.code is not None:
        return format_html("<code>{}</code>", span.code)
    return place(context, span.place) if span.place else escape(span.text)


def say_plainly(sentence: str) -> SafeString:
    return marked_up(Context(), sentence)


def verdict(review: StoredReview) -> SafeString:
    """Return the verdict without links, since it may stand in one. Its places are those that the admin edits."""
    parts = (
        escape(contents.places(review.after).at(span.place).place) if span.place else _marked_up_span(Context(), span)
        for span in marks.spans(review.verdict, places=True)
    )
    return mark_safe("".join(parts))
