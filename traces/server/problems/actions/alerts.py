"""Tells a site's channels of its new problems. Each message has a thread, so a channel that hangs holds nothing up."""

import threading
from datetime import timedelta

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from traces.documents.base import Location, bad_input
from traces.redaction import redactor
from traces.server import audit
from traces.server.ciphers import cipher
from traces.server.configs.actions import contents, private_texts
from traces.server.models import Channel, Site, SiteProblem
from traces.server.problems.actions import problems, sightings
from traces.text.wording import count

# Apprise also has services that act on the server's own machine.
SERVICES = ("NotifyEmail", "NotifyMatrix", "NotifySlack", "NotifyJSON", "NotifyForm")
RETRY_AFTER = timedelta(minutes=5)
TEST_SECONDS = 15
MOST_IN_A_MESSAGE = 10
_CHANNEL = b"channel"


def add(site: Site, url: str, *, by: str) -> Channel:
    from apprise import Apprise  # which takes a second to import

    service = Apprise.instantiate(url.strip())
    if not service or type(service).__name__ not in SERVICES:
        raise bad_input("This is no Apprise address for mail, Matrix, Slack or a webhook.")
    host = "" if type(service).__name__ == "NotifySlack" else f" at {service.host}"  # Slack's is part of its token
    sealed = cipher(_CHANNEL).encrypt(url.strip().encode()).decode()
    channel = site.channels.create(name=f"{service.service_name}{host}"[:300], sealed_url=sealed)
    audit.record(by, "added", channel, site)
    return channel


def remove(channel: Channel, *, by: str) -> None:
    audit.record(by, "deleted", channel, channel.site)
    channel.delete()


def _deliver(channel: Channel, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat

    try:
        url = cipher(_CHANNEL).decrypt(channel.sealed_url).decode()
    except InvalidToken:  # the secret key has changed
        return False
    return bool(Apprise(url).notify(body, title, body_format=NotifyFormat.TEXT))


def send_test(channel: Channel) -> bool:
    results: list[bool] = []
    message = (f"Vortex UI: {channel.site}", "This is a test. New problems will be sent here.")
    thread = threading.Thread(target=lambda: results.append(_deliver(channel, *message)), daemon=True)
    thread.start()
    thread.join(TEST_SECONDS)
    return any(results)


def send_due() -> list[threading.Thread]:
    """Start a message to each channel that has news. Of several workers, the one that marks it as busy sends."""
    now = timezone.now()
    news = SiteProblem.objects.filter(site=OuterRef("site"), news_at__gt=OuterRef("told_until"))
    idle = Channel.objects.filter(Q(busy_until=None) | Q(busy_until__lt=now))
    threads = []
    for channel in idle.filter(Exists(news)).select_related("site"):
        if idle.filter(pk=channel.pk, told_until=channel.told_until).update(busy_until=now + RETRY_AFTER):
            threads.append(threading.Thread(target=_in_its_own_thread, args=[channel], daemon=True))
            threads[-1].start()
    return threads


def _in_its_own_thread(channel: Channel) -> None:
    try:
        tell(channel)
    finally:
        connection.close()


def tell(channel: Channel) -> None:
    site = channel.site
    news = list(site.problems.filter(news_at__gt=channel.told_until).order_by("-jobs"))
    pressing = [problem for problem in news if problem.state == problems.State.OPEN]
    row = Channel.objects.filter(pk=channel.pk)
    if pressing and not _deliver(channel, f"{site}: {count(len(pressing), 'new problem')}", _body(site, pressing)):
        row.update(failed_at=timezone.now())
    elif news:
        row.update(told_until=max(filter(None, (problem.news_at for problem in news))), busy_until=None, failed_at=None)


def _body(site: Site, pressing: list[SiteProblem]) -> str:
    lines = [_line(problem) for problem in pressing[:MOST_IN_A_MESSAGE]]
    lines = redactor.for_outsiders(lines, private_texts.of(private_texts.lasting(site.revisions.all())))
    if more := pressing[MOST_IN_A_MESSAGE:]:
        lines.append(f"And {len(more):,} more.")
    if settings.PUBLIC_URL:
        lines.append(settings.PUBLIC_URL + site.get_absolute_url())
    return "\n".join(lines)


def _line(problem: SiteProblem) -> str:
    """A finding's message is left out, since it may quote any value of the config."""
    title = "The config has a lint error" if problem.kind == SiteProblem.Kind.LINT else problem.title.replace("`", "")
    at = Location(**problem.at)
    of_users = f" of {count(problem.users, 'user')}" if problem.users else ""
    facts = [
        sightings.tools_in_words(problem),
        contents.places(problem.revision).at(at).place if problem.revision and at.file else "",
        count(problem.jobs, "job") + of_users if problem.jobs else "",
        "it had been resolved" if problem.has_returned else "",
    ]
    return "; ".join(filter(None, [title, *facts])) + "."
