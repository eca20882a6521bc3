"""Asks for routing tables, and works them out."""

import hashlib
import json
from collections.abc import Sequence

from django.db import transaction

from traces.documents.base import bad_input
from traces.documents.job import Tool
from traces.lint import site_findings
from traces.server.configs.actions import contents, site_tools
from traces.server.models import Revision, Run, StoredTable, StoredToolTable, pack
from traces.server.runs import runs
from traces.table import building
from traces.table import tools as tool_lists

_PROCESSES = 2  # for many tools. Other workers need cores too.


@transaction.atomic
def request_table(revision: Revision, tools: Sequence[Tool], skip_rules: Sequence[str] | None = None) -> StoredTable:
    """Without `tools`, every tool gets one. Equal questions have equal answers, so each is worked out once."""
    if revision.number is None:
        raise bad_input("This revision has not been loaded.")
    if not revision.decider.has_adapter:
        raise bad_input(f"TPV {revision.decider.label} cannot be looked into, so it has no routing table.")
    asked = [tool.model_dump(mode="json", exclude_defaults=True) for tool in tools]
    skipped = list(revision.site.skip_rules if skip_rules is None else skip_rules)
    basis = [asked, skipped, site_findings.checks_digest([] if tools else site_tools.ids(revision.site))]
    key = hashlib.sha256(json.dumps(basis).encode()).hexdigest()
    if known := revision.tables.filter(key=key).exclude(run__state=Run.Status.FAILED).first():
        return known
    run = runs.enqueue("table", Run.Queue.QUICK if len(tools) == 1 else Run.Queue.BULK)
    return StoredTable.objects.create(revision=revision, tools=asked, skip_rules=skipped, key=key, run=run)


def work_out(run: Run) -> runs.Step:
    if not (table := StoredTable.objects.filter(run=run).first()):
        return runs.Step()
    engine = contents.engine(table.revision)
    tools = list(map(Tool.model_validate, table.tools))
    if not tools:
        tools = tool_lists.every_tool([engine], map(tool_lists.in_any_version, site_tools.ids(table.revision.site)))
    found = building.tables(engine, tools, table.skip_rules, adds_tools=not table.tools, processes=_PROCESSES)
    rows = [
        StoredToolTable(
            table=table, position=position, tool_id=made.id, name=made.name, complete=made.complete, packed=pack(made)
        )
        for position, made in enumerate(found)
    ]

    def store() -> None:
        if StoredTable.objects.filter(pk=table.pk).exists():
            StoredToolTable.objects.bulk_create(rows, batch_size=100)

    return runs.Step(store)
