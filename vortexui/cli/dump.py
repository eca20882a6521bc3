import sys
from argparse import Namespace

from traces.config import dumps
from traces.documents.base import bad_input
from traces.engine.client import Engine
from vortexui.cli import load_failures
from vortexui.cli.config_files import imported_config


def dump(options: Namespace) -> int:
    imported = imported_config(options.config, options)
    if not imported.tpv.has_adapter:
        raise bad_input(f"The merged config of TPV {imported.tpv.label} cannot be seen. That takes 3.1, 3.2 or 3.3.0.")
    with Engine(imported.files, tpv=imported.tpv) as engine, load_failures.at_their_places(imported):
        sys.stdout.write(dumps.dump_as(engine.dump(), options.format))
    return 0
