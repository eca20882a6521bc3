"""What is known of a site's tools, and of whose its files are."""

from typing import Literal

from traces.documents.base import Document

Form = Literal["ephemeris", "galaxy"]


class ToolList(Document):
    """One file. Ephemeris names only repositories; Galaxy's API names tools and versions, but no hidden ones."""

    version: Literal[1] = 1
    name: str
    form: Form
    repositories: list[str] = []  # host/repos/owner/name
    tools: dict[str, list[str]] = {}  # the versions of each id without a version


class SiteFacts(Document):
    lists: list[ToolList] = []
    ran: list[str] = []  # tool ids of recorded jobs, which never show that a tool is not installed
    # Names or shell patterns of files, for which the admin has said whose they are.
    foreign_files: list[str] = []
    own_files: list[str] = []
    test_accounts: list[str] = []  # addresses or user names of accounts that only serve to test a destination
