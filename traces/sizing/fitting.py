"""The cheapest constant or straight line that lies above what each job needs."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, stats

from traces.sizing.documents import Formula

# Or a few high peaks that happen to lie at large inputs would make a slope.
LEAST_CORRELATION = 0.3
# A line must ask for this much less than a constant to be worth reading.
WORTH_A_LINE = 0.9
Need = tuple[float, float]  # the input's size, and the memory


def _rounded(value: float, direction: Callable[[float], int]) -> float:
    """Round to two digits."""
    if value < 1e-9:
        return 0
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{direction(round(value / step, 6)) * step:.2g}")


def formula(needs: Sequence[Need], *, is_whole: bool, has_sizes: bool = True) -> Formula:
    sizes, amounts = np.array(needs).T
    per_gb = _rounded(_slope(sizes, amounts), math.ceil) if has_sizes else 0
    base = max(float((amounts - per_gb * sizes).max()), 0.1)
    # So that rounding the result takes nothing off.
    if per_gb:
        base += 1 if is_whole else 0.05
    fitted = Formula(base=math.ceil(base * 10) / 10, per_gb=per_gb, is_whole=is_whole)
    if is_whole and not per_gb:
        fitted.base = math.ceil(base)
    if has_sizes:
        fitted.most_gb = _rounded(sizes.max(), math.ceil)
        fitted.least_gb = _rounded(sizes.min(), math.floor) if sizes.min() > sizes.max() / 10 else None
    return fitted


def _slope(sizes: np.ndarray, amounts: np.ndarray) -> float:
    if not (np.ptp(sizes) and np.ptp(amounts)) or stats.spearmanr(sizes, amounts).statistic < LEAST_CORRELATION:
        return 0
    # Only a job that needs more than all with smaller inputs can touch a rising line.
    order = np.argsort(sizes)
    front = order[amounts[order] == np.maximum.accumulate(amounts[order])]
    below = -np.column_stack([np.ones(len(front)), sizes[front]])
    best = optimize.linprog([1, sizes.mean()], A_ub=below, b_ub=-amounts[front])
    return float(best.x[1]) if best.success and best.fun < WORTH_A_LINE * amounts.max() else 0
