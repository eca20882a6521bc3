import pytest

from tests.support import CONFIG, job
from traces.documents.patterns import sample_name
from traces.workflows import linting
from traces.workflows.explaining import explain

D = "destinations: {d: {runner: x, params: {n: '{cores}'}}}"
RULE = "tools:\n  t:\n    mem: 1\n    gpus: 0\n    rules:\n"
# Code, files, a job that it bears on, its place, and words that it must hold.
MISTAKES = [
    ("T101", ["global: {default_inherits: t}\ntools:\n  t: {mem: 1}", D], job("t"), "1.yml:3", "abstract: true"),
    ("T102", ["global: {default_inherits: b}\ntools:\n  b: {abstract: true, mem: cores * 2}\n  t: {cores: 2}", D], job("t"), "1.yml:4", "`mem`"),
    ("T104", ["tools:\n  t:\n    schedulling: {}", D], job("t"), "1.yml:3", "`scheduling`"),
    ("key-misses-itself", ["tools:\n  a/2+g1: {mem: 1}", D], job("a/2+g1"), "1.yml:2", r"a/2\+g1"),
    ("key-misses-itself", ["tools:\n  ^a/.*/1\\.0+g1$: {mem: 1}", D], job("a/b/1.0+g1"), "1.yml:2", r"1\.0\+g1$"),
    ("key-catches-longer-id", ["tools:\n  cat_long: {mem: 1}\n  cat.*: {mem: 2}", D], job("cat_long"), "1.yml:3", "`cat$`"),
    ("key-catches-longer-id", ["tools:\n  cat_long: {mem: 1}\n  cat: {mem: 2}", D], job("cat_long"), "1.yml:3", "`cat$`"),
    ("key-catches-longer-id", ["tools:\n  s/cat2/.*: {mem: 1}\n  s/cat/*: {mem: 2}", D], job("s/cat2/1"), "1.yml:3", "`s/cat/.*`"),
    ("tag-never-offered", ["tools:\n  t: {scheduling: {require: [big_mem]}}", "destinations: {d: {runner: x, scheduling: {accept: [mem-big]}}}"], job("t"), "1.yml:2", "`mem-big`"),
    ("undefined-name", [RULE + "      - if: |\n          n = 1\n          n\n        fail: '{n}'", D], job("t"), "1.yml:9", "only in the `if` block"),
    ("undefined-name", [RULE + "      - if: mem > 4", D], job("t"), "1.yml:6", "entity.mem"),
    ("later-file-overridden", [RULE + "      - {id: r, if: input_size > 1, mem: 9}", "tools:\n  t: {mem: 2}\n" + D], job("t", 2), "2.yml:2", "same id"),
    ("read-before-set", [RULE + "      - {id: a, if: entity.gpus, mem: 2}\n      - {id: b, if: true, gpus: 1, cores: 1}", D], job("t"), "1.yml:6", "`b`"),
    ("role-ignored", ["roles:\n  a: {mem: 1}\n  b: {mem: 2}", D], job("t", user={"roles": ["a", "b"]}), "1.yml:3", "only the first"),
    ("rank-ignores-tags", ["tools:\n  t:\n    rank: candidate_destinations\n    scheduling: {prefer: [f]}", "destinations: {a: {runner: x}, b: {runner: x, scheduling: {accept: [f]}}}"], job("t"), "1.yml:3", "prefer"),
    ("float-cores", ["tools:\n  t: {cores: 8 / 2, mem: 1}", D], job("t"), "1.yml:2", "4.0"),
    ("no-runner", ["destinations:\n  d: {}"], job("t"), "1.yml:2", "runner"),
    ("destination-unreachable", ["destinations:\n  d: {runner: x, scheduling: {require: [vip]}}"], None, "1.yml:2", "`vip`"),
    ("tool-without-destination", ["tools:\n  t: {mem: 9}\ndestinations: {d: {runner: x, max_accepted_mem: 5}}"], None, "1.yml:2", "4 GB over"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "texts", "asked", "where", "words"), MISTAKES, ids=[each[0] for each in MISTAKES])
def test_a_mistake_is_found_by_lint_and_in_the_trace(load, code, texts, asked, where, words):
    engine = load(*texts)
    for findings in [linting.findings(engine), *([explain(engine, asked).findings] if asked else [])]:
        (finding,) = (each for each in findings if each.code == code)
        assert finding.place == where
        assert words in f"{finding.message} {finding.fix}"


def test_sound_config_raises_no_alarm(load):
    engine = load(
        CONFIG,
        r"""
        tools:
          align:
            mem: 12
            rules:
              - {id: huge, if: user and input_size > 500}
              - {id: large, if: false, scheduling: {require: [nowhere]}}
          a/1\+g/.+:
            cores: 2  # noqa: T102
          silenced:
            # noqa: T102
            cores: 2
          odd:
            note: ignored on purpose  # noqa
          cat: {mem: 1}
          cat_long: {mem: 2}
          sums:
            mem: |
              import math
              def grow(n): return [math.ceil(n * k) for k in (1, 2)]
              min(max(grow(input_size + balance)), 8)
            params: {shell: "${{HOME}}"}
        """,
    )
    assert linting.findings(engine) == []


def test_a_value_that_a_condition_skipped_was_not_read_too_early(load):
    engine = load(RULE + "      - {if: input_size > 5 and entity.gpus}\n      - {if: true, gpus: 1, cores: 1}", D)
    assert explain(engine, job("t", 1)).findings == []


@pytest.mark.parametrize(("key", "name"), [("training*", "training"), ("colou?r", "color"), ("a/b/*", "a/b/")])
def test_a_key_is_tried_with_the_name_that_its_author_meant(key, name):
    assert sample_name(key).rstrip("/") == name.rstrip("/")
