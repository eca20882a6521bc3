"""Reviews on the recorder's jobs: live code takes its recorded answer for as long as that holds."""

import pytest

from benchmarks.recording import record
from tests.recording import CONFIG, START, call, edit
from tests.support import fresh, work
from traces.documents.files import ImportOptions, Upload
from traces.review import review_wording
from traces.server import sites
from traces.server.configs.actions import revisions
from traces.server.explain.actions import traces
from traces.server.jobs.actions import replays
from traces.server.reviews.actions import reviews

OFFLINE = edit("  south: {", "  south: {scheduling: {accept: [offline]}, ")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    (folder / "tpv.yml").write_text(CONFIG)
    quiet_north = {"live": {"queued": {"north": 1, "south": 0, "west": 50}}}
    waits = call(4, "limited", user=None, queue={"tool_jobs": 3})
    return record(folder, [START, call(1), call(2, user="ada"), quiet_north, call(3, user=None), waits])


@pytest.fixture
def review(recording, take_in, upload):
    site = take_in(recording)

    def run(text):
        made = reviews.request_review(site.current, upload(text), by="ada", probes=False)
        work()
        return fresh(made)

    return run


def said(review):
    return " ".join([review.verdict, *review_wording.caveats(review.document)])


def test_a_live_rule_needs_no_skipping_and_keeps_its_effect(review):
    made = review(edit("queue: short", "queue: long"))
    counted = made.document.tally.recorded
    assert (counted.undecided, counted.effects) == (0, {"settings": 3})
    assert [row.document.after.params["requirements"] for row in made.changed_jobs.all()] == [
        "any",
        "any or classroom",
        "any",
    ]
    assert "For 3 jobs, code that needs the live world took the answers that Galaxy recorded" in said(made)


def test_jobs_move_to_the_next_in_the_order_that_galaxy_gave(review):
    made = review(OFFLINE)
    assert made.document.tally.recorded.flows == {"south": {"west": 2, "north": 1}}
    assert "For 3 jobs with fewer candidates, the rest are assumed to keep the order" in said(made)


def test_a_limit_on_the_queue_is_held_against_the_count_that_galaxy_had(review):
    assert review(edit("most_at_once: 2", "most_at_once: 3")).document.tally.recorded.effects == {}


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("requirements: any", "requirements: linux", "it is now given another `entity.params`"),
        ("or classroom", "or lab", "the record has none: it is new or edited"),
    ],
)
def test_a_rule_whose_answer_no_longer_holds_leaves_its_jobs_undecided(review, old, new, why):
    made = review(edit(old, new))
    assert made.document.tally.recorded.undecided == 2
    assert why in said(made)


def test_other_resources_are_reported_though_the_order_is_then_not_known(review):
    made = review(edit("cores: 4", "cores: 8"))
    counted = made.document.tally.recorded
    assert (counted.effects, counted.flows) == ({"resources": 3}, {})
    assert "For 3 jobs among those that change, the destination is not known" in said(made)
    assert "it is now given another `cores`" in said(made)


def test_a_new_candidate_has_no_place_in_the_recorded_order(review):
    made = review(CONFIG + "  east: {runner: slurm}\n")
    assert made.document.tally.recorded.effects == {"choices": 3}
    assert "it is now given other candidates" in said(made)


def test_edited_rank_code_is_not_called_no_change(review, read):
    made = review(edit("queued[destination.id])\n  align", "-queued[destination.id])\n  align"))
    assert made.document.tally.recorded.undecided == 3
    assert "No change" not in made.verdict
    assert "Which of them would take the job is not known" in read(made.changed_jobs.first().get_absolute_url())


def test_a_crash_in_edited_live_code_is_still_found(review):
    made = review(edit("      import site_db\n      queued", "      misspelt\n      import site_db\n      queued"))
    assert made.document.tally.recorded.effects == {"broken": 3}


def test_a_recorded_trace_can_be_pinned(recording, take_in, review, read):
    job = take_in(recording).jobs.get(galaxy_id="2")
    read(job.get_absolute_url())
    traces.pin(job.traces.get(), by="ada")
    assert review(edit("queue: short", "queue: long")).document.expectations[0].failures == []
    assert "south" in review(OFFLINE).document.expectations[0].failures[0]


def test_an_edited_job_gets_none_of_the_answers(recording, take_in, load):
    job = take_in(recording).jobs.get(galaxy_id="2").document.job
    edited = job.model_copy(update={"user": job.user.model_copy(update={"username": "grace"})})
    assert [decision.outcome for decision in load(CONFIG).decide([job, edited])] == ["scheduled", "undecided"]


def test_jobs_of_another_dispatcher_are_not_judged_by_this_ones_files(galaxy, take_in, upload):
    other = {"dispatcher": "gpus", "files": [{"destinations": {"gpu": {"runner": "slurm"}}}]}
    site = take_in(galaxy(call(1), other, call(2, more={"dispatcher": "gpus"})))
    main = site.jobs.get(galaxy_id="1").records.get().config
    side = site.jobs.get(galaxy_id="2").records.get().config
    assert [deployment.revision for deployment in site.deployments.all()] == [main.revision]
    assert not side.is_main
    made = reviews.request_review(None, upload(OFFLINE), by="ada", probes=False)
    work()
    assert "1 job undecided. Galaxy gave the job to the dispatcher `gpus`" in said(fresh(made))


@pytest.fixture
def reviewed(galaxy, take_in, upload):
    """For a config of the test's own. Gives the counts and the words of the review of one edit."""

    def run(config, old, new, live=""):
        site = take_in(galaxy({"python": live}, call(1), config=config))
        assert site.records.get().exact
        made = reviews.request_review(site.current, upload(edit(old, new, config)), by="ada", probes=False)
        work()
        return fresh(made).document.tally.recorded, said(fresh(made))

    return run


def ranked_by(code):
    return f"""\
tools:
  align:
    cores: 4
    scheduling: {{accept: [slow]}}
    rank: |
      import site_db
      {code}
destinations:
  north: {{runner: slurm, params: {{cost: 1}}}}
  south: {{runner: slurm, params: {{cost: 2}}, rules: []}}
"""


def test_rank_code_that_gave_no_destination_is_not_taken_to_give_one_now(reviewed):
    config = ranked_by("[d for d in candidate_destinations if site_db.queued[d.id] + cores < 5]")
    counted, _ = reviewed(config, "cores: 4", "cores: 8")
    assert (counted.undecided, counted.changed) == (1, 0)


def test_the_start_of_a_generators_order_is_not_taken_for_the_whole(reviewed):
    passes = "rules: [{if: 'True', execute: 'import tpv.core.entities as e; raise e.TryNextDestinationOrFail()'}]"
    counted, words = reviewed(
        ranked_by("iter(sorted(candidate_destinations, key=lambda d: site_db.queued[d.id]))"), "rules: []", passes
    )
    assert counted.effects["broken"] == 0
    assert "the record has only those that TPV tried" in words


@pytest.mark.parametrize(
    "code", ["site_db.pick(list(candidate_destinations))", "held = [*candidate_destinations]; site_db.pick(held)"]
)
def test_a_sites_own_function_may_read_any_field(reviewed, code):
    live = "galaxy.live.pick = lambda held: sorted(held, key=lambda d: d.params['cost'])"
    counted, _ = reviewed(ranked_by(code), "cost: 2", "cost: 0", live)
    assert counted.undecided == 1


def test_a_destinations_live_rule_is_given_the_jobs_tags(reviewed):
    rules = """rules: [{if: 'True', cores: 4}, {if: "__import__('site_db') and helpers.tag_values_match(entity, ['fast'])", fail: No.}]"""
    counted, _ = reviewed(edit("rules: []", rules, ranked_by("candidate_destinations[::-1]")), "slow", "fast")
    assert counted.undecided == 1


def test_jobs_whose_order_is_lost_are_not_said_to_get_the_same_answers(galaxy, take_in, upload):
    config = edit(
        "  context: {most_at_once: null}", "  context: {most_at_once: null, bias: 1}", edit("// cores", "// bias")
    )
    config = edit("  giant:", "  own: {rank: candidate_destinations}\n  giant:", config)
    site = take_in(galaxy(call(1), call(2, "own"), call(3, "own"), config=config))
    made = reviews.request_review(site.current, upload(edit("bias: 1", "bias: 2", config)), by="ada", probes=False)
    work()
    assert fresh(made).verdict.startswith("2 recorded jobs unchanged · 1 undecided")
    assert "changed no answer" not in said(fresh(made))


def test_a_skip_applies_only_where_the_record_has_no_answer(review):
    replays.set_skipped_rules(sites.existing("lab"), ["in_training", "rank"], by="ada")
    made = review(OFFLINE)
    assert made.document.tally.recorded.flows == {"south": {"west": 2, "north": 1}}
    assert made.changed_jobs.all()[1].document.after.params["requirements"] == "any or classroom"
    assert review(edit("requirements: any", "requirements: linux")).document.tally.recorded.undecided == 0


def test_undecided_probes_and_our_own_job_conf_do_not_cloud_a_review(recording, take_in):
    site = take_in(recording)
    job_conf = "runners: {slurm: {}}\nexecution: {environments: {tpv: {runner: dynamic_tpv, tpv_configs: [tpv.yml]}}}"
    after = revisions.upload(
        "lab",
        [Upload(name="job_conf.yml", text=job_conf), Upload(name="tpv.yml", text=OFFLINE)],
        ImportOptions(),
        by="ada",
    )
    work()
    made = reviews.request_review(site.current, fresh(after), by="ada")
    work()
    assert fresh(made).verdict.startswith("3 recorded jobs would move")
    assert [change.key for change in fresh(made).document.config] == ["south"]
    assert "The job_confs are not compared" in said(fresh(made))
