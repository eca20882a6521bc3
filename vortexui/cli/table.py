import gc
import sys
from argparse import Namespace
from collections.abc import Iterable

from traces.config.installed import Installed
from traces.engine import parallel
from traces.engine.client import Engine
from traces.table import building, report
from traces.table import tools as tool_lists
from traces.table.documents import Table, ToolTable
from vortexui.cli import described_job, load_failures, notices, site_facts
from vortexui.cli.config_files import imported_config


def table(options: Namespace) -> int:
    imported = imported_config(options.config, options)
    with imported.engine(plain=options.plain) as engine, load_failures.at_their_places(imported):
        installed = Installed(site_facts.site_facts(options, engine))
        notices.warn_of_unknown_rules(options.skip_rule, engine.config)
        gc.freeze()  # or each collection walks the merged config again
        if options.tool:
            tools = [described_job.typed_tool(engine.config, name, options, installed).tool for name in options.tool]
        else:
            tools = tool_lists.every_tool([engine], map(tool_lists.in_any_version, installed.ids))
        with notices.progress("Exploring tools", lambda: building.count_of(tools)) as advance:
            processes = options.processes or parallel.cores()
            tables = building.tables(
                engine, tools, options.skip_rule, adds_tools=not options.tool, processes=processes, advance=advance
            )
        if options.format == "json":
            _print_json(engine, tables)
        else:
            for text in report.as_text(tables, options.all_rows, imported.places):
                print(text)
    return 0


def _print_json(engine: Engine, tables: Iterable[ToolTable]) -> None:
    """Print one tool at a time, since all of them can take a hundred megabytes."""
    sys.stdout.write(Table(tpv_version=engine.config.tpv_version, tools=[]).model_dump_json().removesuffix("]}"))
    for place, table in enumerate(tables):
        sys.stdout.write(f"{',' if place else ''}\n{table.model_dump_json()}")
    print("]}")
