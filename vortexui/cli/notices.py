"""What commands say on standard error as they go."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from traces.documents.config import Config


@contextmanager
def progress(label: str, total: Callable[[], int | None]) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total())
        yield lambda done: bar.advance(task, done)


def warn_of_unknown_rules(skip_rules: Sequence[str], *configs: Config) -> None:
    known = {handle for config in configs for handle in config.known_rules(skip_rules)}
    for handle in skip_rules:
        if handle not in known:
            print(f"--skip-rule {handle}: the config has no such rule.", file=sys.stderr)
