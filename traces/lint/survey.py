"""The made-up jobs with which lint looks for crashes and for tools that nothing takes."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from traces.config import variations
from traces.config.installed import names_tools
from traces.config.matching import matching
from traces.config.mentions import Groups, Mentions, definitions_of, entries_for, everywhere
from traces.config.possible_ids import is_possible, tool_ids
from traces.config.probes import probe
from traces.config.real_tools import RealTools
from traces.config.tool_index import split_version, with_version
from traces.config.variations import UNLISTED_TOOL, Dimensions
from traces.documents.code import code_fields
from traces.documents.config import Config, Entry, section
from traces.documents.job import Job, Tool, User

# Tools with different tags, on which the code that every job meets is tried.
MOST_REPRESENTATIVES = 6
MOST_NAMED_TOOLS = 10
COMBINATIONS = 12
_NEW_VERSION = "9999"


class Survey:
    def __init__(self, config: Config, installed: Sequence[str] = ()) -> None:
        self.config = config
        self.real = RealTools([config], installed)
        self.tools = self._tools()
        self.groups = Groups(config).all
        self.all_code = everywhere(config)

    def _tools(self) -> dict[str, Entry]:
        """An id for each entry, and each installed tool that has one: a broad key stands for many."""
        config = self.config
        tools = {self.real.in_place_of(name) or name: entry for name, entry in tool_ids(config).items()}
        for name in self.real.distinct():
            if own := [entry for entry, _ in matching(config, "tools", name) if names_tools(config, entry)]:
                tools.setdefault(name, own[-1])
        return tools

    def _probe(self, tool_id: str) -> Job:
        """Only a Tool Shed id holds its version."""
        is_real = "/" in tool_id and tool_id in self.real.versions_of(tool_id)
        return probe(tool_id).but(tool=Tool.by_id(tool_id)) if is_real else probe(tool_id)

    def plain(self) -> list[Job]:
        """A small job of an ordinary user for each tool."""
        return [self._probe(name) for name in dict.fromkeys([UNLISTED_TOOL, *self.tools])]

    def own_code(self, job: Job) -> Mentions:
        """Without the default entry's, unless the tool gives that something to work on."""
        config = self.config
        entries = entries_for(config, job.but(user=None))
        mentions = Mentions.of(config, entries)
        own = [definition for definition in mentions.definitions if definition.key != config.default]
        context = {field.removeprefix("context.") for definition in own for field in definition.fields}
        fed = [held for held, names in self._default_code if names & context]
        return mentions.only([*own, *(config.definitions[index] for index in fed)])

    @cached_property
    def _default_code(self) -> list[tuple[int, set[str]]]:
        """The default entry's rules, each with the names that it reads."""
        config = self.config
        default = config.by_key.get(("tools", config.default or ""))
        layers = [layer for rule in config.rules_of(default) for layer in rule.layers] if default else []
        return [(layer, Mentions([config.definitions[layer]], {}).names_read()) for layer in layers]

    def of_tool(self, job: Job, code: Mentions) -> Iterator[Job]:
        """Each side of what the tool's own code tests."""
        if not code.reads("") and not code.names_read():
            return
        held = variations.dimensions([code])
        # One job between each two thresholds reaches every rule, and a thousand tools have such rules.
        if thresholds := code.sizes():
            below = [thresholds[0] / 2] if thresholds[0] <= job.size_gb else []
            held["size"] = variations.sizes([*below, *(size * 1.01 or job.size_gb for size in thresholds)])
        if not code.names_read() & {"user", "job"}:
            del held["anonymous"]
        yield from _varied(job, held)
        if "tool" in code.names_read():
            yield from (job.but(tool=self._probe(name).tool) for name in self.real.versions_of(job.tool.id))

    def of_everyone(self, user: User | None) -> Iterator[Job]:
        """For the default entry's code, and that of each role and user."""
        config = self.config
        defaults = [entry for entry in config.entries if config.is_default(entry)]
        held = self._dimensions(defaults)
        yield from _varied(probe(UNLISTED_TOOL).but(user=user), held)
        for name in self._named_by(defaults):
            yield from (self._probe(name), self._probe(name).but(user=None))
        for group in self.groups:
            yield from (self._probe(name).but(user=group.user) for name in self._representatives)
            job = probe(UNLISTED_TOOL).but(user=group.user)
            own = [entry for entry in entries_for(config, job) if entry.kind != "tools" and entry not in defaults]
            if own:
                yield from _varied(job, self._dimensions(own))
                yield from (self._probe(name).but(user=group.user) for name in self._named_by(own))

    def of_destination(self, entry: Entry, job: Job) -> Iterator[Job]:
        """`job` is one that fits it."""
        return _varied(job, self._dimensions([entry]))

    def to_place(self, job: Job) -> list[Job]:
        """What an ordinary user could do to have the tool placed after all."""
        held = variations.dimensions([Mentions.of(self.config, entries_for(self.config, job))])
        kept = {name: held[name] for name in held if name.startswith(("datasets", "size", "param", "version", "ext"))}
        jobs = [*variations.singly(job, kept), *(job.with_size(size) for size in (0.0, 1.0, 100.0))]
        tool_id = with_version(split_version(job.tool.id)[0], _NEW_VERSION)
        newer = job.but(tool=Tool.by_id(tool_id, _NEW_VERSION, version_made_up=True))
        is_same_tool = entries_for(self.config, newer) == entries_for(self.config, job)
        return [*jobs, newer] if is_same_tool else jobs

    def _dimensions(self, entries: list[Entry]) -> Dimensions:
        return variations.dimensions([self.all_code.only(definitions_of(self.config, entries))])

    def _named_by(self, entries: list[Entry]) -> list[str]:
        texts = self.all_code.only(definitions_of(self.config, entries)).tools()
        known = [*self.tools, *(versions[-1] for versions in self.real.by_stem.values())]
        names = (next((name for name in known if text in name), text) for text in texts)
        return list(filter(is_possible, names))[:MOST_NAMED_TOOLS]

    @cached_property
    def _representatives(self) -> list[str]:
        by_tags = {self.config.tags(entry).model_dump_json(): name for name, entry in reversed(self.tools.items())}
        return [UNLISTED_TOOL, *list(by_tags.values())[:MOST_REPRESENTATIVES]]


def runs_after_matching(code: Mentions) -> bool:
    """Whether some of it runs, or feeds what runs, once destinations are matched. Ranking is slow."""
    for definition in code.definitions:
        is_template = any(block.is_template and "{" in block.text for block in code_fields(definition))
        feeds = bool(definition.rule and section(definition.fields, "context"))
        if is_template or feeds or "rank" in definition.fields or "entity" in str(definition.fields.get("execute")):
            return True
    return False


def _varied(job: Job, held: Dimensions) -> Iterator[Job]:
    yield from variations.singly(job, held)
    # A rule for large jobs may read the user or the history.
    lacking = [variation for name in ("anonymous", "history") for variation in held.get(name, ())]
    for size in held.get("size", ()):
        yield from (lack.apply(size.apply(variations.answerable(job, held))) for lack in lacking)
    if len(held.keys() - {"anonymous", "history"}) > 1:
        yield from variations.together(job, held, COMBINATIONS)
