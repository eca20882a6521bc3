"""Stands for the input size of a job whose source did not give one. Any use of it leaves the job undecided."""

from typing import NoReturn

from traces.engine.child import gaps

_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow")
_CONVERSIONS = ("bool", "int", "float", "round", "trunc", "floor", "ceil", "abs", "neg", "pos", "str", "format")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def refuse(*ignored: object) -> NoReturn:
    error = gaps.SizeNotKnown()
    raise gaps.failure(error, error.lack.kind, error.lack.name)


class UnknownSize:
    """TPV works out `input_size` for all code that mentions it, even where an earlier condition settles the matter."""

    def __repr__(self) -> str:
        return "(not known)"


for _name in (*_OPERATORS, *(f"r{operator}" for operator in _OPERATORS), *_CONVERSIONS, *_COMPARISONS):
    setattr(UnknownSize, f"__{_name}__", refuse)

UNKNOWN_SIZE = UnknownSize()
