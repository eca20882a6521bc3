"""Deletes what has no effect from a site's files, and proves on the routing tables that no job notices."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from traces.config import ownership
from traces.config.installed import Installed
from traces.config.matching import matching
from traces.config.repairs import Repairer
from traces.documents.base import InputError
from traces.documents.config import Config
from traces.documents.files import Upload, with_texts
from traces.documents.findings import Finding, Repair
from traces.documents.installed import SiteFacts
from traces.engine.client import Engine
from traces.lint import as_written, lint, site_findings
from traces.lint.repeats import Repeat, Repeats, note
from traces.review.tables import TableComparer
from traces.table.tools import name_of
from traces.table.trees import Advance
from traces.workflows import importing, reviewing

NOTHING = "Nothing was found that can be deleted."


@dataclass
class CleanUp:
    notes: list[Finding] = field(default_factory=list)  # on what is deleted
    texts: dict[str, str] = field(default_factory=dict)  # of the uploads that change
    kept: int = 0  # how many entries stay as they are, since the proof failed or their lines are a template's


def clean_up(
    engine: Engine,
    uploads: Sequence[Upload],
    site: SiteFacts,
    assemble: Callable[[list[Upload]], importing.Imported],
    advance: Advance = lambda tools: None,
) -> CleanUp:
    """Find what can be deleted. `assemble` reads edited uploads as the engine's were, so the very text is proven."""
    config = engine.config
    foreign = ownership.foreign_files(site_findings.files_of(engine), site)
    repairer = Repairer(config, engine.files, uploads, foreign)
    repeats = Repeats(config, foreign, Installed(site).ids)
    found = [*repeats.sure(), *repeats.doubtful()]
    # A comment that silences the note also keeps the lines.
    found = [one for one in found if as_written.checked(lint.settled(config, [note(one)]), engine.files)]
    possible = [one for one in found if _can_be_deleted(repairer, one)]
    # Settings that repeat others mostly leave each merged entry as it was, and then no table needs to be made. So they
    # go first, and the rest is compared with the result.
    settings = [one for one in possible if one.is_sure and "" not in one.parts]
    proven: list[Repeat] = []
    texts: dict[str, str] = {}
    with ExitStack() as engines:
        for left in (settings, [one for one in possible if one not in settings]):
            while left:
                tried = repairer.texts(Repair(deletes=[at for one in (*proven, *left) for at in one.parts.values()]))
                after = engines.enter_context(assemble(with_texts(uploads, tried)).engine())
                if not (suspects := _suspects(config, left, *_compare(engine, after, site, advance))):
                    proven, texts, engine = [*proven, *left], tried, after
                    break
                after.close()
                left = [one for one in left if one not in suspects]
    kept = sum(one.is_sure for one in found if one not in proven)
    return CleanUp(lint.settled(config, map(note, proven)), texts, kept)


def _suspects(config: Config, tried: list[Repeat], changed: list[str], incomplete: list[str]) -> list[Repeat]:
    """Return what may have changed a table. A rule that only the tables can clear is suspected first."""

    def met_by(tools: list[str]) -> list[Repeat]:
        entries = (entry for tool in tools for entry, _ in matching(config, "tools", tool))
        places = {layer.place for entry in entries for layer in config.own_layers(entry)}
        return [one for one in tried if one.definition.place in places]

    doubtful = [one for one in met_by([*changed, *incomplete]) if not one.is_sure]
    return doubtful or ((met_by(changed) or tried) if changed else [])


def _can_be_deleted(repairer: Repairer, repeat: Repeat) -> bool:
    with suppress(InputError):
        return bool(repairer.texts(Repair(deletes=list(repeat.parts.values()))))
    return False


def _compare(before: Engine, after: Engine, site: SiteFacts, advance: Advance) -> tuple[list[str], list[str]]:
    """Return the ids of the tools whose tables differ or may hide a change, and of those with incomplete ones."""
    tables = TableComparer((before, after), reviewing.changes_between(before, after), [], site)
    tools = tables.reach.tools
    tally = tables.compare(tools, advance).tally

    def ids(names: set[str]) -> list[str]:
        return [*names, *(tool.id for tool in tools if name_of(tool) in names)]

    hiding = (untried for untried in tally.untried.values() if untried.hides_the_change)
    changed = {name for group in tally.rows.values() for name in group.tools}
    changed.update(name for untried in hiding for name in untried.tools)
    return ids(changed), ids({name for untried in tally.untried.values() for name in untried.tools})
