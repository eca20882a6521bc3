"""Keeps the names that releases offered importable after they have moved. No code of ours uses them."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Where it was, and where it is: a whole module, or `module:name`. A name's row beats that of its module.
MOVED = {
    "traces.analysis.access_wording": "traces.wording.access_wording",
    "traces.analysis.agreement": "traces.analysis.jobs.agreement",
    "traces.analysis.agreement:likely_causes": "traces.wording.likely_causes:likely_causes",
    "traces.analysis.config_diff": "traces.analysis.review.config_diff",
    "traces.analysis.dumps": "traces.analysis.config.dumps",
    "traces.analysis.editing": "traces.analysis.config.editing",
    "traces.analysis.editing:with_line_ends_of": "traces.analysis.config.repairs:with_line_ends_of",
    "traces.analysis.effects:unmet": "traces.analysis.review.pins:unmet",
    "traces.analysis.effects": "traces.analysis.review.effects",
    "traces.analysis.inspecting": "traces.analysis.config.inspecting",
    "traces.analysis.matching": "traces.analysis.config.matching",
    "traces.analysis.mentions": "traces.analysis.config.mentions",
    "traces.analysis.metrics": "traces.analysis.jobs.metrics",
    "traces.analysis.metrics_export": "traces.wording.metrics_export",
    "traces.analysis.probes": "traces.analysis.review.probes",
    "traces.analysis.reading": "traces.analysis.config.reading",
    "traces.analysis.redaction": "traces.hiding.redactor",
    "traces.analysis.redaction:people_named": "traces.analysis.config.named_people:people_named",
    "traces.analysis.reports": "traces.wording.reports",
    "traces.analysis.review_wording": "traces.wording.review_wording",
    "traces.analysis.review_wording:first_difference": "traces.web.trace_steps:first_difference",
    "traces.analysis.review_wording:mostly_undecided": "traces.analysis.review.verdicts:mostly_undecided",
    "traces.analysis.review_wording:tone": "traces.analysis.review.verdicts:tone",
    "traces.analysis.review_wording:verdict": "traces.analysis.review.verdicts:verdict",
    "traces.analysis.review_wording:why": "traces.analysis.review.why:why",
    "traces.analysis.review_wording:worth_skipping": "traces.analysis.review.verdicts:worth_skipping",
    "traces.analysis.secrets": "traces.hiding.secrets",
    "traces.analysis.suggestions": "traces.analysis.jobs.suggestions",
    "traces.analysis.trace_wording": "traces.wording.trace_wording",
    "traces.analysis.trace_wording:gap": "traces.wording.assumption_wording:gap",
    "traces.analysis.trace_wording:nearest_miss": "traces.analysis.jobs.misses:nearest_miss",
    "traces.analysis.trace_wording:reason": "traces.wording.placing_wording:reason",
    "traces.analysis.trace_wording:ways_out": "traces.analysis.jobs.misses:ways_out",
    "traces.analysis.undecided": "traces.analysis.jobs.undecided",
    "traces.analysis.undecided:lines": "traces.wording.review_wording:undecided_lines",
    "traces.analysis.wording": "traces.wording",
    "traces.api.access": "traces.api.authentication",
    "traces.api.records": "traces.api.answers",
    "traces.models.jobs:Job": "traces.models.jobs:StoredJob",
    "traces.models.reviews:Review": "traces.models.reviews:StoredReview",
    "traces.models.traces:Trace": "traces.models.traces:StoredTrace",
    "traces.models:Job": "traces.models:StoredJob",
    "traces.models:Review": "traces.models:StoredReview",
    "traces.models:Trace": "traces.models:StoredTrace",
    "traces.services.contents:findings": "traces.services.findings:findings_of",
    "traces.services.hiding": "traces.services.audience",
    "traces.services.jobs:PROBLEMS_KEPT": "traces.documents.job_import:PROBLEMS_KEPT",
    "traces.sources.job_rows:DATE_ORDERS": "traces.sources.jobs.job_times:DATE_ORDERS",
    "traces.sources.job_rows:DateOrder": "traces.documents.job_import:DateOrder",
    "traces.sources.job_tables:TableOptions": "traces.documents.job_import:TableOptions",
    "traces.sources.fetch": "traces.sources.config.fetch",
    "traces.sources.galaxy_db": "traces.sources.jobs.galaxy_db",
    "traces.sources.job_conf": "traces.sources.config.job_conf",
    "traces.sources.job_rows": "traces.sources.jobs.job_rows",
    "traces.sources.job_tables": "traces.sources.jobs.job_tables",
    "traces.sources.pasted": "traces.sources.jobs.pasted",
    "traces.sources.pasted_text": "traces.sources.jobs.pasted_text",
    "traces.sources.uploads": "traces.sources.config.uploads",
    "traces.web.trace_view:TAGS_IN_SIGHT": "traces.web.destination_rows:TAGS_IN_SIGHT",
    "traces.web.trace_view:ValueRow": "traces.wording.values:ValueRow",
    "vortexui.cli.admin:import_jobs": "vortexui.cli.job_imports:import_jobs",
}
_OLD_MODULES = {old.partition(":")[0] for old in MOVED}


def _look_up(module: str, name: str) -> Any:
    if moved := MOVED.get(f"{module}:{name}"):
        home, _, new_name = moved.partition(":")
        return getattr(import_module(home), new_name)
    if module in MOVED and name == "__all__":
        renamed = [old.partition(":")[2] for old in MOVED if old.startswith(f"{module}:")]
        return [*renamed, *(held for held in vars(import_module(MOVED[module])) if not held.startswith("_"))]
    if module in MOVED and not name.startswith("__"):
        return getattr(import_module(MOVED[module]), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Loader(SourceFileLoader):
    """Runs the module, if it still exists, and has it look up in the table what it lacks."""

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        vars(module)["__getattr__"] = partial(_look_up, self.name)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Loader(name, spec.origin or "")
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
