"""The fit, on needs alone."""

import random

import pytest

from traces.documents.job import Used
from traces.sizing import fitting, peaks
from traces.sizing.documents import Limit, mem_at


def needs(peak, count=2000, hours=lambda size: 1):
    dice = random.Random(2)
    sizes = [10 ** dice.uniform(-2, 1.5) for _ in range(count)]
    return fitting.Needs(sizes, [peak(size, dice) for size in sizes], list(map(hours, sizes)), [1] * count)


def failing(bands, jobs):
    return sum(mem_at(bands, size) < need for size, need in zip(jobs.sizes_gb, jobs.gb, strict=True)) / len(jobs.gb)


def test_a_few_far_peaks_do_not_set_everyones_memory():
    jobs = needs(lambda size, dice: 200 if dice.random() < 0.01 else dice.uniform(1, 2.5))
    assert [band.mem for band in fitting.Fitter(jobs).best(0.05).bands] == [4]


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_no_more_fail_than_may_and_noise_makes_no_bands(share):
    jobs = needs(lambda size, dice: dice.lognormvariate(2, 0.5))
    bands = fitting.Fitter(jobs).best(share).bands
    assert share / 4 < failing(bands, jobs) <= share
    assert len(bands) == 1


def test_steps_give_bands_and_a_slope_gives_a_formula():
    steps = fitting.Fitter(needs(lambda size, dice: (3 if size < 2 else 50) * dice.uniform(0.8, 1))).best(0.05)
    assert [(band.to_gb, band.mem) for band in steps.bands] == [(2, 4), (50, 56)]
    slope = fitting.Fitter(needs(lambda size, dice: (4 + 4 * size) * dice.uniform(0.8, 1))).best(0.05)
    assert [band.mem for band in slope.bands] == ["int(5 + 5 * input_size)"]


def test_long_jobs_are_spared_a_rerun_that_short_ones_can_bear():
    dice = random.Random(3)
    is_large = [dice.random() < 0.04 for _ in range(2000)]
    peaks_gb = [7 if large else 3.3 for large in is_large]

    def amount(hours_of_the_large):
        hours = [hours_of_the_large if large else 1 for large in is_large]
        return fitting.Fitter(fitting.Needs([1] * 2000, peaks_gb, hours, [1] * 2000)).best(0.1).bands[0].mem

    assert (amount(1), amount(100)) == (4, 8)


def test_a_limit_beats_the_share():
    jobs = needs(lambda size, dice: dice.uniform(10, 100))
    fit = fitting.Fitter(jobs, [Limit(most_gb=62.5)]).best(0.05)
    assert max(band.mem for band in fit.bands) == 62
    assert fit.failing > 0.3
    assert fitting.Fitter(jobs, [Limit(most_gb=8), Limit(least_gb=16)]).best(0.05) is None


def test_a_killed_job_is_counted_with_all_its_reruns():
    assert [fitting.asked_in_all(4, need) for need in (4, 5, 8, 9)] == [4, 12, 12, 28]


def test_rounding_makes_no_shared_cgroup():
    dice = random.Random(2)
    seen = [(dice.choice("ab"), dice.lognormvariate(1, 0.3)) for _ in range(2000)]
    assert peaks.shared_in((tool, Used(mem_gb=round(peak, 1))) for tool, peak in seen) == set()
    seen += [(name, 2.8) for name in "ababab"]
    assert peaks.shared_in((tool, Used(mem_gb=peak)) for tool, peak in seen) == {2.8}
