"""What an ordinary job of a tool gets at each input size, as its routing table says."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from traces.documents.answers import Answer
from traces.documents.config import Config, Definition
from traces.documents.decision import Outline
from traces.documents.job import Job, Tool
from traces.engine.regions import Region, example_job
from traces.sizing.documents import Band, Sizes
from traces.sizing.lookup import Given, Lookup
from traces.table import cases, words
from traces.table.documents import Row, ToolTable


class Stretch(NamedTuple):
    """A band, with a job that lies in it and what TPV used for that job."""

    band: Band
    example: Job
    outline: Outline


def sizes_of(region: Region) -> Sizes:
    start, end = words.band_of(region.get("size"))
    return Sizes(from_gb=start[0], to_gb=None if end == words.ANY_SIZE[1] else end[0])


def _band(sizes: Sizes | Row, answer: Answer | Row) -> Band:
    given = Given.by(answer)
    return Band(from_gb=sizes.from_gb, to_gb=sizes.to_gb, mem=given.mem, cores=given.cores)


def of_table(table: ToolTable) -> list[Band]:
    return joined(_band(row, row) for row in table.rows if row.kind == "ordinary" and row.outcome == "scheduled")


def stretches(lookup: Lookup, tool: Tool) -> list[Stretch]:
    paths = [
        (region, answer)
        for region, answer in cases.leaves(lookup.tree(tool), {})
        if (answer.asks or answer.gets)
        and all(values.is_usual for subject, values in region.items() if subject != "size")
    ]
    examples = [example_job(tool, region) for region, _ in paths]
    outlines = list(lookup.engine.outline(examples, lookup.skip_rules))
    found = []
    for (region, answer), example, outline in zip(paths, examples, outlines, strict=True):
        band = _band(sizes_of(region), answer)
        if definition := setter(lookup.engine.config, outline):
            band = band.but(at=definition.at("mem"), rule=definition.rule)
        found.append(Stretch(band, example, outline))
    return found


def joined(bands: Iterable[Band]) -> list[Band]:
    """Put the bands in order, and make one of neighbours that are equal."""
    line: list[Band] = []
    for band in sorted((band for band in bands if band.from_gb < band.end), key=lambda band: band.from_gb):
        if line and line[-1].but(from_gb=line[-1].to_gb, to_gb=band.to_gb) == band:
            line[-1] = line[-1].but(to_gb=band.to_gb)
        else:
            line.append(band)
    return line


def used_by(config: Config, outline: Outline) -> Iterator[Definition]:
    """Yield the definitions that applied to the job: the entries, and then the rules that matched."""
    yield from (config.definitions[index] for index in outline.used if not config.definitions[index].rule)
    rules = {rule.layers[-1]: rule for rule in config.rules}
    yield from (definition for index in outline.matched if index in rules for definition in config.layers(rules[index]))


def setter(config: Config, outline: Outline) -> Definition | None:
    """Return the definition that sets the memory which the job asks for."""
    setters = [each for each in used_by(config, outline) if "mem" in each.fields and each.kind != "destinations"]
    return setters[-1] if setters else None
