"""A job's time, as databases, spreadsheets and people write it. Raises ValueError where it would have to guess."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser as dates

from traces.documents.job_import import DateOrder

DATE_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")

_UNIVERSAL = ("UTC", "UT", "GMT", "Z")
# Hours from UTC. Names that several zones share are missing on purpose: AST, BST, CDT, CST, IST, PST.
_HOURS: dict[str, float] = {
    **dict.fromkeys(_UNIVERSAL, 0),
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "WAT": 1,
    "CAT": 2,
    "SAST": 2,
    "EAT": 3,
    "HKT": 8,
    "SGT": 8,
    "JST": 9,
    "KST": 9,
    "AWST": 8,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
}
_HALF_DAY = r"\s*[ap]\.?m\b\.?"
_CLOCK = rf"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF_DAY})?|{_HALF_DAY})"
# `date` prints the year after the zone, and JavaScript the zone's name after its offset.
_ZONED = re.compile(
    rf"(?P<local>.*?(?>{_CLOCK}))\s*[(\[]?(?P<name>[a-z][a-z_/]*(?:-[a-z_]+)*)?\s*"
    r"(?:(?P<sign>[-+])\s*(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?:\s*[(\[]?[a-z][a-z_/ ]*)?)?[)\]]?"
    r"(?P<year>\s+\d{4})?",
    re.IGNORECASE,
)
_ZONE_IN_HEADER = re.compile(
    rf"[\s_(\[]+((?:{'|'.join(_HOURS)}|[ABCIP]ST|CDT)(?:\s?[-+][\d:]+)?|[-+]\d\d:?\d\d|[a-z]{{5,}}/[a-z_/-]+)[)\]]?$",
    re.IGNORECASE,
)
_ZONED_DAY = re.compile(r"(\d{4}-\d\d-\d\d) ?(\+\d\d(?::?\d\d)?|Z)")
_LONGEST = 100
_SERIAL_DAY = re.compile(r"\d{5}([.,]\d+)?")
_PART_OF_DAY = re.compile(r"0([.,]\d+)?")
_EXCELS_FIRST_DAY = datetime(1899, 12, 30)


def read_time(value: Any, order: DateOrder | None) -> datetime | None:
    return read_date_and_time(None, value, order)


def read_date_and_time(date: Any, time: Any, order: DateOrder | None, zone: Any = None) -> datetime | None:
    """A sheet may have a column for each part. Galaxy's times are UTC, and so is any without a zone."""
    if not (date or time):
        return None
    whole = _as_written(date or time, order) if date is None or time is None else _joined(date, time, order)
    if whole.tzinfo:
        return whole
    if not zone:
        return whole.replace(tzinfo=UTC)
    text = f"{whole} {zone}"
    if not (whole := _as_written(text, order)).tzinfo:
        raise _unclear_zone(text)
    return whole


def split_header(header: str) -> tuple[str, str | None]:
    """Return a column's name, and the zone that it ends in, as in Time (AEDT)."""
    found = _ZONE_IN_HEADER.search(header) if len(header) <= _LONGEST else None
    return (header[: found.start()], found[1]) if found else (header, None)


def _as_written(value: Any, order: DateOrder | None) -> datetime:
    text = " ".join(str(value).replace("\N{MINUS SIGN}", "-").split())
    if len(text) > _LONGEST:
        raise _no_date(text[:_LONGEST])
    if _SERIAL_DAY.fullmatch(text):
        return _EXCELS_FIRST_DAY + _days(text)
    if day := _ZONED_DAY.fullmatch(text):  # fromisoformat would take the offset for the time of day
        text = f"{day[1]} 00:00{day[2]}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelt_time(text, order)


def _joined(date: Any, time: Any, order: DateOrder | None) -> datetime:
    day = _as_written(date, order)
    clock = str(time).strip()
    is_day_alone = day.hour == day.minute == day.second == 0
    if is_day_alone and _PART_OF_DAY.fullmatch(clock):
        return day + _days(clock)
    is_clock = re.match(_CLOCK, clock)
    whole = _as_written(f"{day.date()} {clock}" if is_clock else clock, order)
    if whole.date() != day.date() or (is_clock and not is_day_alone and whole.time() != day.time()):
        raise ValueError(f"the date {date!r} and the time {time!r} do not fit together. Leave one column out")
    return whole if whole.tzinfo else whole.replace(tzinfo=day.tzinfo)


def _days(number: str) -> timedelta:
    return timedelta(seconds=round(float(number.replace(",", ".")) * 24 * 3600))


def _no_date(text: str) -> ValueError:
    return ValueError(f"the time {text!r} is not a date. Write it as 2026-03-31 14:05")


def _unclear_zone(text: str) -> ValueError:
    return ValueError(f"the zone of {text!r} is unknown or has several meanings. Write it as an offset, such as +11:00")


def _spelt_time(text: str, order: DateOrder | None) -> datetime:
    # dateutil would drop a name that it does not know, and read UTC+11 as POSIX does, west of Greenwich.
    zoned = _ZONED.fullmatch(text)
    if not zoned or not (zoned["name"] or zoned["sign"]):
        return _local_time(text, order)
    time = _local_time(zoned["local"] + (zoned["year"] or ""), order).replace(tzinfo=_zone(zoned))
    if time.utcoffset() != time.replace(fold=1).utcoffset():
        raise ValueError(f"the clocks changed at {text!r}. Write its zone as an offset, such as +11:00")
    return time.replace(tzinfo=timezone(time.utcoffset() or timedelta()))


def _zone(zoned: re.Match[str]) -> tzinfo:
    name = zoned["name"] or "UTC"
    hours = _HOURS.get(name.upper())
    if zoned["sign"]:
        offset = (int(zoned["hours"]) + int(zoned["minutes"] or 0) / 60) * (-1 if zoned["sign"] == "-" else 1)
        if abs(offset) > 14 or (name.upper() not in _UNIVERSAL and hours != offset):
            raise _unclear_zone(zoned[0])
        hours = offset
    if hours is not None:
        return timezone(timedelta(hours=hours))
    if "/" not in name:
        raise _unclear_zone(zoned[0])
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _unclear_zone(zoned[0]) from None


def _local_time(text: str, order: DateOrder | None) -> datetime:
    zones = []

    def note_zone(name: str | None, offset: int | None) -> None:
        if name or offset is not None:
            zones.append(name)

    def parse(**options: Any) -> datetime:
        parsed: datetime = dates.parse(text, tzinfos=note_zone, **options)
        return parsed

    try:
        if re.fullmatch(r"[\d.,]+", text) and text.count(".") < 2:
            raise ValueError
        # With another default, a date that lacks its year, month or day comes out otherwise.
        month_first, check = (parse(default=datetime(year, year % 10, year % 10)) for year in (2001, 2003))
        if month_first != check:
            raise ValueError
        day_first = month_first if re.match(r"\d{4}", text) else parse(dayfirst=True)
    except (ValueError, OverflowError):
        raise _no_date(text) from None
    if zones:
        raise _unclear_zone(text)
    if order == "day-first" or (not order and re.match(r"\d\d?\.\d\d?\.", text)):
        return day_first
    if month_first != day_first and not order:
        raise ValueError(f"the date {text!r} could be day first or month first. Set the date order")
    return month_first
