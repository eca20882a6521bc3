"""Reviews on the recorder's jobs: live code takes its recorded answer for as long as that holds."""

import pytest

from benchmarks.recording import record
from tests.recording import CONFIG, START, call, edit
from tests.support import fresh, work
from traces.services import reviews, traces
from traces.wording import review_wording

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
