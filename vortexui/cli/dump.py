import sys
from argparse import Namespace

from traces.analysis.config import dumps
from traces.engine.client import Engine
from vortexui.cli.config_files import config_files


def dump(options: Namespace) -> int:
    with Engine(config_files(options.config, options)) as engine:
        sys.stdout.write(dumps.dump_as(engine.dump(), options.format))
    return 0
