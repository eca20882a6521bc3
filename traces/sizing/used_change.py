"""What a change means for jobs whose real use is known. It adds up over chunks."""

from collections import Counter

from traces.documents.loads import Totals


class UsedChange(Totals):
    # By the tool's id without its version.
    measured: Counter[str] = Counter()  # jobs with a peak
    resized: Counter[str] = Counter()  # of those, the ones whose memory changes
    too_small: Counter[str] = Counter()
    killed_get_more: Counter[str] = Counter()
    killed_get_less: int = 0
    shrunk: int = 0  # jobs that lose memory
    shrunk_unmeasured: int = 0
    # Of the too small.
    at_limit: int = 0
    shared: int = 0
    # Requested by the jobs that change and have a runtime, before and after.
    timed: int = 0
    gb_hours: tuple[float, float] = (0, 0)
    core_hours: tuple[float, float] = (0, 0)

    def add_hours(self, gb_hours: tuple[float, float], core_hours: tuple[float, float]) -> None:
        self.gb_hours = (self.gb_hours[0] + gb_hours[0], self.gb_hours[1] + gb_hours[1])
        self.core_hours = (self.core_hours[0] + core_hours[0], self.core_hours[1] + core_hours[1])
