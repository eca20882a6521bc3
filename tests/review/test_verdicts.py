from traces.review import verdicts
from traces.review.documents import Count, Tally


def test_a_verdict_counts_the_mapped_jobs_apart_from_the_examples():
    tally = Tally(recorded=Count(total=2500, proven=1998, undecided=477), probes=Count(total=2))
    verdict = verdicts.Verdict(
        tally=tally, failed_expectations=0, config_changes=True, job_conf_changes=False, untried=[]
    )
    assert "477 of the 502 recorded jobs and 2 examples that TPV mapped" in verdict.words()
