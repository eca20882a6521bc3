"""Numbers as spreadsheets write them."""

import re

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def without_spaces(cell: object) -> str:
    """Some countries set thousands apart by a space or an apostrophe."""
    return re.sub(r"[\s'’]", "", str(cell))


def read_number(digits: str, named: str, separator: str, *, is_whole: bool = False) -> float:
    """`named` is the cell in an error. Where semicolons separate cells, a point may well mark thousands."""
    grouped = _GROUPED.fullmatch(digits)
    if "," in digits and "." in digits:
        digits = digits.replace(min(",.", key=digits.rindex), "")
    elif grouped and (grouped[2] or is_whole):
        digits = digits.replace(grouped[1], "")
    elif grouped and (grouped[1] == "," or separator == ";"):
        raise ValueError(f"{named} could be thousands or a decimal. Write it with another number of decimals")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError(f"{named} is not a number") from None
