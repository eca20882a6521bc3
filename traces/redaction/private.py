from traces.documents.loads import Totals


class Private(Totals):
    """What a config gives away, and so what is to be hidden in whatever is made from it."""

    secrets: set[str] = set()
    people: set[str] = set()
