"""Which plays and hosts of a repository get a TPV config, and the one that the admin means."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from traces.config.loading.assembly import assembling
from traces.config.loading.deployed_files import added_variables
from traces.documents.base import InputError, Problem, bad_input
from traces.documents.files import ImportOptions, Upload
from traces.documents.repository import Choice
from traces.engine.playbooks import Playbooks
from traces.sources.config import fetch, job_conf
from traces.sources.config.repository import helm
from traces.sources.config.repository.playbooks import find as find_playbooks
from traces.sources.config.repository.reader import CHOICE_FILE, MOST_SEARCHED, Reader
from traces.sources.config.repository.trees import Tree
from traces.sources.text import read_yaml

MOST_HOSTS_TRIED = 300


class Undecided(InputError):
    def __init__(self, choices: list[Choice]) -> None:
        self.choices = choices
        message = "This repository deploys several TPV configs. Choose one."
        super().__init__(Problem(message=message, needs="play", choices=[as_flags(one, choices) for one in choices]))


def as_flags(choice: Choice, among: list[Choice]) -> str:
    """The inventory is named only where the playbook has several."""
    rivals = {other.inventory for other in among if other.playbook == choice.playbook}
    said = choice.model_dump(exclude_none=True, exclude=set() if len(rivals) > 1 else {"inventory"})
    return shlex.join(part for name, value in said.items() for part in (f"--{name}", value))


def from_flags(flags: str) -> Choice:
    try:
        words = shlex.split(flags)
        return Choice(**{name.removeprefix("--"): value for name, value in zip(words[::2], words[1::2], strict=True)})
    except ValueError as error:
        raise bad_input("That is none of the choices.") from error


class _Kept(Choice):
    test_accounts: list[str] = []


def _kept(tree: Tree, folder: str) -> _Kept:
    upload = Reader(tree).read(posixpath.join(folder, CHOICE_FILE))
    written = (read_yaml(upload.name, upload.text) or {}) if upload else {}
    try:
        return _Kept.model_validate(written, extra="forbid")
    except ValidationError as error:
        message = "It takes only `playbook`, `host` and `inventory`, each a text, and `test_accounts`, a list of texts."
        raise bad_input(message, CHOICE_FILE) from error


def kept_choice(tree: Tree, folder: str = "") -> Choice:
    """Read the choice that the repository's own file makes. Its paths count from that file's folder."""
    return below(folder, Choice(**_kept(tree, folder).model_dump(exclude={"test_accounts"})))


def kept_test_accounts(tree: Tree, folder: str = "") -> list[str]:
    """Return those that the folder's file lists, or else those of the file at the repository's top."""
    return _kept(tree, folder).test_accounts or _kept(tree, "").test_accounts


def below(folder: str, choice: Choice) -> Choice:
    def moved(path: str | None) -> str | None:
        if not path:
            return None
        return posixpath.normpath(posixpath.join(folder, path)) + ("/" if path.endswith("/") else "")

    inventory = (
        ",".join(str(moved(path)).rstrip("/") for path in choice.inventory.split(",")) if choice.inventory else None
    )
    return Choice(playbook=moved(choice.playbook), host=choice.host or None, inventory=inventory)


def choose(
    playbooks: Playbooks, tree: Tree, folder: str, wanted: Choice, given: list[Upload], options: ImportOptions
) -> Choice:
    """Return an empty choice where there are only loose files."""
    reader = Reader(tree, MOST_SEARCHED)
    with assembling(lambda: [*reader.uploads.values(), *given]):
        try:
            choice = _choose(playbooks, reader, folder, wanted, given, options)
        except InputError:
            if wanted.playbook or not reader.is_exhausted:
                raise
        else:
            if wanted.playbook or not reader.is_exhausted or (not choice.playbook and _has_job_conf(reader, folder)):
                return choice
        # The search passes over files that it cannot read, so what it found or failed on says nothing.
        raise bad_input(
            f"The search for a playbook stopped at its limit of {MOST_SEARCHED:,} files, or of their size. "
            f"Name the playbook with --playbook or in {CHOICE_FILE}, or give the folder that holds the config."
        )


def _has_job_conf(reader: Reader, folder: str) -> bool:
    """Return whether a job_conf that needs no playbook's variables is among the files."""
    names = {posixpath.basename(path) for path in reader.files_below(folder)}
    return bool(names & {"job_conf.yml", "job_conf.yaml", "job_conf.xml"})


def _choose(
    playbooks: Playbooks, reader: Reader, folder: str, wanted: Choice, given: list[Upload], options: ImportOptions
) -> Choice:
    if wanted.playbook and (named := reader.read(wanted.playbook)) and helm.is_values(named):
        return Choice(playbook=wanted.playbook)
    paths = [wanted.playbook] if wanted.playbook else find_playbooks(reader, folder)
    found = []
    if paths:
        playbooks.start(reader.answer, added_variables(given, options), options.variables)
        found = _with_tpv(playbooks, paths, wanted)
    # A playbook without an inventory takes any name for a host, even a misspelt one.
    takes_any_host = wanted.host and not wanted.playbook and found and not found[0].inventory
    if takes_any_host and any(other.inventory for other in _with_tpv(playbooks, paths, Choice())):
        found = []
    if not found and wanted != Choice():
        raise _no_such_choice(playbooks, paths, wanted)
    found = found or list(_helm_values(reader, folder))
    if len(found) > 1:
        raise Undecided(found)
    return found[0] if found else Choice()


def _with_tpv(playbooks: Playbooks, paths: list[str], wanted: Choice) -> list[Choice]:
    """Plays that mention Galaxy or TPV are tried first. A play that only shares the variables comes last."""
    sharing: list[Choice] = []
    tried: list[Choice] = []
    for only_likely in (True, False):
        candidates = playbooks.candidates(paths, wanted, only_likely=only_likely)
        if wanted.playbook and len(candidates) == 1:
            return candidates  # whatever is wrong with it is said when it is read
        candidates = [choice for choice in candidates if choice not in tried][:MOST_HOSTS_TRIED]
        tried += candidates
        # Beside playbooks with an inventory, one without is a part that they share.
        for has_inventory in (True, False):
            group = [choice for choice in candidates if bool(choice.inventory) == has_inventory]
            verdicts = [(choice, _deploys(playbooks, choice, is_likely=only_likely)) for choice in group]
            if deploying := [choice for choice, verdict in verdicts if verdict]:
                return deploying
            sharing += [choice for choice, verdict in verdicts if verdict is False]
    bare = [choice for choice in tried if str(choice.playbook).endswith("/")]
    return sharing or bare or (tried if wanted.playbook else [])


def _deploys(playbooks: Playbooks, choice: Choice, *, is_likely: bool) -> bool | None:
    """Return None if the host has no TPV config at all. A likely play that cannot be read stays on the list."""
    try:
        playbooks.open(choice)
        conf = playbooks.job_conf()
        if not conf.file or ("tpv_config" not in conf.file.text and conf.file.text):
            return None
        reading = job_conf.read(conf.file.name, conf.file.text, lambda path: _text_at(playbooks, path))
    except InputError:
        return is_likely or None
    sources = [source for listed in reading.sources.values() for source in listed]
    paths = [source for source in sources if isinstance(source, str) and not fetch.is_url(source)]
    if not paths:
        return conf.is_deployed
    return any(playbooks.file_at(path, with_content=False).is_deployed for path in paths)


def _text_at(playbooks: Playbooks, path: str) -> str:
    file = playbooks.file_at(path).file
    return file.text if file else ""


def _no_such_choice(playbooks: Playbooks, paths: list[str], wanted: Choice) -> InputError:
    known = []
    if paths:
        with suppress(InputError):
            known = _with_tpv(playbooks, paths, Choice())
    message = f"With {as_flags(wanted, [wanted, Choice(playbook=wanted.playbook)])}, no play deploys a TPV config."
    choices = [as_flags(choice, known) for choice in known]
    return InputError(Problem(message=message, needs="play" if known else None, choices=choices))


def _helm_values(reader: Reader, folder: str) -> Iterator[Choice]:
    for path in reader.files_below(folder):
        if "values" in path.lower() and path.endswith((".yml", ".yaml")) and "/templates/" not in f"/{path}":
            with suppress(InputError):
                upload = reader.read(path)
                if upload and helm.is_values(upload):
                    yield Choice(playbook=path)
