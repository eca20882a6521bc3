"""What sets each series of TPV apart. Each has one file, and the rest of the adapter asks it."""

import importlib
from importlib.metadata import version

from traces.documents.tpv import PACKAGE, series_of
from traces.engine.child.tpv.series.base import Series

TPV_VERSION = version(PACKAGE)
SERIES: Series = importlib.import_module(f"{__name__}.v{series_of(TPV_VERSION).replace('.', '_')}").SERIES
