from collections.abc import Iterable

from django.db import transaction

from traces.config.mentions import Groups
from traces.config.possible_ids import plain_job
from traces.config.tool_index import split_version
from traces.documents.job import Job
from traces.explain import tool_names
from traces.explain.access import AccessRow, Cell, ForGroup, GroupFacts, Matrix, VersionMayMatter
from traces.explain.facts import KnownFacts
from traces.explain.typed import TypedTool
from traces.lint.near_misses import NearMisses
from traces.server import audit
from traces.server.configs.actions import contents
from traces.server.explain.actions import tables
from traces.server.jobs.actions.job_names import as_they_ran, typed_tool
from traces.server.models import AccessCheck, Revision, Run, Site, pack, unpack
from traces.server.runs import runs
from traces.table.tools import is_special_kind
from traces.workflows import access


@transaction.atomic
def request_check(
    revision: Revision, tool_id: str, size_gb: float, *, as_typed: bool = False, typed: TypedTool | None = None
) -> AccessCheck:
    """`tool_id` is read as what an admin typed, unless `typed` says what it means."""
    site = revision.site
    if tool_id and not typed:
        typed = typed_tool(site, contents.config(revision), tool_id, as_typed=as_typed)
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


def jobs_for(check: AccessCheck, tool_ids: Iterable[str]) -> list[Job]:
    """Return an ordinary job of each tool. The tool is as it was typed, or else as it ran."""
    jobs = [plain_job(tool_id, check.size_gb) for tool_id in tool_ids]
    if check.typed:
        return [job.but(tool=check.typed.tool) for job in jobs]
    tools = as_they_ran(check.revision.site, [job.tool for job in jobs])
    return [job.but(tool=tool) for job, tool in zip(jobs, tools, strict=True)]


def _counted(check: AccessCheck, tool_ids: list[str]) -> Matrix:
    engine = contents.engine(check.revision)
    jobs = jobs_for(check, tool_ids)
    destinations = engine.destination_names
    rows = []
    for group in Groups(contents.config(check.revision)).all:
        job = jobs[0].but(user=group.user, **dict(GroupFacts(**check.assumptions.get(group.name, {}))))
        rows.append(AccessRow(group=group, job=job, cells={name: Cell() for name in destinations}))
    access.count_tools(engine, rows, jobs, check.skip_rules)
    return Matrix(destinations=destinations, tools=len(jobs), rows=rows)


def _add_remarks(check: AccessCheck, matrix: Matrix) -> None:
    if not check.typed:
        return
    config = contents.config(check.revision)
    tool = check.typed.tool
    matrix.remarks = tool_names.how_read(check.typed)
    if tool.version_made_up and tool_names.version_may_matter(config, tool):
        stem, _ = split_version(tool.id)
        matrix.remarks.append(VersionMayMatter(stem=stem, version=tool.effective_version).sentence)
    known = KnownFacts(config)
    for row in matrix.rows:
        matrix.remarks += [ForGroup(group=row.group.name, remark=line).sentence for line in known.unread(row.job)]
    matrix.findings = NearMisses(config).of(tool)


def _stored(check: AccessCheck, matrix: Matrix) -> runs.Step:
    for row in matrix.rows:
        row.spread_if_all_are_held()
        examples = dict.fromkeys(cell.examples.get("reach", row.job.tool.id) for cell in row.cells.values())
        jobs = jobs_for(check, examples or [row.job.tool.id])
        access.add_caps(contents.engine(check.revision), row, jobs, check.skip_rules)
    _add_remarks(check, matrix)
    return runs.Step(lambda: AccessCheck.objects.filter(pk=check.pk).update(packed=pack(matrix)))


def plan(run: Run) -> runs.Step:
    check = run.accesscheck
    if check.tool_id:
        return _stored(check, _counted(check, [check.tool_id]))
    parts = tables.parts_of([tool for tool in tables.every_tool(check.revision) if not is_special_kind(tool)])
    return runs.Step(result=parts[0], parts=parts)


def _check_of(run: Run) -> AccessCheck:
    if not (run.parent or run).result:  # an earlier release made a part for each group
        raise runs.StartOver
    return runs.owner(run, AccessCheck)


def count_part(run: Run) -> runs.Step:
    check = _check_of(run)
    return runs.Step(result=_counted(check, [tool.id for tool in unpack(tables.Part, run.arguments).tools]))


def conclude(run: Run) -> runs.Step:
    check = _check_of(run)
    matrix, *others = (unpack(Matrix, part.result) for part in run.parts.order_by("id"))
    for other in others:
        matrix.tools += other.tools
        for row, more in zip(matrix.rows, other.rows, strict=True):
            row.merge(more)
    return _stored(check, matrix)
