"""The bare copies of followed branches on this machine."""

import shutil
from pathlib import Path

from django.conf import settings

from traces.server.models import FollowedBranch


def _folder() -> Path:
    return Path(settings.DATA) / "repositories"


def of(branch: FollowedBranch) -> Path:
    return _folder() / str(branch.site_id)


def remove_unused() -> None:
    folders = list(_folder().glob("*"))
    used = {str(number) for number in FollowedBranch.objects.values_list("site", flat=True)}
    for folder in folders:
        if folder.name not in used:
            shutil.rmtree(folder, ignore_errors=True)
