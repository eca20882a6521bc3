from django.db import transaction

from traces.analysis import probes
from traces.analysis.matching import sample_names
from traces.analysis.mentions import Groups
from traces.documents.access import AccessRow, Group, GroupFacts, Matrix
from traces.documents.base import bad_input
from traces.models import AccessCheck, Revision, Run, Site, pack, unpack
from traces.services import audit, contents, runs
from traces.workflows import access


@transaction.atomic
def request_check(revision: Revision, tool_id: str, size_gb: float) -> AccessCheck:
    if revision.number is None:
        raise bad_input("This revision has not been loaded.")
    site = revision.site
    return AccessCheck.objects.create(
        revision=revision,
        tool_id=tool_id,
        size_gb=size_gb,
        skip_rules=site.skip_rules,
        assumptions=dict(site.assumptions.values_list("group", "facts")),
        run=runs.enqueue("access", Run.Queue.QUICK if tool_id else Run.Queue.BULK),
    )


@transaction.atomic
def assume(site: Site, group: str, facts: GroupFacts, *, by: str) -> None:
    if given := facts.model_dump(mode="json", exclude_defaults=True):
        site.assumptions.update_or_create(group=group, defaults={"facts": given})
    else:
        site.assumptions.filter(group=group).delete()
    audit.record(by, "changed", f"the facts assumed for {group}", site)


def _tools(check: AccessCheck) -> list[str]:
    return (
        [check.tool_id]
        if check.tool_id
        else [*sample_names(contents.config(check.revision), "tools"), probes.UNLISTED_TOOL]
    )


def _row(check: AccessCheck, group: Group) -> AccessRow:
    jobs = [probes.probe(name, check.size_gb) for name in _tools(check)]
    facts = GroupFacts(**check.assumptions.get(group.name, {}))
    return access.row(contents.engine(check.revision), group, facts, jobs, check.skip_rules)


def _stored(check: AccessCheck, rows: list[AccessRow]) -> runs.Step:
    matrix = Matrix(destinations=list(rows[0].cells), tools=len(_tools(check)), rows=rows)
    return runs.Step(lambda: AccessCheck.objects.filter(pk=check.pk).update(packed=pack(matrix)))


def plan(run: Run) -> runs.Step:
    check = run.accesscheck
    groups = Groups(contents.config(check.revision)).all
    return _stored(check, [_row(check, group) for group in groups]) if check.tool_id else runs.Step(parts=groups)


def try_group(run: Run) -> runs.Step:
    assert run.parent
    return runs.Step(result=_row(run.parent.accesscheck, unpack(Group, run.arguments)))


def conclude(run: Run) -> runs.Step:
    return _stored(run.accesscheck, [unpack(AccessRow, part.result) for part in run.parts.order_by("id")])
