"""Figures at the edges read well, and claim no more than they show."""

import pytest

from traces.documents.job import Used
from traces.sizing import usage_wording
from traces.sizing.plotting import Axis


@pytest.mark.parametrize("sizes", [[1e-6], [1e-8, 1e-6, 0.01], [1e-8, 1e-8, 5]])
def test_tiny_inputs_get_labels_without_exponents(sizes):
    assert not any("e" in label for _, label in Axis.over(sizes, 0, 100).ticks)


@pytest.mark.parametrize(("peak", "is_doubted"), [(1.5, False), (3.75, True)])
def test_a_peak_far_above_the_grant_is_doubted(peak, is_doubted):
    assert ("cgroup" in usage_wording.of_job(Used(mem_gb=peak, granted_mem_gb=2))) == is_doubted
