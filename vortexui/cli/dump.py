import sys
from argparse import Namespace

from traces.analysis.config import dumps
from traces.engine.client import Engine
from vortexui.cli import load_failures
from vortexui.cli.config_files import imported_config


def dump(options: Namespace) -> int:
    imported = imported_config(options.config, options)
    with Engine(imported.files) as engine, load_failures.at_their_places(imported):
        sys.stdout.write(dumps.dump_as(engine.dump(), options.format))
    return 0
