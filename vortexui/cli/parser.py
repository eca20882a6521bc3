from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from pathlib import Path
from typing import Any

from traces.documents.sizes import gigabytes


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _percent(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / 100
    except ValueError:
        share = 0
    if not 0.001 <= share <= 0.5:
        raise ArgumentTypeError("must be a percentage from 0.1 to 50")
    return share


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise ArgumentTypeError("must be a day, such as 2026-01-31") from error


def _size(text: str) -> float:
    try:
        return gigabytes(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def _pair(text: str) -> tuple[str, str]:
    if "=" not in text:
        raise ArgumentTypeError("needs an equals sign")
    name, _, value = text.rpartition("=") if "://" in text.partition("=")[0] else text.partition("=")
    return name, value


def _repeatable(parser: ArgumentParser, flag: str, metavar: str | None, help: str, **more: Any) -> None:
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help, **more)


def _import_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _repeatable(parser, "--vars", "FILE", "Ansible variables; later wins", type=Path)
    _repeatable(parser, "--var", "NAME=VALUE", "one variable", type=_pair)
    _repeatable(parser, "--source", "URL=FILE", "use this file for that URL", type=_pair)
    add("--dispatcher", metavar="ID", help="give every job to this TPV environment of the job_conf")
    add("--job-conf", type=Path, metavar="FILE", help="take the files and their order from this job_conf")
    add("--tpv", metavar="VERSION", help="the TPV that decides, or its wheel; by default the repository's pin")
    add("--playbook", metavar="FILE", help="in a repository: the playbook, or the Helm values, that deploy the config")
    add("--host", metavar="NAME", help="the inventory's name for the server, where the playbook has several")
    add("--inventory", metavar="PATH", help="where the playbook has several, or keeps it under another name")


def _config(parser: ArgumentParser) -> None:
    forms = "TPV files in load order, a job_conf, or a folder, archive or repository"
    parser.add_argument("config", nargs="*", metavar="CONFIG", help=forms)
    parser.add_argument("--rev", metavar="REF", help="read CONFIG, a git repository, at this commit")
    _import_options(parser)


def _engine_options(parser: ArgumentParser, *, parallel: bool = False) -> None:
    add = parser.add_argument
    skipping = (
        "treat this rule (or the one at FILE:LINE) as not matched; "
        "the FILE:LINE of a rank field skips that rank code, and 'rank' skips all"
    )
    _repeatable(parser, "--skip-rule", "ID", skipping)
    add("--plain", action="store_true", help="run TPV with none of the speed-ups")
    if parallel:
        add("--processes", type=_positive, metavar="N", help="engine processes; one a core by default")


def _tool_options(parser: ArgumentParser) -> None:
    parser.add_argument("--as-typed", action="store_true", help="take --tool as the whole id, just as typed")
    parser.add_argument("--tool-version", metavar="VERSION", help="by default the end of the id, or else made up")
    parser.add_argument("--tool-type", metavar="TYPE", help="such as interactive; by default taken from the id")


def _job_options(parser: ArgumentParser) -> None:
    _tool_options(parser)
    parser.add_argument("--attempt", type=_positive, metavar="N", help="2 for a job that was resubmitted once")
    parser.add_argument("--user", metavar="EMAIL")
    parser.add_argument("--roles", nargs="+", metavar="ROLE")
    parser.add_argument("--history-tags", nargs="+", metavar="TAG")
    parser.add_argument("--input-size", type=_size, metavar="GB", help="such as 6, or 500MB")
    parser.add_argument("--job-state", metavar="STATE")
    parser.add_argument("--seed", type=int)
    facts = (
        "assume a context value, queued.DESTINATION, running.DESTINATION, queue.tool_jobs, "
        "queue.user_tool_jobs, rule.ID (yes or no), or pool.POOL.cores (mem, gpus, oversize_jobs)"
    )
    _repeatable(parser, "--fact", "NAME=VALUE", facts, type=_pair)


def _table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--columns", default="", metavar="A,B,...", help="the table's columns in order, or a gxadmin query's name")
    add("--header", action="store_true", help="with --columns: skip the first row")
    add("--date-order", choices=["day-first", "month-first"], help="for dates such as 01/02/2026")
    add("--size-unit", choices=["bytes", "KB", "MB", "GB"], help="for a column such as input_size, which names none")
    add("--as-typed", action="store_true", help="take each tool in the table as a whole id, and never as a short name")


def _site_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    lists = "installed tools: an Ephemeris list or lock file, the JSON of /api/tools, or a folder; may repeat"
    _repeatable(parser, "--tools", "FILE", lists, type=Path)
    _repeatable(parser, "--foreign", "FILE", "a config file that the site does not own")
    _repeatable(parser, "--own", "FILE", "a config file that is the site's after all")
    add("--show-foreign", action="store_true", help="also show findings that are folded away")


def _format(parser: ArgumentParser, *forms: str) -> None:
    parser.add_argument("--format", "--output-format", choices=forms, default=forms[0])


def build_parser() -> ArgumentParser:
    root = ArgumentParser(prog="vortexui", description="See why a Galaxy job lands where it does under TPV.")
    root.set_defaults(rev=None, commit="", summary=None)  # shared code reads these, and only some commands have them
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str, uses_tpv: bool = False, **more: Any) -> ArgumentParser:
        parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary, **more)
        parser.set_defaults(run=run, uses_tpv=uses_tpv)
        return parser

    parser = command("explain", "explain:explain", "Explain where one job goes.", uses_tpv=True, aliases=["dry-run"])
    _config(parser)
    _engine_options(parser)
    _format(parser, "text", "json", "yaml", "markdown")
    _site_options(parser)
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("--tool", metavar="ID", help="a tool's id, with or without its version, or its short name")
    subject.add_argument("--job", type=Path, metavar="FILE", help="a job description in JSON")
    subject.add_argument("--pasted", type=Path, metavar="FILE", help="TPV's own trace; with CONFIG, its job is rerun")
    _job_options(parser)
    parser.add_argument("--explain", action="store_true", help="accepted as by tpv dry-run; always on")

    parser = command("table", "table:table", "List every answer that a tool can get, and when.", uses_tpv=True)
    _config(parser)
    _engine_options(parser, parallel=True)
    _format(parser, "text", "json")
    _site_options(parser)
    _repeatable(parser, "--tool", "ID", "may repeat; all tools by default")
    _tool_options(parser)
    parser.add_argument("--all-rows", action="store_true", help="also print those of rare cases and named accounts")

    parser = command("replay", "replay:replay", "Map a list of jobs, or replay the recorder's records.", uses_tpv=True)
    _config(parser)
    _engine_options(parser, parallel=True)
    _format(parser, "jsonl", "traces", "metrics", "metrics-json", "metrics-csv")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--jobs", type=Path, metavar="FILE")
    subject.add_argument("--records", type=Path, metavar="FOLDER", help="the recorder's, which hold their config")
    _table_options(parser)

    parser = command("dump", "dump:dump", "Print the merged config.", uses_tpv=True)
    _config(parser)
    _format(parser, "text", "yaml", "json")

    parser = command("lint", "lint:lint", "Find mistakes in a config.", uses_tpv=True)
    _config(parser)
    _format(parser, "text", "json", "github", "patch")
    _site_options(parser)
    parser.add_argument("--ignore", default="", metavar="CODE,...", help="leave these findings out")
    parser.add_argument("--jobs", type=Path, metavar="FILE", help="recorded jobs, whose tools count as installed")
    _table_options(parser)
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--baseline", type=Path, metavar="FILE", help="pass over the findings that this file lists")
    task.add_argument("--write-baseline", type=Path, metavar="FILE", help="list today's findings in this file")
    task.add_argument("--without-entry", action="store_true", help="only list the installed tools that no key names")
    task.add_argument("--clean-up", action="store_true", help="only list what can be deleted, proven on the tables")

    parser = command("diff", "diff:diff", "Review a config change.", uses_tpv=True)
    parser.add_argument("before", metavar="BEFORE", help="a path; or alone, A..B, A...B, or A against the work tree")
    parser.add_argument("after", nargs="?", metavar="AFTER")
    parser.add_argument("--repo", type=Path, metavar="PATH", help="for git refs; the current folder by default")
    parser.add_argument("--tpv-before", metavar="VERSION", help="for that side alone")
    parser.add_argument("--tpv-after", metavar="VERSION", help="with one path, this reviews an upgrade")
    for side, use in (("before", "for that side alone"), ("after", "with one path, this reviews that file on a site")):
        _repeatable(parser, f"--source-{side}", "URL=FILE", use, type=_pair)
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also write the review here, as Markdown")
    _import_options(parser)
    _engine_options(parser, parallel=True)
    _format(parser, "text", "markdown", "json", "github")
    _site_options(parser)
    parser.add_argument("--jobs", type=Path, metavar="FILE", help="without it, the routing tables are compared")
    parser.add_argument("--probes", action="store_true", help="compare the routing tables as well as the --jobs")
    failing = "exit 1 if a job is so, a new finding is an error, or a table that the change reaches is not complete"
    verdicts = ["broken", "error", "too-small", "changed", "undecided", "untried"]
    _repeatable(parser, "--fail-on", None, failing, choices=verdicts)
    _table_options(parser)

    parser = command("log", "log:log", "List the commits that changed one job's answer.", uses_tpv=True)
    parser.add_argument("repo", nargs="?", default=".", metavar="REPO")
    parser.add_argument("--rev", metavar="REF", help="go back from this commit, and not from HEAD")
    parser.add_argument("--since", type=_day, metavar="DATE", help="go back only as far as this day")
    parser.add_argument("--max-count", "-n", type=_positive, metavar="N", help="stop after so many changes")
    _import_options(parser)
    _engine_options(parser, parallel=True)
    _format(parser, "text", "jsonl")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--tool", metavar="ID", help="a tool's id, with or without its version, or its short name")
    subject.add_argument("--job", type=Path, metavar="FILE", help="a job description in JSON")
    _job_options(parser)

    parser = command("sizing", "sizing:sizing", "Set what tools ask for beside what they use.", uses_tpv=True)
    _config(parser)
    _engine_options(parser, parallel=True)
    _format(parser, "text", "json", "patch")
    _site_options(parser)
    parser.add_argument("--jobs", type=Path, metavar="FILE", required=True, help="jobs with their usage")
    _repeatable(parser, "--tool", "ID", "only this one; may repeat")
    parser.add_argument(
        "--may-fail", type=_percent, metavar="PERCENT", help="of first tries; by default 5, or fewer without reruns"
    )
    _table_options(parser)

    parser = command("push", "push:push", "Upload a revision to a server and print its review's link.")
    _config(parser)
    parser.add_argument("--server", metavar="URL", help="by default $VORTEXUI_URL; the token is $VORTEXUI_TOKEN")
    parser.add_argument("--site", required=True)
    parser.add_argument("--commit", default="", metavar="ID")
    parser.add_argument("--message", default="")
    parser.add_argument("--deploy", action="store_true", help="mark the revision as deployed")

    parser = command("tpv", "tpv_versions:tpv", "List TPV's versions, or get some ahead of time.")
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="or the path of a wheel")

    parser = command("serve", "serve:serve", "Run the web server and the workers.")
    parser.add_argument("--port", type=_positive, default=8000)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--workers", type=_positive, metavar="N", help="for reviews; one a core by default")
    parser.add_argument("--no-workers", action="store_true", help="when they run elsewhere")

    parser = command("worker", "serve:worker", "Run one worker.")
    parser.add_argument("queue", choices=["quick", "bulk"], help="quick: traces and uploads; bulk: reviews and replays")

    parser = command("token", "admin:token", "Print a new API token for the first admin.")
    holder = parser.add_mutually_exclusive_group()
    holder.add_argument("--user", metavar="NAME", help="for this account instead")
    holder.add_argument("--recorder", metavar="SITE", help="a token that can only add records to this site, new or not")

    summary = "Store jobs that ran, from Galaxy's database, a table or the recorder."
    parser = command("import-jobs", "job_imports:import_jobs", summary)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table, or the recorder's folder or file")
    parser.add_argument("--site")
    parser.add_argument("--database", metavar="URL", help="by default $GALAXY_DATABASE_URL")
    parser.add_argument("--since", type=_day, metavar="DATE")
    parser.add_argument("--until", type=_day, metavar="DATE", help="the first day left out")
    parser.add_argument("--job-id", nargs="+", type=_positive, default=[], metavar="ID")
    parser.add_argument("--preview", action="store_true", help="show how the file is read, and store nothing")
    parser.add_argument("--replace", type=_positive, metavar="IMPORT", help="undo that import once this one is stored")
    parser.add_argument("--overwrite", action="store_true", help="correct stored jobs that have the same ids")
    parser.add_argument("--undo", type=_positive, metavar="IMPORT", help="take that import back")
    parser.add_argument("--list", action="store_true", help="list the site's imports with their numbers")
    parser.add_argument("--print-query", action="store_true", help="print the query as a file for psql")
    _table_options(parser)

    parser = command("cleanup", "admin:cleanup", "Delete what is older than each site keeps.")
    parser.add_argument("--dry-run", action="store_true", help="only list what would go")

    parser = command("erase-user", "admin:erase_user", "Delete one Galaxy user's jobs and traces.")
    parser.add_argument("user", metavar="EMAIL_OR_NAME")
    parser.add_argument("--site", required=True)
    parser.add_argument("--dry-run", action="store_true", help="only say who is meant, and what would go")
    parser.add_argument("--yes", action="store_true", help="do not ask at a terminal")

    parser = command("backup", "admin:backup", "Copy the SQLite database while the server runs.")
    parser.add_argument("file", type=Path, metavar="FILE")

    parser = command("manage", "admin:manage", "Run a Django management command.", prefix_chars="+")
    parser.add_argument("arguments", nargs="*")
    return root
