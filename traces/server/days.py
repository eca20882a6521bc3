"""Days as ranges of time, by which an index can be used."""

from datetime import UTC, date, datetime, time, timedelta


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def end_of(day: date) -> datetime:
    return start_of(min(day, date.max - timedelta(days=1))) + timedelta(days=1)
