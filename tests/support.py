import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

from traces.documents.job import Job, RecordedJob

EXAMPLE = Path(__file__).parent.parent / "traces/example"
SHED = "shed.example.org/repos"
CONFIG = """\
global:
  default_inherits: base
  context:
    balance: 10
tools:
  base:
    abstract: true
    cores: 1
    mem: cores * 4
    scheduling:
      reject: [offline]
  align:
    cores: 4
    env:
      DB_PASSWORD: hunter2-secret
    rules:
      - id: large
        if: input_size > 10
        mem: 100
      - id: huge
        if: input_size > 500
        fail: Too large for {user.email}.
roles:
  course:
    scheduling:
      require: [training]
destinations:
  small:
    runner: slurm
    max_accepted_mem: 32
    params:
      request: cpus={cores} mem={mem}
  large:
    runner: slurm
    min_accepted_mem: 33
    max_accepted_mem: 500
  classroom:
    runner: slurm
    scheduling:
      require: [training]
    rules:
      - if: balance <= 0
        execute: |
          from tpv.core.entities import TryNextDestinationOrWait
          raise TryNextDestinationOrWait()
"""


def job(tool="align", size=None, **fields):
    inputs = {} if size is None else {"inputs": [{"size_gb": size}]}
    return Job.model_validate({"tool": tool if isinstance(tool, dict) else {"id": tool}} | inputs | fields)


def recorded(number, size=1, email="grace.hopper@example.org", **record):
    return RecordedJob(job=job(size=size, id=str(number), user={"email": email}), **record)


def work():
    """Does what the workers would, until nothing is left. Tells whether there was anything to do."""
    from traces.server import worker
    from traces.server.models import Run

    has_worked = False
    while queues := set(Run.objects.filter(state="queued").values_list("queue", flat=True)):
        has_worked = True
        for queue in filter(queues.__contains__, Run.Queue.values):
            worker.work_through(queue)
    return has_worked


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def place(located):
    return located.file, located.line


def models_at(migration):
    from django.db.migrations.loader import MigrationLoader

    return MigrationLoader(None).project_state(("traces", migration)).apps


@contextmanager
def unwatched_tpv(**environment):
    """Gives a function from files and jobs to TPV's own answers. One process serves all calls."""
    command = [sys.executable, "-m", "tests.unwatched_tpv"]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | environment) as process:

        def ask(paths, jobs):
            request = [list(map(str, paths)), [job.model_dump_json() for job in jobs]]
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
