"""Asks for routing tables, and works them out."""

import hashlib
import json
from collections.abc import Sequence

from django.db import transaction

from traces.documents.answers import RARE_SUBJECTS
from traces.documents.base import Document, bad_input
from traces.documents.job import Tool
from traces.engine import parallel
from traces.lint import site_findings
from traces.server.configs.actions import contents, site_tools
from traces.server.jobs.actions.job_names import as_they_ran
from traces.server.models import Revision, Run, StoredTable, StoredToolTable, pack, unpack
from traces.server.runs import runs
from traces.table import askers, building, containers
from traces.table import tools as tool_lists

_TOOLS_IN_A_PART = 100
_WHOLE_SITE_PRIORITY = -1  # it can take minutes, which a review or a workshop's check should not wait for
# Options for `building.tables`.
WITH_CONTAINERS = {"params": containers.PARAMS}
OF_ORDINARY_JOBS = {"fixed": list(RARE_SUBJECTS)}


class Part(Document):
    first: int  # the position of its first tool
    tools: list[Tool]


class _Done(Document):
    tested_ids: set[str]  # texts with which code compares a tool's id


@transaction.atomic
def request_table(
    revision: Revision,
    tools: Sequence[Tool],
    skip_rules: Sequence[str] | None = None,
    options: dict[str, list[str]] | None = None,
) -> StoredTable:
    """Without `tools`, every tool gets one. Equal questions have equal answers, so each is worked out once."""
    if not revision.decider.has_adapter:
        raise bad_input(f"TPV {revision.decider.label} cannot be looked into, so it has no routing table.")
    asked = [tool.model_dump(mode="json", exclude_defaults=True) for tool in tools]
    skipped = list(revision.site.skip_rules if skip_rules is None else skip_rules)
    basis = [asked, skipped, options, site_findings.checks_digest([] if tools else site_tools.ids(revision.site))]
    key = hashlib.sha256(json.dumps(basis).encode()).hexdigest()
    if known := revision.tables.filter(key=key).exclude(run__in=runs.failed_long_ago()).first():
        return known
    queue = Run.Queue.QUICK if len(tools) == 1 else Run.Queue.BULK
    run = runs.enqueue("table", queue, priority=0 if tools else _WHOLE_SITE_PRIORITY)
    return StoredTable.objects.create(
        revision=revision, tools=asked, skip_rules=skipped, options=options or {}, key=key, run=run
    )


def every_tool(revision: Revision) -> list[Tool]:
    known = map(tool_lists.in_any_version, site_tools.ids(revision.site))
    return as_they_ran(revision.site, tool_lists.every_tool([contents.engine(revision)], known))


def parts_of(tools: Sequence[Tool]) -> list[Part]:
    chunks = enumerate(parallel.chunks(tools, _TOOLS_IN_A_PART))
    return [Part(first=number * _TOOLS_IN_A_PART, tools=chunk) for number, chunk in chunks]


def _worked_out(table: StoredTable, part: Part) -> runs.Step:
    tested_ids: set[str] = set()
    found = building.tables(
        contents.engine(table.revision), part.tools, table.skip_rules, tested_ids=tested_ids, **table.options
    )
    rows = [
        StoredToolTable(
            table=table,
            position=position,
            tool_id=made.id,
            name=made.name,
            complete=made.complete,
            sole_takers=askers.sole_takers(made),
            packed=pack(made),
        )
        for position, made in enumerate(found, part.first)
    ]

    def store() -> None:
        if StoredTable.objects.filter(pk=table.pk).exists():
            StoredToolTable.objects.bulk_create(rows, batch_size=100)

    return runs.Step(store, result=_Done(tested_ids=tested_ids))


def plan(run: Run) -> runs.Step:
    table = runs.owner(run, StoredTable)
    whole = Part(first=0, tools=table.tools or every_tool(table.revision))
    return _worked_out(table, whole) if len(table.tools) == 1 else runs.Step(result=whole, parts=parts_of(whole.tools))


def work_out(run: Run) -> runs.Step:
    return _worked_out(runs.owner(run, StoredTable), unpack(Part, run.arguments))


def conclude(run: Run) -> runs.Step:
    """The tables of all tools include those that only code names."""
    table = runs.owner(run, StoredTable)
    if table.tools:
        return runs.Step()
    tools = unpack(Part, run.result).tools
    tested_ids = {text for part in run.parts.all() for text in unpack(_Done, part.result).tested_ids}
    named = tool_lists.named_in_code(tested_ids, tools, contents.engine(table.revision).config.with_others)
    return _worked_out(table, Part(first=len(tools), tools=named))
