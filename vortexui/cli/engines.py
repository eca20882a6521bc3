from argparse import Namespace
from collections.abc import Sequence

from traces.engine.client import Engine
from traces.engine.process import Child


def engine_for(paths: Sequence[str], options: Namespace) -> Engine:
    child = Child("tpv")  # it imports TPV while this process imports the readers and reads the files
    try:
        from vortexui.cli.inputs import config_files

        return Engine(config_files(paths, options), plain=getattr(options, "plain", False), child=child)
    except BaseException:
        child.close()
        raise
