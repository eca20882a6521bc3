"""The user and the history that rule code sees."""

import re
from collections import defaultdict

from traces.documents import job as described
from traces.engine.child.galaxy.stand_in import Invented, StandIn

_UNNAMED = described.User()


class Role(StandIn):
    pass


class User(StandIn):
    def __init__(self, job: described.Job) -> None:
        user = job.user
        assert user
        is_imported = job.is_from_galaxy  # only then is an id of 1 more than the default
        has_address = user.email != _UNNAMED.email and "user" not in job.unknown
        super().__init__(
            "user",
            id=user.id if user.id != _UNNAMED.id or is_imported else Invented(user.id),
            email=user.email if has_address else Invented(user.email),
            username=user.username or Invented(user.effective_username),
            extra_preferences=defaultdict(lambda: None, user.preferences),
        )
        private, *others = user.all_roles
        self._roles = [Role("role", name=private, deleted=False, type="private")]
        self._roles += [Role("role", name=name, deleted=False) for name in others]

    def all_roles(self) -> list[Role]:
        return list(self._roles)

    all_roles_exploiting_cache = all_roles


class HistoryTagAssociation(StandIn):
    def __init__(self, text: str) -> None:
        text = re.sub(r"\s", "", re.sub("^#", "name:", text))
        name, value = [*re.split("[=:]", text, maxsplit=1), ""][:2]
        super().__init__("tag", user_tname=name, user_value=value or None, value=value.lower() or None)


class History(StandIn):
    def __init__(self, job: described.Job, user: User | None) -> None:
        tags = [HistoryTagAssociation(text) for text in job.history_tags]
        super().__init__("job.history", tags=tags, user=user)

    def make_tag_string_list(self) -> list[str]:
        return [":".join(filter(None, [tag.user_tname, tag.user_value])) for tag in self.tags]
