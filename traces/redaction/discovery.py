"""Works out what is private in a config, from the files that it was made of and from what TPV made of them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

from traces.documents.config import Config
from traces.documents.files import ConfigFile, Upload
from traces.documents.routing import Routing
from traces.engine.client import Engine
from traces.redaction import people, secrets, spellings
from traces.redaction.config_values import EXPRESSION, variables_behind
from traces.redaction.named_people import people_named
from traces.redaction.private import Private
from traces.sources.config.scalars import Scalar, scalars

_LOOP = re.compile(r"loop|with_\w+")
_ABOUT_A_FILE = re.compile(
    r"\w*(?:path|dir|home): /(?:data|etc|home|mnt|opt|root|srv|usr|var)(?:/[\w.-]*)*"
    r"|(?:owner|group|\w+_users|nfs_options|mount_options): [a-z]{1,9}"
)
# Below these names any value may be a secret, as in `db_passwords: {owner: ...}`.
_HOLDS_ONLY_SECRETS = re.compile("pass|pw|secret|token|vault|webhook", re.IGNORECASE)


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
    values = [scalar for upload in beside for scalar in _with_loop_items(scalars(upload.name, upload.text))]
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


def _is_named_secret(value: Scalar) -> bool:
    """The place and the owner of a file with keys are no secrets, and the same words stand all over a config."""
    if not any(map(secrets.is_telling_variable, value.names)):
        return False
    is_about_a_file = _ABOUT_A_FILE.fullmatch(f"{value.names[-1]}: {value.text}")
    return not is_about_a_file or any(map(_HOLDS_ONLY_SECRETS.search, value.names))


def _with_loop_items(values: Sequence[Scalar]) -> Iterator[Scalar]:
    """Where a task makes a secret of a loop's item, also yield what its file loops over, under the item's name."""
    yield from values
    made_from = " ".join(value.text for value in values if "{{" in value.text and _is_named_secret(value))
    items = {"item", *(value.text for value in values if value.names[-1:] == ("loop_var",))}
    for item, value in product(items & set(re.findall(r"\w+", made_from)), values):
        if loop := next(filter(_LOOP.fullmatch, value.names), None):
            within_item = value.names[value.names.index(loop) + 1 :]
            if within_item or EXPRESSION.fullmatch(value.text):
                yield value._replace(names=(item, *within_item))


def _is_read(names: tuple[str, ...], words: set[str]) -> bool:
    """Return whether expressions with these words read the value that stands below these names.

    For a nested value, one of the names above it must be among the words too. Otherwise `item.name` would read every
    `name` of every file.
    """
    *above, last = names
    if not above:
        return last in words and last != "name"  # which Ansible reserves, and which every task has
    is_variable = above[-1].endswith(("vars", "set_fact")) or above[-2:-1] == ["hosts"]
    return last in words and (is_variable or not words.isdisjoint(above))


def _in_variables(values: list[Scalar]) -> Iterator[str]:
    """Return all that stands below a telling name, and the variables that such a value is made from."""
    named = list(filter(_is_named_secret, values))
    # The folders on the way to a secret's file are everywhere in a config, and give nothing away.
    templates = [value.text for value in named if not value.names[-1].endswith(("_file", "_dir", "_path"))]
    for value in [*named, *variables_behind(templates, values, _is_read)]:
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
