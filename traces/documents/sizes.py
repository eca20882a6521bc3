"""Reads numbers and sizes as admins type them and spreadsheets write them. What is unclear raises ValueError."""

import math
import re
from contextlib import suppress

_GB_IN = {"b": 1024.0**-3, "k": 1024.0**-2, "m": 1024.0**-1, "g": 1.0, "t": 1024.0}  # by a unit's first letter
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_SIZE = re.compile(r"([\d.,]+(?:e[-+]?\d+)?)([kmgt]?)i?(b?)(?:ytes?)?")


def without_spaces(cell: object) -> str:
    """Take out the spaces and apostrophes by which some countries set thousands apart."""
    return re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d))| (?!\d)", "", " ".join(str(cell).split()))


def lacks_unit(cell: object) -> bool:
    """Return whether the cell is a bare number. Zero needs no unit."""
    return bool(re.fullmatch(r"[0.,]*[1-9][\d.,]*(e[-+]?\d+)?", without_spaces(cell).lower()))


def read_number(cell: object, named: str, separator: str = "", *, thousands: str = "") -> float:
    """Read a number. `named` is the cell in an error, and `thousands` has the marks that are known to group digits.

    Where semicolons separate cells, a point may well mark thousands.
    """
    digits = without_spaces(cell)
    grouped = _GROUPED.fullmatch(digits)
    if "," in digits and "." in digits:
        digits = digits.replace(min(",.", key=digits.rindex), "")
    elif grouped and (grouped[2] or grouped[1] in thousands):
        digits = digits.replace(grouped[1], "")
    elif grouped and (grouped[1] == "," or separator == ";"):
        raise ValueError(f"{named} could be thousands or a decimal. Write it with another number of decimals")
    with suppress(ValueError):
        if math.isfinite(number := float(digits if thousands == "," else digits.replace(",", "."))):
            return number
    raise ValueError(f"{named} is not a number")


def gigabytes(value: object, unit: str = "gb", separator: str = "", name: str = "the size") -> float:
    """Read a size, which is in `unit` unless it has its own. Units go by 1,024, as TPV's `input_size` does."""
    named = f"{name} {value!r}"
    found = _SIZE.fullmatch(without_spaces(value).lower())
    if not found:
        raise ValueError(f"{named} is not a number. Give a size such as 6, 1.5 GB or 500 MB")
    unit = found[2] + found[3] or unit
    return read_number(found[1], named, separator, thousands=",." if unit == "b" else "") * _GB_IN[unit[0]]
