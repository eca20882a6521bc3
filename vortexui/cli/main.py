"""The `vortexui` command. Each command's module is imported only when it runs, which keeps start-up short."""

import atexit
import gc
import importlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from traces.engine.spawning import fork_server, sandboxed
from vortexui.cli.parser import build_parser

_HINTS = {
    "variable": " Set it with --vars or --var.",
    "url": " Use --source URL=FILE.",
    "dispatcher": " Use --dispatcher.",
    "job_conf": " Use --job-conf.",
    "tpv": " --tpv takes either.",
    "play": " Add its flags, or keep them in .vortexui.yml:",
}


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as in a bare CI container
    options = build_parser().parse_args(arguments)
    gc.set_threshold(20_000)  # documents are many and small, and hold no cycles
    atexit.register(gc.freeze)  # or Python walks them all once more as it ends
    if not sandboxed():
        print("vortexui: the sandbox is off, so config code runs unconfined.", file=sys.stderr)
    if options.uses_tpv:
        fork_server("tpv")  # it imports TPV while the command imports its own modules and reads the files
        if options.playbook or options.host or Path("ansible.cfg").exists():
            fork_server("ansible")  # likewise, where a playbook is likely to be read
    try:
        return _run(options)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130


def _run(options: Namespace) -> int:
    from traces.documents.base import InputError
    from traces.engine import cache
    from traces.engine.process import ChildLost, SandboxError

    if options.uses_tpv:
        cache.keep_on_disk()
    module, function = options.run.split(":")
    try:
        status: int = getattr(importlib.import_module(f"vortexui.cli.{module}"), function)(options)
    except InputError as error:
        for problem in error.problems:
            hint = _HINTS.get(problem.needs or "", "")
            if problem.code == "assumed-tpv":
                hint = f" Use --tpv {problem.subject}." if problem.subject else " --tpv names another."
            print(f"{problem}{hint}", file=sys.stderr)
            if problem.needs == "play":
                sys.stderr.writelines(f"  {flags}\n" for flags in problem.choices)
        return 2
    except (SandboxError, ChildLost) as error:
        print(f"vortexui: {'something ' if isinstance(error, ChildLost) else ''}{error}", file=sys.stderr)
        return 2
    sys.stdout.flush()
    return status
