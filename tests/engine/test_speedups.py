"""On generated configs, every way of mapping a job gives TPV's own answer."""

import random
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tests.support import job, unwatched_tpv
from traces.documents.config import section
from traces.documents.keys import KeyIndex
from traces.documents.patterns import match_end
from traces.engine.child.yaml_reader import quick_yaml
from traces.engine.process import Child

TAGS = ["a", "b", "c", "d"]
CONDITIONS = [
    True,
    False,
    "input_size > 3",
    "user is None",
    "level > 1",
    "helpers.tag_values_match(entity, ['a'])",
    "job.id % 2",
]
# These change whatever they can reach, to show up anything that is shared between jobs.
CODE = [
    "entity.params['count'] = entity.params.get('count', 0) + 1",
    "entity.context['seen'].append(1); entity.cores = len(entity.context['seen'])",
    "entity.params.setdefault('nested', {}).setdefault('list', []).append('x')",
    "from tpv.core.entities import TagType; entity.tpv_tags.add_tag_override(TagType.PREFER, 'c')",
    "entity.env.append({'name': 'ADDED', 'value': '{mem}'})",
    "import random; entity.mem = random.randint(1, 40)",
]
RANKS = [
    "helpers.weighted_random_sampling(candidate_destinations)",
    "for d in candidate_destinations:\n  d.params['ranked'] = d.params.get('ranked', 0) + 1\ncandidate_destinations[::-1]",
]


def fields(dice):
    categories = {}
    for tag in dice.sample(TAGS, dice.randint(0, 2)):
        categories.setdefault(dice.choice(["accept"] * 6 + ["prefer"] * 3 + ["require", "reject"]), []).append(tag)
    choices = {
        "cores": dice.choice([1, 2, 8, "int(input_size) + 1"]),
        "mem": dice.choice([4, 7.5, 64, "cores * 3.8"]),
        "max_mem": dice.choice([0, 16]),
        "params": {dice.choice("pq"): dice.choice(["{cores}", "it's plain", True]), "nested": {"list": ["{mem}"]}},
        "env": {dice.choice("EF"): dice.choice(["{level}", 1])},
        "context": {"level": dice.randint(0, 3)},
        "scheduling": categories,
    }
    return {name: value for name, value in choices.items() if dice.random() < 0.4}


def entry(dice, parent):
    rules = []
    for name in dice.sample(["r1", "r2", None, None], dice.randint(0, 3)):
        effect = dice.choices([fields(dice), {"execute": dice.choice(CODE)}, {"fail": "No."}], [20, 12, 1])[0]
        rules.append({"if": dice.choice(CONDITIONS)} | ({"id": name} if name else {}) | effect)
    return fields(dice) | {"rules": rules} | ({"inherits": parent} if parent and dice.random() < 0.4 else {})


def generated(seed):
    dice = random.Random(seed)
    keys = {
        "tools": ["t", "t1", "t.*2", "u|t3", "t1$"],
        "roles": ["r", "s"],
        "users": ["ada", ".*org"],
        "destinations": list("wxyz"),
    }
    base = {"abstract": True, "cores": 1, "mem": 2, "context": {"level": 0, "seen": []}}
    files = [
        {"global": {"default_inherits": "base"}}
        | {kind: {"_p": entry(dice, None) | {"abstract": True}} for kind in keys}
    ]
    files[0]["tools"]["base"] = base
    files[0]["destinations"] |= {"base": {"abstract": True, "runner": "r", "scheduling": {"accept": TAGS}}, "w": {}}
    for _ in range(2):
        files.append(
            {kind: {key: entry(dice, "_p") for key in dice.sample(each, len(each) - 1)} for kind, each in keys.items()}
        )
        dice.choice(list(files[-1]["tools"].values()))["rank"] = dice.choice(RANKS)
        dice.choice(list(files[-1]["destinations"].values()))["max_accepted_mem"] = 20
    users = [None, {"email": "ada@x.org", "roles": ["s", "r"]}, {"email": "bob@x.net", "roles": ["r"]}]
    tools = [
        {"id": name, "resources": dice.choice([{}, {"cores_min": 3}])} for name in ["t", "t1", "t12", "t3", "v", "t"]
    ]
    jobs = [
        job(dice.choice(tools), dice.choice([1, 5]), id=str(n), user=dice.choice(users), seed=dice.randint(0, 2))
        for n in range(60)
    ]
    return [yaml.safe_dump(file, sort_keys=False) for file in files], jobs


@pytest.fixture(scope="module")
def tpv_itself():
    with unwatched_tpv() as ask:
        yield ask


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 10))])
def test_speedups_and_watching_change_no_answer(tpv_itself, load, tmp_path, seed):
    texts, jobs = generated(seed)
    fast, plain = load(*texts), load(*texts, plain=True)
    decisions = list(plain.decide(jobs))
    assert list(fast.decide(jobs)) == decisions
    assert list(fast.outline(jobs)) == list(plain.outline(jobs))
    assert (fast.config, fast.dump().data) == (plain.config, plain.dump().data)
    for sample, decision in zip(jobs[:20], decisions, strict=False):
        trace = fast.trace(sample)
        assert trace.model_dump(exclude={"plain"}) == plain.trace(sample).model_dump(exclude={"plain"})
        assert trace.model_dump(include=set(dict(decision))) == decision.model_dump()
        assert all(verdict.rejected_as is None for verdict in trace.destinations)
        # Every value has a known origin, but for the one that rank code slips in.
        assert {field for field, settings in trace.history.items() if settings[-1].how == "code"} <= {"params.ranked"}

    paths = [tmp_path / f"{number}.yml" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    ours = [[d.destination, d.runner, d.params, d.env] if d.outcome == "scheduled" else None for d in decisions]
    assert ours == tpv_itself(paths, jobs)
    assert any(ours)

    config, dumped = fast.config, fast.dump().data["tools"]
    for tool in config.of_kind("tools"):
        values = {field: w.value for layer in config.own_layers(tool) for field, w in layer.fields.items()}
        assert (values.get("mem"), section(values, "params")) == (
            dumped[tool.key]["mem"],
            dumped[tool.key]["params"] or {},
        )


@pytest.mark.parametrize("code", ["entity.rules['late'].mem = 9", "mapper.destinations['d'].max_accepted_mem = 0"])
def test_code_that_changes_the_config_itself_is_treated_as_by_plain_tpv(load, code):
    text = f"""
        tools:
          t:
            rules:
              - {{if: input_size > 1, execute: "{code}"}}
              - {{id: late, if: true, mem: 1}}
        destinations: {{d: {{runner: x}}, e: {{runner: x}}}}
    """
    jobs = [job("t", size) for size in (0, 2, 0)]
    fast, plain = (list(load(text, plain=plain).decide(jobs)) for plain in (False, True))
    assert fast == plain
    assert fast[0] != fast[1]


@pytest.mark.parametrize(
    "code",
    [
        "(level := 9)",
        "sum(level for _ in range(2))",
        "[level for _ in 'ab'][0]",
        "(lambda: level)()",
        "locals().setdefault('leak', 3)",
        "len(log.name) + level",
        "len(dir(helpers))",
        "0",
        "len(type(held).__name__ + type(held[0]).__name__)",
        "nothing",
    ],
)
def test_an_expression_sees_and_changes_what_it_would_in_plain_tpv(load, code):
    tool = {
        "cores": code,
        "mem": "level",
        "context": {"level": 2, "helpers": 1, "held": [{"a": 1}]},
        "params": {"p": "{'leak' in dir()}"},
    }
    text = yaml.safe_dump({"tools": {"t": tool}, "destinations": {"d": {"runner": "x"}}})
    fast, plain = (list(load(text, plain=plain).decide([job("t")])) for plain in (False, True))
    assert fast == plain


@pytest.mark.parametrize(
    "code",
    [
        "1",
        "input_size",
        "len(job.input_datasets)",
        "len(job.parameters)",
        "len(job.raw_param_dict())",
        "len(job.get_param_values(app))",
        "len(tool.params_from_strings(job.raw_param_dict(), app))",
        "len(job_wrapper.get_job().input_datasets)",
        "len(__import__('copy').copy(job).input_datasets)",
        "len(workflow_invocation_uuid or '')",
        "len(resource_params)",
    ],
)
def test_a_job_gets_an_earlier_ones_answer_only_if_no_code_read_what_sets_them_apart(load, code):
    text = yaml.safe_dump({"tools": {"t": {"mem": code}}, "destinations": {"d": {"runner": "x"}}})
    request = {"__job_resource__select": "yes", "cores": 2}
    parameters = [{}, {"a": 1}, {"__job_resource": request}]
    parameters += [{"__workflow_invocation_uuid__": uuid} for uuid in (None, "a", "another")]
    jobs = [job("t", size, params=params) for size in (None, 1, 2) for params in parameters]
    fast, plain = (list(load(text, plain=plain).decide(jobs)) for plain in (False, True))
    assert fast == plain
    assert (len({decision.mem for decision in fast}) > 1) == (code != "1")


def test_a_tool_that_is_run_again_on_other_inputs_is_mapped_once(load):
    mappings = "log.__dict__.__setitem__('n', log.__dict__.get('n', 0) + 1) or log.n"
    text = yaml.safe_dump(
        {"tools": {"t": {"params": {"n": f"{{{mappings}}}"}}}, "destinations": {"d": {"runner": "x"}}}
    )
    jobs = [job("t", 1), job("t", 2, params={"a": 1}), job("t", 1, user={"email": "ada@example.org"})]
    assert [decision.params["n"] for decision in load(text).decide(jobs)] == ["1", "1", "2"]


@pytest.mark.parametrize(
    ("condition", "mappings"),
    [
        ("input_size < 2", 2),
        ("1 <= input_size < 2.5", 2),
        ("input_size <= 1 or input_size > 2.5\n", 2),
        ("input_size * 2 < 4", 6),
        ("input_size < limit", 6),
    ],
)
def test_sizes_that_pass_the_same_conditions_are_mapped_once(load, condition, mappings):
    counted = "{log.__dict__.__setitem__('n', log.__dict__.get('n', 0) + 1) or log.n}"
    tool = {"mem": 1, "context": {"limit": 2}, "params": {"n": counted}, "rules": [{"if": condition, "mem": 2}]}
    text = yaml.safe_dump({"tools": {"t": tool}, "destinations": {"d": {"runner": "x"}}})
    jobs = [job("t", size) for size in (0.5, 1, 1.999, 2, 2.5, 3)]
    fast, plain = (list(load(text, plain=plain).decide(jobs)) for plain in (False, True))
    assert [decision.mem for decision in fast] == [decision.mem for decision in plain]
    assert len({decision.params["n"] for decision in fast}) == mappings


@pytest.mark.parametrize("code", ["job.input_datasets.clear()", "job.input_datasets = []", "entity.cores = input_size"])
def test_a_condition_on_size_sees_what_code_has_done_with_the_inputs(load, code):
    rules = [{"if": "input_size < 9", "mem": 1}, {"if": True, "execute": code}, {"if": "input_size > 1", "mem": 2}]
    text = yaml.safe_dump({"tools": {"t": {"rules": rules}}, "destinations": {"d": {"runner": "x"}}})
    jobs = [job("t", size) for size in (0.5, 2, 3)]
    fast, plain = (list(load(text, plain=plain).decide(jobs)) for plain in (False, True))
    assert fast == plain


def events(reader, text):
    found = []
    try:
        for event in reader.parse(text):
            marks = [(mark.index, mark.line, mark.column) for mark in (event.start_mark, event.end_mark)]
            attributes = [
                repr(getattr(event, name, None)) for name in ("value", "implicit", "style", "anchor", "comment")
            ]
            found.append((type(event), marks, attributes))
    except Exception as error:
        found.append(str(error))
    return found


YAML_PIECES = st.sampled_from(
    [
        *["a", "b c", "k: ", "k:", "k: v\n", "x:y", "- ", "? ", "é", "\ufeff", "\x85", "\t", " ", "#", " # noqa"],
        *[
            "\n",
            "\r\n",
            "\r",
            "\n ",
            "\n  ",
            "\n    ",
            "---",
            "...",
            "[",
            "]",
            "{",
            "}",
            ",",
            "'",
            "|",
            ">",
            "&a ",
            "*a",
        ],
    ]
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=2000, deadline=None, database=None)
@given(st.sampled_from(["", "t:\n  k: v", "t:\n  u:\n    - k: v\n      l: "]), st.lists(YAML_PIECES, max_size=12))
def test_the_quick_yaml_reader_gives_ruamels_own_events(opening, pieces):
    text = opening + "".join(pieces)
    assert events(quick_yaml(), text) == events(YAML(), text)


def test_sets_have_one_order_in_every_engine(load):
    text = "tools: {t: {params: {p: '{list(set(\"abcdefghij\"))}'}}}\ndestinations: {d: {runner: x}}"
    assert load(text).trace(job("t")).params == load(text).trace(job("t")).params


PIECES = st.sampled_from(
    [
        "a",
        "b",
        "/",
        ".",
        "*",
        "+",
        "?",
        ".*",
        "/*",
        "|",
        r"\.",
        r"\w",
        "[ab]",
        "(a)",
        "(a|b)",
        "{2}",
        "$",
        "(",
        ")",
        r"\(",
        "[(]",
    ]
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=1500, deadline=None, database=None)
@given(st.lists(PIECES, max_size=6).map("".join), st.text("ab/.", max_size=6))
def test_shortcuts_for_keys_agree_with_the_re_module(key, name):
    try:
        found = re.match(key, name)
    except re.error:
        return
    assert match_end(key, name) == (found.end() if found else None)
    assert not found or KeyIndex([key]).possible(name) == [key]


def test_the_index_tells_long_keys_with_one_beginning_apart():
    keys = ["shed/repos/lab/align/.*", "shed/repos/lab/alike/.*", "shed/repos/lab/al", "s", "t"]
    assert KeyIndex(keys).possible("shed/repos/lab/align/1.0") == [keys[0], keys[2], keys[3]]


KEPT_AS_PARSED = """
global: {default_inherits: base}
tools:
  base: &base
    cores: &two 2
    mem: 1.50
    params: {when: 2026-01-01, flag: &yes true, text: "quoted"}
  sort:  # noqa: T102
    <<: *base
    gpus: *two
    rules:
      - if: |
          input_size > 0x10
        fail: >
          folded
          text
destinations: {local: {runner: local}}
"""


def test_a_file_that_another_engine_parsed_loads_as_it_does_in_plain_tpv(load, monkeypatch):
    first, plain = load(KEPT_AS_PARSED), load(KEPT_AS_PARSED, plain=True)
    asked, send = [], Child.send
    monkeypatch.setattr(
        Child, "send", lambda child, action, **more: asked.append(action) or send(child, action, **more)
    )
    second = load(KEPT_AS_PARSED)
    assert first.config == second.config == plain.config and second.dump() == plain.dump()
    assert "load" in asked and "parse" not in asked
