"""A destination's params, as its runner reads them."""

import json
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from traces.documents.decision import Decision
from traces.documents.job_conf import JobConf
from traces.lint import spelling
from traces.lint.sent import slurm_drmaa
from traces.lint.sent.flaws import ValueUnusable, flaw
from traces.text.wording import count, size

_SPECIFICATIONS = ("nativeSpecification", "native_specification", "submit_native_specification")
_OF_CONDOR = ("request_cpus", "request_memory", "request_gpus", "request_disk", "requirements", "rank")
# What HTCondor calls a request, and what Kubernetes calls the same.
_IN_KUBERNETES = {"request_cpus": "requests_cpu", "request_memory": "requests_memory"}
_IN_CONDOR = {theirs: ours for ours, theirs in _IN_KUBERNETES.items()}
# The params that give an amount of memory, and the GB that a bare number stands for.
_MEMORY = dict.fromkeys(("request_memory", "submit_request_memory", "job_--mem"), 2**-10)
_MEMORY |= dict.fromkeys(("docker_memory", "requests_memory", "limits_memory"), 2**-30)
_AMOUNT = re.compile(r"(?i)\s*(\d+\.?\d*)\s*(?:([kmgt])i?b?)?\s*")
_MODES = ("ro", "rw", "default_ro", "z", "Z")
# A request that is this many times too small or too large is in another unit. Sites do scale memory, but by less.
_OTHER_UNIT = 200
_SHORTEST_CUT = 11  # letters of a name that is cut short, such as `native_spec`


def runner_kind(job_conf: JobConf | None, runner: str | None) -> str | None:
    """Return the module of Galaxy's that the runner is loaded from, such as `slurm`, if the job_conf tells."""
    loads = (known.load or "" for known in (job_conf.runners if job_conf else ()) if known.id == runner)
    found = re.match(r"galaxy\.jobs\.runners\.(\w+)", next(loads, ""))
    return found[1].replace("htcondor", "condor") if found else None


def read_as(name: str, kind: str | None) -> str | None:
    """Return the name under which such a runner reads a param of the scheduler's, or None if it reads no such one."""
    bare = name.removeprefix("submit_")
    if namesake := {"kubernetes": _IN_KUBERNETES, "condor": _IN_CONDOR}.get(kind or "", {}).get(bare):
        return namesake
    if kind is None or bare not in (*_SPECIFICATIONS, *_OF_CONDOR):
        return name
    if kind == "pulsar":
        return "submit_" + bare.replace("nativeSpecification", "native_specification")
    readers = ("slurm", "drmaa", "univa") if bare in _SPECIFICATIONS else ("condor",)
    return bare if kind in readers else None


def _for_sbatch(name: str) -> str | None:
    """Return the name with dashes, without which the CLI runner's Slurm plugin drops most options."""
    option = name.removeprefix("job_").replace("_", "-").replace("memory", "mem")
    is_dropped = name.startswith("job_") and option in slurm_drmaa.OPTIONS and option not in ("time", "partition")
    return f"job_--{option}" if is_dropped else None


def is_checked(name: str) -> bool:
    is_of_containers = re.fullmatch(r"(docker|singularity)_(volumes|run_extra_arguments)", name)
    return bool(is_of_containers) or name.removeprefix("submit_") in (*_SPECIFICATIONS, *_OF_CONDOR, *_MEMORY)


def unread(params: Mapping[str, Any], kind: str | None, destination: str) -> Iterator[ValueUnusable]:
    """Find params that the runner reads under another name. A parent may set both, for heirs with different runners."""
    read = {name for name in params if read_as(name, kind) == name}
    for name in params:
        meant = _for_sbatch(name) if kind == "cli" and params.get("job_plugin") == "Slurm" else read_as(name, kind)
        has_it = meant in params or (meant in _SPECIFICATIONS and read.intersection(_SPECIFICATIONS))
        if meant not in (None, name) and not has_it and not meant_by(name):
            yield flaw(f"params.{name}", "unread", name, f"`{destination}`", meant or "")
    if kind and read.issuperset(_SPECIFICATIONS[:2]):
        yield flaw("params.native_specification", "unread", _SPECIFICATIONS[1], f"`{destination}`", _SPECIFICATIONS[0])


@cache
def known_names() -> frozenset[str]:
    return frozenset(json.loads(Path(__file__).with_name("params.json").read_text()))


@cache
def meant_by(name: str) -> str | None:
    """Return the param of Galaxy's that this misspells or cuts short. HTCondor ignores case and takes `RequestCpus`."""
    usual = re.sub("request_?", "request_", name.lower()) if "request" in name.lower() else name
    if {name, usual} & known_names():
        return None
    is_long = "_" in name and len(name) >= _SHORTEST_CUT
    longer = (known for known in sorted(known_names()) if is_long and known.startswith(name.removesuffix("s")))
    return spelling.surely_meant(name, known_names()) or next(longer, None)


def flaws(params: Mapping[str, Any], kind: str | None, job: Decision | None = None) -> Iterator[ValueUnusable]:
    """Check the values of params. `job` has the resources that they were made from."""
    for name, value in params.items():
        if not (is_checked(name) and read_as(name, kind) == name and isinstance(value, str | int | float)):
            continue
        field, text = f"params.{name}", str(value)
        if name in _SPECIFICATIONS and (kind == "slurm" or re.search(r"(^|\s)--[a-z]", text)):
            yield from _of_slurm(field, text, job)
        elif name.endswith("_volumes"):
            yield from (flaw(field, "volume", volume.strip()) for volume in text.split(",") if _is_no_volume(volume))
        elif name.endswith("_arguments"):
            yield from [flaw(field, "line_break")] if re.search(r"(?<!\\)\n", text) else in_shell(field, text)
        elif name in ("requests_memory", "limits_memory") and re.search(r"(?i)b\s*$", text):  # as in `8GB`
            yield flaw(field, "quantity", text)
        elif name in _MEMORY and (amount := _AMOUNT.fullmatch(text)):
            unit = 1024 ** ("kmgt".index(amount[2].lower()) - 2) if amount[2] else _MEMORY[name]
            yield from _of_memory(field, float(amount[1]) * unit, job)
        elif re.search("request|memory", name) and re.fullmatch(
            r"None\w*|[\d.]+ ?(?![KMGTkmgt]i?[Bb]?$)[a-zA-Z]+", text
        ):
            yield flaw(field, "quantity", text)
        elif name.removeprefix("submit_") in _OF_CONDOR:
            outside = re.sub(r'"(\\.|[^"\\])*"', "", text)
            if '"' in outside or outside.count("(") != outside.count(")"):
                yield flaw(field, "unbalanced", detail="quote" if '"' in outside else "bracket")


def in_shell(field: str, text: str) -> Iterator[ValueUnusable]:
    try:
        shlex.split(text, comments=True)
    except ValueError:
        if not re.search(r"<<|\$\(", text):  # these have quotes of their own
            yield flaw(field, "unbalanced", detail="quote")


def _is_no_volume(volume: str) -> bool:
    _, *rest = re.sub(r"\$\{[^}]*\}", "", volume).strip().split(":")
    if slurm_drmaa.OPEN in volume or len(rest) < 2:
        return False
    return len(rest) > 2 or rest[0].startswith(_MODES) or rest[1] not in _MODES


def _of_slurm(field: str, text: str, job: Decision | None) -> Iterator[ValueUnusable]:
    options: dict[str, str] = {}
    float_cores = str(job.cores) if job and isinstance(job.cores, float) else None  # which has a finding of its own
    yield from (found for found in slurm_drmaa.read(field, text, options) if found.value != float_cores)
    numbers = {name: int(value) for name, value in options.items() if re.fullmatch(r"\d{1,30}", value.strip())}
    if slurm_drmaa.OPEN in text:
        return
    if "mem" in numbers:
        yield from _of_memory(field, numbers["mem"] / 1024, job)
    elif "mem-per-cpu" in numbers:
        cores = numbers.get("ntasks", numbers.get("ntasks-per-node", 1)) * numbers.get("cpus-per-task", 1)
        yield from _of_memory(field, numbers["mem-per-cpu"] * cores / 1024, job)


def _of_memory(field: str, asked_gb: float, job: Decision | None) -> Iterator[ValueUnusable]:
    """Compare the memory that is asked for with the job's. To Slurm, no memory means all of a node's."""
    if not (job and asked_gb and (mem := job.amount("mem"))):
        return
    cores = job.amount("cores")
    has = f"{size(mem)} for {count(cores, 'core')}"
    if not 1 / _OTHER_UNIT < asked_gb / mem < _OTHER_UNIT:
        yield flaw(field, "unit", size(asked_gb), has)
    elif cores > 1 and any(math.isclose(asked_gb / mem, slip, rel_tol=0.03) for slip in (cores, 1 / cores)):
        yield flaw(field, "per_core", size(asked_gb), has)
