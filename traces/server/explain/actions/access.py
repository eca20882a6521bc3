from django.db import transaction

from traces.config.matching import sample_names
from traces.config.mentions import Groups
from traces.config.possible_ids import UNLISTED_TOOL, plain_job
from traces.config.tool_index import split_version
from traces.documents.base import bad_input
from traces.documents.groups import Group
from traces.documents.job import Job
from traces.explain import tool_names
from traces.explain.access import AccessRow, ForGroup, GroupFacts, Matrix, VersionMayMatter
from traces.explain.facts import KnownFacts
from traces.explain.typed import TypedTool
from traces.lint.near_misses import NearMisses
from traces.server import audit
from traces.server.configs.actions import contents, tools
from traces.server.models import AccessCheck, Revision, Run, Site, pack, unpack
from traces.server.runs import runs
from traces.workflows import access


@transaction.atomic
def request_check(
    revision: Revision, tool_id: str, size_gb: float, *, as_typed: bool = False, typed: TypedTool | None = None
) -> AccessCheck:
    """`tool_id` is read as what an admin typed, unless `typed` says what it means."""
    if revision.number is None:
        raise bad_input("This revision has not been loaded.")
    site = revision.site
    if tool_id and not typed:
        typed = tools.resolve(site, contents.config(revision), tool_id, as_typed=as_typed)
    return AccessCheck.objects.create(
        revision=revision,
        tool_id=typed.tool.id if typed else "",
        typed_tool=typed.model_dump(mode="json") if typed else None,
        size_gb=size_gb,
        skip_rules=site.skip_rules,
        assumptions=dict(site.assumptions.values_list("group", "facts")),
        run=runs.enqueue("access", Run.Queue.QUICK if tool_id else Run.Queue.BULK),
    )


@transaction.atomic
def assume(site: Site, group: str, facts: GroupFacts, *, by: str) -> None:
    if facts != GroupFacts():
        site.assumptions.update_or_create(group=group, defaults={"facts": facts})
    else:
        site.assumptions.filter(group=group).delete()
    audit.record(by, "changed", f"the facts assumed for {group}", site)


def _tools(check: AccessCheck) -> list[str]:
    if check.tool_id:
        return [check.tool_id]
    return [*sample_names(contents.config(check.revision), "tools"), UNLISTED_TOOL]


def job_for(check: AccessCheck, tool_id: str) -> Job:
    job = plain_job(tool_id, check.size_gb)
    return job.but(tool=check.typed.tool) if check.typed else job


def _row(check: AccessCheck, group: Group) -> AccessRow:
    jobs = [job_for(check, name) for name in _tools(check)]
    facts = GroupFacts(**check.assumptions.get(group.name, {}))
    return access.row(contents.engine(check.revision), group, facts, jobs, check.skip_rules)


def _add_remarks(check: AccessCheck, matrix: Matrix) -> None:
    config = contents.config(check.revision)
    if not check.typed:
        return
    tool = check.typed.tool
    matrix.remarks = tool_names.how_read(check.typed)
    if tool.version_made_up and tool_names.version_may_matter(config, tool):
        stem, _ = split_version(tool.id)
        matrix.remarks.append(VersionMayMatter(stem=stem, version=tool.effective_version).sentence)
    known = KnownFacts(config)
    for row in matrix.rows:
        matrix.remarks += [ForGroup(group=row.group.name, remark=line).sentence for line in known.unread(row.job)]
    matrix.findings = NearMisses(config).of(tool)


def _stored(check: AccessCheck, rows: list[AccessRow]) -> runs.Step:
    matrix = Matrix(destinations=list(rows[0].cells), tools=len(_tools(check)), rows=rows)
    _add_remarks(check, matrix)
    return runs.Step(lambda: AccessCheck.objects.filter(pk=check.pk).update(packed=pack(matrix)))


def plan(run: Run) -> runs.Step:
    check = run.accesscheck
    groups = Groups(contents.config(check.revision)).all
    if not check.tool_id:
        return runs.Step(parts=groups)
    return _stored(check, [_row(check, group) for group in groups])


def try_group(run: Run) -> runs.Step:
    assert run.parent
    return runs.Step(result=_row(run.parent.accesscheck, unpack(Group, run.arguments)))


def conclude(run: Run) -> runs.Step:
    return _stored(run.accesscheck, [unpack(AccessRow, part.result) for part in run.parts.order_by("id")])
