"""Sizes as admins type them."""

import re

GB_IN = {"b": 1024.0**-3, "k": 1024.0**-2, "m": 1024.0**-1, "g": 1.0, "t": 1024.0}  # by a unit's first letter
_EXAMPLES = "Give a size such as 6, 1.5 GB or 500 MB."
_SIZE = re.compile(r"(?P<number>.*?)\s*(?:(?P<unit>[kmgt])(?:i?b)?|(?P<bytes>b)(?:ytes?)?)?", re.IGNORECASE | re.DOTALL)


def gigabytes(text: str) -> float:
    """A bare number is in GB. Units go by 1,024, as TPV's `input_size` does."""
    found = _SIZE.fullmatch(text.strip()) if len(text) < 100 else None
    if not found:
        raise ValueError(_EXAMPLES)
    if re.search(r",\d{3}\b", found["number"]):
        raise ValueError(f"“{text}” could be thousands or a fraction. Leave out the comma, or use a point.")
    try:
        amount = float(found["number"].replace(",", "."))
    except ValueError:
        raise ValueError(_EXAMPLES) from None
    return amount * GB_IN[(found["unit"] or found["bytes"] or "g").lower()]
