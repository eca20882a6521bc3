"""Tags that are preferred, accepted or rejected, and that nothing else knows. TPV passes over them in silence."""

from collections.abc import Iterator

from traces.config import reading
from traces.config.editing import OFFLINE
from traces.documents.code import code_fields
from traces.documents.config import MATCHED_KINDS, Config, Definition
from traces.documents.findings import Explanation, Finding, Mistake
from traces.lint import places, spelling
from traces.lint.places import Uses
from traces.text.wording import count, did_you_mean


class TagLeadsNowhere(Mistake):
    tag: str
    category: str
    is_of_jobs: bool
    other_lines: int
    meant: str | None

    def explain(self) -> Explanation:
        nobody = "No destination has" if self.is_of_jobs else "No tool, role or user has"
        message = f"{nobody} the tag `{self.tag}`, so to {self.category} it has no effect."
        if self.other_lines:
            message += f" The same goes for {count(self.other_lines, 'other line')}."
        fix = did_you_mean(self.meant) if self.meant else "Take it out, unless a destination is to get it later."
        return Explanation(message, fix)


def check(config: Config) -> Iterator[Finding]:
    if not config.destinations:
        return
    of_jobs = places.uses(config, "tags", *MATCHED_KINDS)
    of_places = places.uses(config, "tags", "destinations", "pools")
    codes = {code.text for definition in config.definitions for code in code_fields(definition) if not code.is_template}
    in_code = {text for code in codes for text in reading.constants(code)}
    for own, others, is_of_jobs in ((of_jobs, of_places, True), (of_places, of_jobs, False)):
        for tag in sorted(own.keys() - others.keys() - in_code - {OFFLINE}):
            if not tag.startswith("tool_type_"):
                yield from _lone(tag, own[tag], others, is_of_jobs=is_of_jobs)


def _lone(tag: str, users: list[Definition], others: Uses, *, is_of_jobs: bool) -> Iterator[Finding]:
    field = f"tags.{tag}"
    categories = {user.fields[field].value for user in users}
    # A tool's `reject` also works against a role's `require`, and what is required has findings of its own.
    if "require" in categories:
        return
    if not is_of_jobs:  # a destination may well offer more than jobs ask for
        users = [user for user in users if user.fields[field].value != "accept"]
    unset = [other for other in others if not any(f"tags.{other}" in user.fields for user in users)]
    meant = spelling.surely_meant(tag, [*unset, OFFLINE])
    if meant:
        yield from (_finding(tag, [user], meant, is_of_jobs=is_of_jobs) for user in users)
    elif is_of_jobs and (choosy := [user for user in users if user.fields[field].value != "accept"]):
        finding = _finding(tag, choosy, spelling.nearest(tag, unset), is_of_jobs=True)
        yield finding.but(subject=tag, severity="warning" if finding.repair else "note")


def _finding(tag: str, users: list[Definition], meant: str | None, *, is_of_jobs: bool) -> Finding:
    *others, last = users
    at = last.at(f"tags.{tag}")
    category = last.fields[f"tags.{tag}"].value
    return Finding.of(
        TagLeadsNowhere(tag=tag, category=category, is_of_jobs=is_of_jobs, other_lines=len(others), meant=meant),
        at,
        code="tag-leads-nowhere",
        subject=f"{places.identity(last)} {tag}",
        repair=None if others else spelling.respelt(at, tag, meant),
    )
