"""The upload form, and the form that an upload comes back to when TPV cannot load it."""

from collections.abc import Iterator
from typing import IO, cast

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from traces.config.loading import choosing
from traces.documents.base import InputError, Problem
from traces.documents.files import ImportOptions, Upload
from traces.documents.tpv import Tpv
from traces.server.configs.actions import contents, revisions
from traces.server.configs.views import tpv_versions
from traces.server.models import Revision, Run
from traces.server.roles import Role
from traces.server.web.pages import button, go_to, requires, show, typed, username
from traces.sources.config import uploads
from traces.workflows import repositories

LONGEST_VALUE = 100_000


class UploadForm(forms.Form):
    site = forms.CharField(
        max_length=60, help_text="A new name makes a new site.", widget=forms.TextInput({"list": "site-names"})
    )
    message = forms.CharField(max_length=500, required=False, help_text="What changed, as in a commit.")
    tpv = forms.CharField(
        label="TPV version",
        max_length=40,
        required=False,
        help_text="Only if the files pin none.",
        widget=forms.TextInput({"list": "tpv-versions", "autocomplete": "off"}),
    )


def _chosen(request: HttpRequest) -> Iterator[uploads.Opened]:
    """Browsers leave folders out of a file's name, so the page sends each path beside its file."""
    files = request.FILES.getlist("files")
    paths = request.POST.getlist("paths")
    names = paths if len(paths) == len(files) else [file.name or "" for file in files]
    yield from zip(names, cast(list[IO[bytes]], files), strict=True)


@requires(Role.EDITOR)
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, initial=request.GET.dict())
    problems = []
    if form.is_valid():
        try:
            choice = choosing.from_flags(typed(request, "play"))
            given = form.cleaned_data
            tpv = Tpv.as_typed(given["tpv"]) if given["tpv"] else None
            files, options = repositories.from_upload(list(_chosen(request)), ImportOptions(tpv=tpv), choice)
            made = revisions.upload(given["site"], files, options, by=username(request), message=given["message"])
            return go_to(request, made.next_url)
        except InputError as error:
            problems = error.problems
    problems += [
        Problem(message=f"{name.capitalize()}: {' '.join(map(str, errors))}") for name, errors in form.errors.items()
    ]
    return show(request, "configs/upload.html", "problems", form=form, problems=problems, limits=uploads)


def failed(request: HttpRequest, revision: Revision, problems: list[Problem] | None = None) -> HttpResponse:
    files = contents.files(revision, "upload")
    found = revision.run.problems
    rendered = {file.name: file for file in contents.files(revision, "config")}
    options = ImportOptions(**revision.options)
    editors: dict[str, int | None] = {}
    for problem in found:
        file = rendered.get(problem.file or "")
        line = file.uploaded_line(problem.line) if file else problem.line
        if not problem.needs:
            editors.setdefault(file.upload if file else problem.file or "", line)
    return show(
        request,
        "configs/failed.html",
        "problems",
        site=revision.site,
        upload=revision,
        problems=problems or [problem for problem in found if not problem.needs],
        questions=[problem for problem in found if problem.needs],
        unchanged=[problem.code for problem in found] == ["unchanged-upstream"],
        is_clean=[problem.code for problem in found] == ["nothing-to-delete"],
        files=files,
        options=options,
        variables=list(options.variables.items()),
        editors=[(file, editors[file.name]) for file in files if file.name in editors],
    )


@button(Role.EDITOR)
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(Revision, pk=pk, run__state=Run.Status.FAILED)
    options = ImportOptions(**revision.options)
    posted = request.POST
    kept: dict[str, Upload] = {}
    stored = {str(file.position): file for file in contents.files(revision, "upload")}
    try:
        for file in (stored[position] for position in posted.getlist("keep") if position in stored):
            upload = file.as_upload()
            text = posted.get(f"text-{file.position}")
            kept[file.name] = upload if text is None else upload.edited(text)
        for added in uploads.collect(_chosen(request)):
            # A file chosen on its own replaces the one of that name, in whatever folder that was.
            same = [name for name in kept if f"/{name}".endswith(f"/{added.name}")]
            if len(same) == 1:
                added.name = same[0]
                added.saved.folder = kept[same[0]].saved.folder
            elif options.checkout:  # the playbook names no such file, so it can only hold variables
                options.added_variable_files.append(added.name)
            kept[added.name] = added
        options.tpv = tpv_versions.chosen(request, revision.site) or options.tpv
        _amend_answers(request, options, kept)
        _add_answers(request, [problem for problem in revision.run.problems if problem.needs], options, kept)
        made = revisions.try_again(revision, list(kept.values()), options, by=username(request))
    except InputError as error:
        return failed(request, revision, error.problems)
    return go_to(request, made.next_url)


def _amend_answers(request: HttpRequest, options: ImportOptions, files: dict[str, Upload]) -> None:
    """An earlier answer may be why the upload failed, so each can be changed.

    One that is emptied, or whose file is left out, is asked for again if it is still needed.
    """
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


def _add_answers(
    request: HttpRequest, questions: list[Problem], options: ImportOptions, files: dict[str, Upload]
) -> None:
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
