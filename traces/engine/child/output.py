"""Sends config code's prints and log lines to the trace."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

Sink = Callable[[str, str], None]


class _Handler(logging.Handler):
    def __init__(self, sink: Sink) -> None:
        super().__init__()
        self.sink = sink

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):
            text = f"{record.msg} {record.args}"
        if record.exc_info and (error := record.exc_info[1]):
            text += f"\n{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        self.sink(record.levelname.lower(), text)


class _Printer(io.StringIO):
    def __init__(self, sink: Sink) -> None:
        super().__init__()
        self.sink = sink
        self.pending = ""

    def write(self, text: str) -> int:
        *lines, self.pending = (self.pending + text).split("\n")
        for line in lines:
            self.sink("print", line)
        return len(text)


def silence() -> None:
    logging.root.setLevel(logging.DEBUG)
    logging.getLogger("sqlalchemy").setLevel(logging.CRITICAL)
    logging.disable()


@contextmanager
def captured(sink: Sink) -> Iterator[None]:
    handler = _Handler(sink)
    printer = _Printer(sink)
    logging.root.addHandler(handler)
    logging.disable(logging.NOTSET)
    try:
        with redirect_stdout(printer), redirect_stderr(printer):
            yield
    finally:
        if printer.pending:
            sink("print", printer.pending)
        logging.disable()
        logging.root.removeHandler(handler)
