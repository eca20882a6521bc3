import textwrap

import pytest
import yaml

from traces.documents.base import InputError
from traces.sources.jobs.pasted import read_pasted

JOB_TAGS = "require=[] prefer=['remote'] accept=['tool_type_default'] reject=['offline']"
STEPS = {
    "Configuration Loading": [("Loaded config: /srv/tpv/tools.yml", "")],
    "Entity Matching": [
        ("Tool 'shed.example.org/repos/lab/align/align/2.0': matched entity 'shed.example.org/repos/lab/align/.*'", ""),
        ("User 'ada@example.org': no matching entity", ""),
    ],
    "Entity Combining": [("Combining entities: Tool(align)", f"cores=4, mem=cores * 4, gpus=None\nscheduling: {JOB_TAGS}")],
    "Rule Evaluation": [("Rule 'large' (if: limit = 5\ninput_size > limit) -> MATCHED", "applied: cores=8")],
    "Resource Evaluation": [("Evaluated resource expressions", "cores=8, mem=32, gpus=None")],
    "Destination Matching": [
        ("_slurm: REJECTED", "destination is abstract"),  # as TPV 3.2 lists them
        ("small: REJECTED", "mem 32 exceeds max_accepted_mem 16"),
        ("class: REJECTED", f"tag mismatch - entity tags: {JOB_TAGS}\ndest tags: require=['training'] prefer=[] accept=['offline'] reject=[]"),
        ("large: MATCHED", "capacity: max_mem=500"),
    ],
    "Destination Ranking": [("#1 large (score: -1)", "")],
    "Destination Evaluation": [("Evaluating destination 'large'", "")],
    "Final Result": [("Destination: large", "runner: slurm\ncores: 8, mem: 32, gpus: None\nparams: {'request': 'cpus=8', 'docker_enabled': True, 'partition': 'main'}\nenv: []")],
}  # fmt: skip
PYTHON_OBJECT = "!!python/object/apply:builtins.exit\n- 1\n"


def rendered(steps):
    text, number = f"{'=' * 72}\nTPV SCHEDULING DECISION TRACE\n{'=' * 72}\n\n", 0
    for phase, logged in steps.items():
        text += f"--- {phase} ---\n"
        for message, detail in logged:
            number += 1
            text += f"  [{number}] {message}\n" + (textwrap.indent(detail, " " * 8) + "\n" if detail else "") + "\n"
    return text + "=" * 72 + "\n"


TEXT = rendered(STEPS) + PYTHON_OBJECT
LINES = TEXT.splitlines()
FORMS = {
    "text": TEXT,
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "numbered": "\n".join(f"{number:6}\t{line}" for number, line in enumerate(LINES, 1)),
    "quoted": textwrap.indent(TEXT, "> ", lambda line: True),
    "journal": "\n".join(f"Mar 14 09:30:0{number % 9} host galaxyctl[81]: {line}" for number, line in enumerate(LINES)),
    "cut": "\n".join(line[start : start + 80] for line in LINES for start in range(0, len(line) or 1, 80)),
    "wrapped": "\n".join(textwrap.fill(line, 78, break_on_hyphens=False) for line in LINES),
    "yaml": yaml.dump(
        {"phases": {p: [{"message": m, "detail": d} for m, d in s] for p, s in STEPS.items()}}, sort_keys=False
    )
    + PYTHON_OBJECT,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_trace_is_read_however_it_was_pasted(form):
    (trace,) = read_pasted("text", FORMS[form])
    assert (trace.pasted, trace.outcome, trace.destination, trace.cores, trace.mem) == (
        True,
        "scheduled",
        "large",
        8,
        32,
    )
    assert (trace.job.tool.id, trace.job.user.email) == (
        "shed.example.org/repos/lab/align/align/2.0",
        "ada@example.org",
    )
    assert trace.params == {"request": "cpus=8", "docker_enabled": True, "partition": "main"}
    assert (trace.tags.prefer, trace.abstract_destinations, trace.rules[0].status) == (
        ["remote"],
        ["_slurm"],
        "matched",
    )
    assert [[(r.field or r.tag, r.by) for r in each.reasons] for each in trace.destinations] == [
        [("max_accepted_mem", None)],
        [("offline", "job"), ("training", "destination")],
        [],
    ]


def test_a_log_gives_each_failed_job_once_with_its_id():
    warning = "tpv.rules.gateway WARNING 2026-03-14 09:30:00,123 [pN:handler_0,p:81,tN:T] Job mapping failed. TPV scheduling trace:\n"
    failure = (warning + rendered(dict(list(STEPS.items())[:4]))) * 2
    log = "".join(
        f"{failure}galaxy.jobs DEBUG 2026-03-14 09:30:01,000 ({n}) fail(): Too large.\n{failure}" for n in (4711, 4712)
    )
    traces = read_pasted("log", log)
    assert [(each.id, each.outcome, each.message) for each in traces] == [
        (n, "refused", "Too large.") for n in ("4711", "4712")
    ]


def test_a_text_that_is_cut_off_is_not_given_an_outcome():
    (trace,) = read_pasted("text", TEXT[: TEXT.index("--- Destination Ranking")])
    assert (trace.outcome, trace.message) == ("undecided", "The text is cut off before TPV's result.")


def test_other_text_is_refused():
    with pytest.raises(InputError, match="no TPV trace"):
        read_pasted("text", "hello")
