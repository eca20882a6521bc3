import argparse
import platform
import tempfile
from pathlib import Path

from benchmarks import commands, month, recorder, service
from benchmarks.workload import Workload
from traces.engine.parallel import cores

BENCHMARKS = {
    "explain": commands.explain,
    "mapping": commands.mapping,
    "table": commands.table,
    "gate": commands.review_without_jobs,
    "review": commands.review,
    "scale": commands.review_at_scale,
    "loading": commands.loading,
    "recorder": recorder.overhead,
    "pages": service.pages,
    "crowd": service.crowd,
    "large-site": service.large_site,
    "month": month.month,
    "intake": month.intake,
    "import": month.beside_an_import,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints figures; see docs/benchmarks.md.")
parser.add_argument("before", type=Path, help="a config folder with a job_conf and rendered files")
parser.add_argument("after", type=Path, help="the same after a change")
parser.add_argument("jobs", type=Path, help="JSON Lines, from which longer lists of distinct jobs are made")
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
options = parser.parse_args()
print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}")
with tempfile.TemporaryDirectory() as scratch:
    workload = Workload(options.before, options.after, options.jobs, Path(scratch))
    for name in options.only:
        for line in BENCHMARKS[name](workload):
            print(f"{name}: {line}", flush=True)
