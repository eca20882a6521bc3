"""Repositories on other hosts: their addresses, their pages on a forge, and fetching from them."""

import base64
import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from traces.documents.base import InputError, bad_input
from traces.sources.config import fetch
from traces.sources.config.repository.git import Git

FETCH_SECONDS = 900
_SSH = re.compile(r"(?:ssh://)?[\w.-]+@(?P<host>[\w.-]+)(?::\d+(?=/))?[:/](?P<path>.+)")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# By a word in the host's name, what stands before a commit in the address of a file, and in that of the commit.
_FORGES = {
    "github": ("blob", "commit"),
    "gitlab": ("-/blob", "-/commit"),
    "codeberg": ("src/commit", "commit"),
    "forgejo": ("src/commit", "commit"),
    "gitea": ("src/commit", "commit"),
}


def web_address(url: str) -> str | None:
    """Return the address without any password that stands in it."""
    if ssh := _SSH.fullmatch(url):
        url = f"https://{ssh['host']}/{ssh['path']}"
    found = re.fullmatch(r"(https?://)(?:[^/]*@)?([\w.:-]+/[\w./~-]+?)(?:\.git)?/?", url)
    return found[1] + found[2] if found else None


def _on_forge(url: str | None, sha: str, page: int) -> str | None:
    address = web_address(url or "")
    host = urlsplit(address or "").netloc
    parts = next((parts for word, parts in _FORGES.items() if word in host), None)
    return f"{address}/{parts[page]}/{sha}" if parts else None


def files_address(url: str | None, sha: str) -> str | None:
    return _on_forge(url, sha, 0)


def commit_address(url: str | None, sha: str) -> str | None:
    return _on_forge(url, sha, 1)


def same_host(one: str, other: str) -> bool:
    return fetch.is_url(one) and one.lower().split("/")[:3] == other.lower().split("/")[:3]


def submodule_address(parent: str, url: str) -> str:
    if url.startswith(("./", "../")):
        return urljoin(f"{parent.rstrip('/')}/", url)
    return url if fetch.is_url(url) else web_address(url) or url


def check_allowed(url: str, credential: str = "") -> None:
    if _SSH.fullmatch(url) and not fetch.is_url(url):
        raise bad_input(f"Only HTTPS is used for fetching. Give {web_address(url)}, with a token if it is private.")
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise bad_input("This is neither a URL nor a path.") from error
    if not fetch.is_url(url) or not url.isprintable():
        raise bad_input("Give a URL that starts with https://, or a path that starts with a slash.")
    if "@" in parts.netloc:
        raise bad_input("The URL holds a user or a password. Give that as the token, where it is not shown.")
    if parts.netloc.lower() not in fetch.allowed_hosts():
        raise bad_input(f"{parts.netloc} is not in VORTEXUI_FETCH_HOSTS, so nothing is fetched from it.")
    if credential and parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise bad_input("A token is not sent without encryption. Use https://.")


def _access(url: str, credential: str) -> dict[str, str]:
    """Return git's environment for a repository.

    The credential goes there, since other users can read a command line. Redirects could lead to any host.
    """
    check_allowed(url, credential)
    settings = {"http.followRedirects": "false", "http.lowSpeedLimit": "1000", "http.lowSpeedTime": "60"}
    if credential:
        pair = credential if ":" in credential else f"oauth2:{credential}"
        settings["http.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"
    environment = {"GIT_ALLOW_PROTOCOL": "http:https", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (name, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def mirror_at(folder: Path) -> Git:
    git = Git(folder)
    if not (folder / "HEAD").exists():
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        git.run("init", "--quiet", "--bare", "--template=")
    return git


def _from_remote(git: Git, url: str, credential: str, command: list[str], *refs: str) -> str:
    # GitLab answers an address without this ending by a redirect.
    address = url if url.rstrip("/").endswith(".git") or not files_address(url, "") else f"{url.rstrip('/')}.git"
    access = _access(address, credential)
    try:
        return git.run(*command, "--", address, *refs, more=access, seconds=FETCH_SECONDS).decode(errors="replace")
    except InputError as error:
        if re.search("could not read Username|Authentication failed|error: 40[13]", str(error)):
            wanted = "does not accept the token" if credential else "is private or does not exist. Give a token"
            raise bad_input(f"{url} {wanted}.") from error
        if "find remote ref" in str(error):
            raise bad_input(f"The repository has no branch {refs[0].rpartition('refs/heads/')[2]}.") from error
        if re.search(r"error: 30\d", str(error)):
            raise bad_input(f"{url} has moved. Give its new address, since redirects are not followed.") from error
        raise


def default_branch(git: Git, url: str, credential: str) -> str:
    listed = _from_remote(git, url, credential, ["ls-remote", "--symref"], "HEAD")
    if found := re.match(r"ref: refs/heads/(\S+)", listed):
        return found[1]
    raise bad_input("The repository names no default branch. Say which branch to follow.")


def fetch_branch(git: Git, url: str, credential: str, branch: str) -> None:
    """`*` is every branch."""
    command = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]
    _from_remote(git, url, credential, command, f"+refs/heads/{branch}:refs/heads/{branch}")
