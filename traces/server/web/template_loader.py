"""Keeps the indentation of our templates out of the pages, where a table would repeat it on every row."""

import re

from django.template import Origin
from django.template.loaders import filesystem

_INDENTATION = re.compile(r"^ +", re.MULTILINE)


class Loader(filesystem.Loader):
    def get_contents(self, origin: Origin) -> str:
        """Only the template's own text loses it, before any value is filled in. Line numbers stay."""
        return _INDENTATION.sub("", super().get_contents(origin))
