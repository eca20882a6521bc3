"""Notices when config code asks for something that only a live Galaxy has."""

import dis
import sys
import traceback
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FrameType
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError

from traces.documents.trace import DATABASE, GapKind

E = TypeVar("E", bound=BaseException)
MAX_LACKS = 100


@dataclass
class Lack:
    kind: GapKind
    name: str
    detail: str
    line: int  # within the code block
    error: BaseException | None = None
    block: object = None
    in_words: bool = False  # the name describes what is lacking, and is no parameter's own
    of_input: bool = False  # it belongs to an input dataset


class SizeNotKnown(Exception):
    """Code used the input size of a job that does not give one."""

    def __init__(self) -> None:
        super().__init__("The size of the job's inputs is not known.")
        self.lack = Lack("size", "input_size", "", 1, self)


# For the job in hand.
noticed: list[Lack] = []


def is_config_code(frame: FrameType) -> bool:
    return frame.f_code.co_filename == "<string>" and "helpers" in frame.f_globals


def config_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_config_code(frame):
        if frame.f_code.co_name == "<module>":
            return None  # a library that is being imported looks around for itself
        frame = frame.f_back
    return frame


def notice(
    kind: GapKind,
    name: str,
    detail: str = "",
    error: BaseException | None = None,
    *,
    in_words: bool = False,
    of_input: bool = False,
) -> None:
    if not (frame := config_frame()):
        return
    if kind == "invented" and frame.f_lineno in _lines_that_log(frame.f_code):
        return  # no answer rests on it
    block = _block_of(frame)
    # A loop must not use up the room that a later, fatal lack needs.
    is_known = any(lack.block is block and lack.name == name and lack.kind == kind for lack in noticed)
    if len(noticed) < (2 * MAX_LACKS if error else MAX_LACKS) and (error or not is_known):
        noticed.append(Lack(kind, name, detail, frame.f_lineno, error, block, in_words, of_input))


@lru_cache(maxsize=1000)
def _lines_that_log(code: CodeType) -> set[int | None]:
    loading = (step for step in dis.get_instructions(code) if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"))
    return {step.positions.lineno for step in loading if step.positions and step.argval == "log"}


def _block_of(frame: FrameType) -> object:
    """Return something that is the same for all of one run of one block: its namespace, or the frame of a short cut."""
    is_short_cut = frame.f_code.co_name == "<module>" and frame.f_locals is not frame.f_globals
    return frame if is_short_cut else frame.f_globals


def failure(error: E, kind: GapKind, name: str, detail: str = "") -> E:
    notice(kind, name, detail, error)
    return error


def could_be_in_galaxy(error: ImportError) -> bool:
    """TPV is here whole, so what it lacks is lacking there too."""
    return (error.name or "").partition(".")[0] != "tpv"


def behind(error: BaseException) -> Lack | None:
    """Return the lack that led to this exception, even by way of a handler that then crashed."""
    cause: BaseException | None = error
    for _ in range(50):
        if cause is None:
            break
        for lack in noticed:
            if lack.error is cause:
                return lack
        if isinstance(cause, SizeNotKnown):  # TPV itself used the size, after config code had handed it on
            return cause.lack
        cause = cause.__cause__ or cause.__context__
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if is_config_code(frame)]
    if not frames:
        return None
    if isinstance(error, ImportError) and could_be_in_galaxy(error):  # by way of importlib
        return Lack("module", error.name or str(error), "", frames[-1].f_lineno, error)
    # Such as asking for the one row of an empty table. SQL without `text()` is refused anywhere.
    if isinstance(error, SQLAlchemyError) and not str(error).startswith("Textual SQL"):
        return Lack("live", DATABASE, "", frames[-1].f_lineno, error)
    block = _block_of(frames[0])
    return next((lack for lack in reversed(noticed) if lack.block is block and _could_cause(lack, error)), None)


def _is_in_version_helper(error: BaseException) -> bool:
    """What these do with a tool that has no version is TPV's answer, and differs between its releases."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    helpers = (frame.f_code.co_name for frame in frames if frame.f_globals.get("__name__") == "tpv.core.helpers")
    return any(name.startswith("tool_version_") for name in helpers)


def _could_cause(lack: Lack, error: BaseException) -> bool:
    """Return whether code might not have crashed this way on what a real Galaxy gives in place of our stop-gap."""
    is_on_none = isinstance(error, TypeError | AttributeError) and "NoneType" in str(error)
    is_on_content = isinstance(error, LookupError | ValueError | ZeroDivisionError)
    match lack.kind:
        case "untyped":
            return isinstance(error, TypeError | KeyError)
        case "left_out":
            return isinstance(error, TypeError) or is_on_content
        case "parameter" | "database":
            return is_on_none or is_on_content
        case "invented" if lack.detail == "None":
            return is_on_none and not _is_in_version_helper(error)
        case "invented":  # a made-up id, address or version is as good as a real one, but a dataset's name is not
            return lack.of_input and (is_on_none or is_on_content)
    return False


class NotOnThisTpv(Exception):
    """The question takes an adapter."""
