"""The answers that a failed upload is given. An earlier one may be why it failed, so each can be changed."""

from typing import IO, cast

from django.http import HttpRequest

from traces.documents.base import Problem
from traces.documents.files import ImportOptions, Upload
from traces.server.web.pages import typed
from traces.sources.config import uploads

LONGEST_VALUE = 100_000


def amend(request: HttpRequest, options: ImportOptions, files: dict[str, Upload]) -> None:
    """An answer that is emptied, or whose file is left out, is asked for again if it is still needed."""
    for name in list(options.variables):
        if f"variable:{name}" in request.POST:
            options.variables[name] = typed(request, f"variable:{name}", LONGEST_VALUE).replace("\r\n", "\n")
    options.variables = {name: value for name, value in options.variables.items() if value}
    for number, url in enumerate(list(options.sources), 1):
        _take_source(request, f"source-{number}", url, options, files)
    options.sources = {url: name for url, name in options.sources.items() if name in files}
    options.variable_files = [name for name in options.variable_files if name in files]
    options.added_variable_files = [name for name in options.added_variable_files if name in files]
    forgotten = request.POST.getlist("forget")
    if "job_conf" in forgotten or options.job_conf not in files:
        options.job_conf = None
    if "dispatcher" in forgotten:
        options.dispatcher = None


def add(request: HttpRequest, questions: list[Problem], options: ImportOptions, files: dict[str, Upload]) -> None:
    for number, question in enumerate(questions, 1):
        if question.needs == "url":
            _take_source(request, f"answer-{number}", question.subject, options, files)
        take_answer(question, typed(request, f"answer-{number}", LONGEST_VALUE), options)


def take_answer(question: Problem, answer: str, options: ImportOptions) -> None:
    if question.needs == "variable" and answer:
        options.variables[question.subject] = answer
    elif question.needs in ("dispatcher", "job_conf") and answer:
        setattr(options, question.needs, answer)


def _take_source(request: HttpRequest, field: str, url: str, options: ImportOptions, files: dict[str, Upload]) -> None:
    if not (given := request.FILES.get(field)):
        return
    replaced = options.sources.get(url, "")
    if list(options.sources.values()).count(replaced) == 1:
        files.pop(replaced, None)
    number = 1
    while any(name.startswith(f"source-{number}/") for name in files):
        number += 1
    source = uploads.read(f"source-{number}/{given.name}", cast(IO[bytes], given))
    files[source.name] = source
    options.sources[url] = source.name
