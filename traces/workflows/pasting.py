"""Pasted traces, with jobs that can be run again."""

from traces.documents.job import User
from traces.documents.patterns import sample_branches
from traces.documents.trace import Trace
from traces.sources.jobs import pasted


def read_pasted(name: str, text: str) -> list[Trace]:
    """TPV prints the key of a role's entry and not the role, so a name that the key matches stands for it."""
    traces = pasted.read_pasted(name, text)
    for trace in traces:
        keys = [entry.key for entry in trace.entries if entry.kind == "roles"]
        if roles := [role for key in keys for role in sample_branches(key[:500])[:1]]:
            trace.job.user = (trace.job.user or User()).model_copy(update={"roles": roles})
    return traces
