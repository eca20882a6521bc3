"""Works out what is private in a config, from the files that it was made of and from what TPV made of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from traces.documents.config import Config
from traces.documents.files import ConfigFile, Upload
from traces.documents.routing import Routing
from traces.engine.client import Engine
from traces.redaction import people, secrets, spellings
from traces.redaction.config_values import EXPRESSION, variables_behind
from traces.redaction.named_people import people_named
from traces.redaction.private import Private
from traces.sources.config.scalars import Scalar, scalars


def private_in(
    configs: Iterable[Config],
    files: Sequence[ConfigFile],
    routing: Routing | None,
    uploads: Sequence[Upload],
    variables: Mapping[str, str],
) -> Private:
    files = [*files, *([routing.source, *routing.other_files] if routing else [])]
    rendered = {file.upload for file in files}
    beside = [upload for upload in uploads if upload.name not in rendered and not upload.name.endswith(".j2")]
    values = [scalar for upload in beside for scalar in scalars(upload.name, upload.text)]
    values += [Scalar((name,), text, text, []) for name, text in variables.items()]
    texts = {file.text for file in files} | {upload.text for upload in uploads}

    in_texts = (secret for text in texts for secret in _in_file(text))
    found = Private(secrets={*in_texts, *secrets.in_data(routing), *_in_variables(values)})
    found.people = set(people.people_in(list(texts)))
    for config in configs:
        found.merge(Private(secrets=secrets.in_config(config), people=people_named(config)))
    found.secrets |= spellings.recased(found.secrets, [*texts, *variables.values()])
    found.secrets |= set(_as_written(found.secrets, files))
    return found


@lru_cache(maxsize=128)  # neighbouring commits share nearly all their files
def _in_file(text: str) -> frozenset[str]:
    return frozenset(secrets.in_texts([text]))


def private_in_engine(engine: Engine, uploads: Sequence[Upload], variables: Mapping[str, str]) -> Private:
    return private_in(engine.config.with_others, engine.files, engine.routing, uploads, variables)


def _in_variables(values: list[Scalar]) -> Iterator[str]:
    """Return all that stands below a telling name, and the variables that such a value is made from."""
    named = [value for value in values if any(map(secrets.is_telling_variable, value.names))]
    for value in [*named, *variables_behind([value.text for value in named], values, level=-1)]:
        for text in (value.text, value.meaning, *EXPRESSION.split(value.text)):
            if not EXPRESSION.fullmatch(text.strip()):
                yield from secrets.with_lines(text)


def _as_written(known: set[str], files: Sequence[ConfigFile]) -> Iterator[str]:
    """Yield secrets as a page that shows their file has them: with their escapes, and line by line if folded."""
    if not known:
        return
    for file in files:
        for value in scalars(file.name, file.text):
            if value.text.strip() in known:
                yield from (line.strip("'\"\\") for line in value.lines)
