"""Limits in the job_conf that hold no job back. Galaxy's jobs/handler.py looks them up by a job's final destination."""

from collections.abc import Iterator
from typing import Literal

from traces.documents.config import Config
from traces.documents.findings import Explanation, Finding, Mistake
from traces.documents.job_conf import JobConf, is_unrendered
from traces.lint import spelling
from traces.lint.sent.slurm_drmaa import OPEN
from traces.lint.sent.templates import without_code
from traces.text.wording import did_you_mean

_BY_NAME = [f"{place}_{who}_concurrent_jobs" for place in ("destination", "environment") for who in ("user", "total")]
_BY_NAME += ["concurrent_jobs"]
_OTHERS = ["registered_user_concurrent_jobs", "anonymous_user_concurrent_jobs", "walltime", "total_walltime"]
_OTHERS += ["output_size"]


class LimitNeverApplies(Mistake, code="limit-names-nothing"):
    name: str
    cause: Literal["type", "unknown", "dynamic", "tag"]
    meant: str | None = None

    def explain(self) -> Explanation:
        cause = {
            "type": f"Galaxy has no limit of the type `{self.name}`",
            "unknown": f"No destination that takes jobs has the id or tag `{self.name}`",
            "dynamic": f"Jobs only pass through `{self.name}`, and Galaxy counts them where they end up",
            "tag": f"For the tag `{self.name}`, Galaxy counts the job_conf's environments and not TPV's destinations",
        }[self.cause]
        fix = did_you_mean(self.meant) if self.meant else "Give each destination a limit by its id, or take this out."
        return Explanation(f"{cause}, so this limit holds no job back.", fix)


def check(job_conf: JobConf, config: Config) -> Iterator[Finding]:
    ids, tags = set[str](), set[str]()
    for each in config.with_others:
        for entry in each.destinations:
            values = each.values(entry)
            ids.add(without_code(values.get("destination_name_override", entry.key)))
            tags.update(values.get("handler_tags") or ())
    passed = {name for name, environment in job_conf.environments.items() if environment.kind != "static"}
    ids |= job_conf.environments.keys() - passed
    # A rule of the site's own can return any id.
    is_open = any(job_conf.environments[name].kind == "dynamic" for name in job_conf.reachable)
    told = set()
    for limit in job_conf.settings or ():
        kind, *names = limit.key.split(" ")
        if limit.part != "limit" or is_unrendered(limit.key):
            continue
        if kind not in (*_BY_NAME, *_OTHERS):
            mistake = LimitNeverApplies(name=kind, cause="type", meant=spelling.nearest(kind, _BY_NAME + _OTHERS, 0.5))
        elif kind in _OTHERS or is_open or _is_counted(name := "".join(names[-1:]), ids, job_conf):
            continue
        elif name in passed or name in tags:
            mistake = LimitNeverApplies(name=name, cause="dynamic" if name in passed else "tag")
        else:
            mistake = LimitNeverApplies(name=name, cause="unknown", meant=spelling.nearest(name, ids))
        if mistake.name not in told:
            yield mistake.finding(limit, mistake.name)
        told.add(mistake.name)


def _is_counted(name: str, ids: set[str], job_conf: JobConf) -> bool:
    """Return whether Galaxy counts jobs under this name. Of an id that a template makes, only the ends are known."""
    made = (each.split(OPEN) for each in ids if OPEN in each)
    could_be = any(name.startswith(parts[0]) and name.endswith(parts[-1]) for parts in made)
    return could_be or not ids.isdisjoint([name, *job_conf.targets.get(name, ())])
