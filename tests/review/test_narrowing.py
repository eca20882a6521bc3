"""A job that is proven unchanged must be unchanged when TPV maps it."""

import copy
import json
import random

import pytest
import yaml

from tests.engine.test_speedups import generated
from tests.repositories import write
from tests.support import CONFIG, fresh, job, recorded, work
from traces.engine.client import Engine
from traces.review import differences, verdicts
from traces.review.documents import Count, Tally
from traces.review.narrowing import code
from traces.server.deployments.actions import deployments
from traces.server.jobs.actions import jobs, replaying, replays
from traces.server.reviews.actions import reviews
from traces.workflows import reviewing

TAGS = ["a", "b", "fresh"]
BY_PREFERENCE = """
from tpv.core.entities import TagType
def prefers(own, other):
    return any(list(other.filter(tag_value=tag.value)) for tag in own.filter(TagType.PREFER))
def liked(place):
    tags = entity.tpv_tags
    return prefers(tags, place.tpv_dest_tags)
sorted(candidate_destinations, key=liked, reverse=True)
"""


def edit(dice, files):
    file = dice.choice(files[1:])
    kind = dice.choice(["tools", "tools", "users", "roles", "destinations", "destinations", "destinations"])
    key = dice.choice(list(file[kind]))
    entry = file[kind][key]
    tag = dice.choice(TAGS)
    condition = dice.choice(["'t1' in tool.id", "tool.id == 'v' and input_size > 3", "input_size > 3"])
    match dice.randrange(7):
        case 0 | 1:
            kept = {
                name: [other for other in tags if other != tag] for name, tags in entry.get("scheduling", {}).items()
            }
            category = dice.choice(["accept", "accept", "prefer", "require", "reject"])
            entry["scheduling"] = kept | {category: [*kept.get(category, []), tag]}
        case 2:
            entry["rules"] = [*entry.get("rules", []), {"if": condition, "cores": 7}]
        case 3:
            entry["max_accepted_mem" if kind == "destinations" else "mem"] = dice.choice([1, 3, 30])
        case 4:
            entry.pop(dice.choice(["scheduling", "rules", "params", "cores"]), None)
        case 5:
            file[kind][key] = file[kind].pop(key)
        case 6:
            entry["runner"] = "another"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_random_edit_changes_a_job_that_is_proven_unchanged(load, seed):
    dice = random.Random(seed)
    texts, samples = generated(seed)
    files = list(map(yaml.safe_load, texts))
    if seed % 2:
        for file in files:
            for entry in file.get("tools", {}).values():
                entry.pop("rank", None)
        files[0]["tools"][files[0]["global"]["default_inherits"]]["rank"] = BY_PREFERENCE
    before = load(*(yaml.safe_dump(file, sort_keys=False) for file in files))
    olds = list(before.decide(samples))
    proven = changed = 0
    for _ in range(10):
        edited = copy.deepcopy(files)
        edit(dice, edited)
        texts = [yaml.safe_dump(file, sort_keys=False) for file in edited]
        after_files = [file.model_copy(update={"text": text}) for file, text in zip(before.files, texts, strict=True)]
        with Engine(after_files) as after:
            proof = reviewing.proof_for(before, after, reviewing.changes_between(before, after), [])
            for sample, old, new in zip(samples, olds, after.decide(samples), strict=True):
                holds = bool(proof) and (proof.holds_for(sample) or proof.holds_for(sample, old.candidates))
                assert not (holds and differences.differ(old, new)), (sample, edited)
                proven += holds
                changed += differences.differ(old, new)
    assert proven > 100
    assert changed


@pytest.mark.parametrize(
    ("old", "new", "proven"),
    [
        ("cores: 4", "cores: 5", 10),
        ("cores: 1", "cores: 2", 0),
        (
            "    runner: slurm\n    min",
            "    rules: [{if: \"'align' in tool.id\", cores: 9}]\n    runner: slurm\n    min",
            10,
        ),
        ("cores: 4", "cores: len(mapper.config.tools)", 0),
    ],
)
def test_a_review_is_the_same_with_and_without_the_short_cut(tmp_path, command, monkeypatch, old, new, proven):
    monkeypatch.setattr(reviewing, "ALWAYS_MAPPED", 0)
    lines = [json.dumps(job(tool, size * 3).as_given()) for tool in ("align", "sort") for size in range(10)]
    write(tmp_path, {"a.yml": CONFIG, "b.yml": CONFIG.replace(old, new), "jobs.jsonl": "\n".join(lines)})
    arguments = ["diff", tmp_path / "a.yml", tmp_path / "b.yml", "--jobs", tmp_path / "jobs.jsonl", "--format", "json"]
    narrow, plain = (json.loads(command(*arguments, *flags).out) for flags in ([], ["--plain"]))
    assert narrow["jobs"] == plain["jobs"] != []
    assert (narrow["verdict"], narrow["tally"]["recorded"].get("proven", 0)) == (plain["verdict"], proven)


HIDDEN = """
tools:
  align:
    env: [{name: PATH, value: one}, {name: PATH, value: last}]
  sort:
    weight: 1  # noqa: T104
    cores: entity.weight
  plot:
    rules:
      - if: true
        execute: |
          tags = entity.tpv_tags
          tags.require = ["fa" + "st"]
destinations:
  cluster: {runner: slurm, scheduling: {accept: [fast]}}
"""


@pytest.mark.parametrize(("old", "new"), [("value: one", "value: two"), ("weight: 1", "weight: 2"), ("[fast]", "[]")])
def test_what_an_entrys_fields_do_not_show_is_never_proven(load, old, new):
    before, after = load(HIDDEN), load(HIDDEN.replace(old, new))
    proof = reviewing.proof_for(before, after, reviewing.changes_between(before, after), [])
    samples = [job(tool) for tool in ("align", "sort", "plot")]
    pairs = zip(samples, before.decide(samples), after.decide(samples), strict=True)
    [changed] = [sample for sample, one, other in pairs if differences.differ(one, other)]
    assert not (proof and proof.holds_for(changed))


def test_rank_code_that_only_reads_tags_leaves_the_short_cut_on(load):
    config = {
        "global": {"default_inherits": "default"},
        "tools": {"default": {"rank": BY_PREFERENCE}, "align": {"scheduling": {"prefer": ["fast"]}}},
        "destinations": {"cluster": {"runner": "slurm", "scheduling": {"accept": []}}},
    }
    text = yaml.safe_dump(config)
    before, after = load(text), load(text.replace("accept: []", "accept: [fast]"))
    proof = reviewing.proof_for(before, after, reviewing.changes_between(before, after), [])
    assert [proof.holds_for(job(tool)) for tool in ("sort", "align")] == [True, False]


@pytest.mark.parametrize(
    "block",
    [
        "entity.tpv_tags = other",
        "one = entity.tpv_tags\ntwo = one\ntwo.require.append(name)",
        "def give(tags):\n    tags.require = [name]\ngive(entity.tpv_tags)",
        "def give(tags):\n    pass\ngive = setattr\ngive(entity.tpv_tags, 'require', [name])",
        "def give(other, tags):\n    tags.require = [name]\ngive(*[1], entity.tpv_tags)",
        "def own(tags):\n    return tags\nown(entity.tpv_tags).require = [name]",
        "setattr(entity.tpv_tags, 'require', [name])",
        "getattr(entity, 'tpv_tags').require = [name]",
        "entity.context['kept'] = entity.tpv_tags",
    ],
)
def test_tags_are_followed_to_where_code_could_change_them(block):
    assert code.may_give_tags(block)


OFFLINE = """
global: {default_inherits: default}
tools:
  default: {scheduling: {reject: [offline]}}
  remote: {scheduling: {accept: [pulsar]}}
  repair:
    rules: [{if: true, scheduling: {require: [offline], accept: [pulsar]}}]
destinations:
  cluster: {runner: slurm}
  pulsar: {runner: pulsar, scheduling: {require: [pulsar]}}
"""


def test_taking_a_destination_offline_touches_only_its_jobs_and_those_that_require_the_tag(load):
    before, after = load(OFFLINE), load(OFFLINE.replace("require: [pulsar]", "require: [pulsar, offline]"))
    proof = reviewing.proof_for(before, after, reviewing.changes_between(before, after), [])
    samples = [job(tool) for tool in ("sort", "remote", "repair")]
    olds, news = list(before.decide(samples)), list(after.decide(samples))
    assert [old.candidates == new.candidates for old, new in zip(olds, news, strict=True)] == [True, False, False]
    proven = [proof.holds_for(sample, old.candidates) for sample, old in zip(samples, olds, strict=True)]
    assert proven == [True, False, False]


def test_proven_jobs_do_not_vouch_for_undecided_ones():
    tally = Tally(recorded=Count(total=2120, proven=1100, undecided=1020))
    assert verdicts.mostly_undecided(tally)


def test_a_server_maps_only_new_jobs_and_those_that_a_destination_could_take(upload, monkeypatch):
    monkeypatch.setattr(reviewing, "ALWAYS_MAPPED", 0)
    before = upload()
    deployments.deploy(before, by="ada")
    jobs.import_now(before.site, [recorded(number, size=number) for number in range(20)], by="ada")
    work()
    mapped = []
    replayed = replaying._replayed
    monkeypatch.setattr(replaying, "_replayed", lambda *given: mapped.extend(given[2]) or replayed(*given))
    later = jobs.import_now(before.site, [recorded(20, size=20)], by="ada")
    work()
    replay, _ = replays.latest(fresh(before.site), before)
    assert (later.added, len(mapped), replay.document.jobs, replay.results.count()) == (1, 1, 21, 21)

    review = reviews.request_review(before, upload(CONFIG.replace("mem: 500", "mem: 90")), by="ada")
    work()
    counted = fresh(review).document.tally.recorded
    assert (counted.total, counted.proven, counted.effects["broken"]) == (21, 11, 10)
