"""A job's time, as databases, spreadsheets and people write it. Raises ValueError where it would have to guess."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from traces.documents.job_import import DateOrder

DATE_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")

# Hours from UTC. Names that several zones share are missing on purpose: AST, BST, CDT, CST, IST, PST.
_HOURS: dict[str, float] = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS |= {"MEZ": 1, "MESZ": 2, "MSK": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3}
_HOURS |= {"HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_HOURS |= {"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10}
_PLACE = r"[A-Za-z]{2,}/[A-Za-z_/-]+"  # such as Australia/Sydney
_ZONE_IN_HEADER = re.compile(
    rf"[\s_(\[]+((?:{'|'.join(_HOURS)}|[ABCIP]ST|CDT)(?:\s?[-+][\d:]+)?|[-+]\d\d:?\d\d|[a-z]{{3}}{_PLACE})[)\]]?$",
    re.IGNORECASE,
)
# dateutil would read UTC+11 as POSIX does, west of Greenwich. JavaScript spells the zone out after its offset.
_NOISE = re.compile(rf"(UTC|GMT) ?(?=[-+])|\([A-Za-z ]+ Time\)|{_PLACE}|[()\[\]]", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?")
_LONGEST = 100
_EXCELS_FIRST_DAY = datetime(1899, 12, 30)


class _UnclearZone(Exception):
    """This is no ValueError, which dateutil would turn into an error of its own."""


def read_time(time: Any, order: DateOrder | None, date: Any = None, zone: Any = None) -> datetime | None:
    """Read a time, of which a sheet may have each part in a column. One without a zone is UTC, as Galaxy's are."""
    if not (date or time):
        return None
    whole = _read(date or time, order) if date is None or time is None else _joined(date, str(time), order)
    if zone and not whole.tzinfo:
        whole = _read(f"{whole} {zone}", order)
    return whole if whole.tzinfo else whole.replace(tzinfo=UTC)


def split_header(header: str) -> tuple[str, str | None]:
    """Return a column's name, and the zone that it ends in, as in Time (AEDT)."""
    found = _ZONE_IN_HEADER.search(header) if len(header) <= _LONGEST else None
    return (header[: found.start()], found[1]) if found else (header, None)


def _joined(date: Any, clock: str, order: DateOrder | None) -> datetime:
    day = _read(date, order)
    is_day_alone = day.hour == day.minute == day.second == 0
    if is_day_alone and re.fullmatch(r"0([.,]\d+)?", clock):
        return day + _days(clock)
    is_clock = re.match(r"\d\d?(:| ?[ap]\.?m\b)", clock, re.IGNORECASE)
    whole = _read(f"{day.date()} {clock}" if is_clock else clock, order)
    if whole.date() != day.date() or (is_clock and not is_day_alone and whole.time() != day.time()):
        raise ValueError(f"the date {date!r} and the time {clock!r} do not fit together. Leave one column out")
    return whole if whole.tzinfo else whole.replace(tzinfo=day.tzinfo)


def _days(number: str) -> timedelta:
    return timedelta(seconds=round(float(number.replace(",", ".")) * 24 * 3600))


def _read(value: Any, order: DateOrder | None) -> datetime:
    text = " ".join(str(value).replace("\N{MINUS SIGN}", "-").split())
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _EXCELS_FIRST_DAY + _days(text)
    text = re.sub(r"^(\d{4}-\d\d-\d\d) ?(?=\+|Z$)", r"\1 00:00", text)  # dateutil takes a zone only after a time
    try:
        # Nearly all times are ISO, which Python reads a hundred times faster.
        readings = [datetime.fromisoformat(text)] if _ISO.fullmatch(text) else _readings(text)
    except _UnclearZone:
        raise ValueError(f"the zone of {text!r} is unknown or unclear. Write it as an offset, such as +11:00") from None
    except (ValueError, OverflowError):
        raise ValueError(f"the time {text[:_LONGEST]!r} is not a date. Write it as 2026-03-31 14:05") from None
    if order == "day-first" or (not order and re.match(r"\d\d?\.\d\d?\.", text)):
        return readings[-1]
    if not order and readings[0] != readings[-1]:
        raise ValueError(f"the date {text!r} could be day first or month first. Set the date order")
    return readings[0]


def _readings(text: str) -> list[datetime]:
    """Return the time with the month first, and then with the day first unless it starts with the year."""
    if len(text) > _LONGEST or re.fullmatch(r"(?!\d{8}$)\d+([.,]\d+)?", text):
        raise ValueError
    place = re.search(_PLACE, text)
    parse = partial(parser.parse, _NOISE.sub(" ", text).upper(), tzinfos=partial(_zone, place and place[0]))
    month_first = parse(default=datetime(2001, 1, 1))
    if month_first != parse(default=datetime(2003, 3, 3)):  # it lacks its year, month or day
        raise ValueError
    readings = [month_first] if re.match(r"\d{4}", text) else [month_first, parse(dayfirst=True)]
    if any(time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset() for time in readings):
        raise _UnclearZone  # the clocks changed in that hour
    return readings


def _zone(place: str | None, name: str | None, offset: int | None) -> tzinfo | None:
    """Look up a zone, and refuse a name that is not known, which dateutil would silently drop."""
    if name:
        if name not in _HOURS or (offset is not None and abs(offset) != abs(_HOURS[name]) * 3600):
            raise _UnclearZone
        return timezone(timedelta(hours=_HOURS[name]))
    if offset is not None:
        if abs(offset) > 14 * 3600:
            raise _UnclearZone
        return timezone(timedelta(seconds=offset))
    try:
        return ZoneInfo(place) if place else None
    except (KeyError, ValueError, OSError):
        raise _UnclearZone from None
