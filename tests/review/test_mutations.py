"""A sample of what `python -m benchmarks.mutations` tries at length."""

from collections import Counter

import pytest

from benchmarks.mutations import try_edits

pytestmark = pytest.mark.slow


def test_an_edit_that_changes_any_job_is_found_by_the_probes_or_named_as_untried():
    results = Counter(result for seed in (0, 1) for result in try_edits(seed, 5))
    assert results["found"] >= 5
    assert results["missed"] == 0
