from traces.documents.base import Document


class Private(Document):
    """What a config gives away, and so what is to be hidden in whatever is made from it."""

    secrets: set[str] = set()
    people: set[str] = set()

    def merge(self, other: "Private") -> None:
        self.secrets |= other.secrets
        self.people |= other.people
