"""The child that reads playbooks and renders templates, as the rest of the program sees it."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from traces.documents.base import InputError, bad_input
from traces.documents.files import FromPlaybook, Upload
from traces.documents.repository import Choice, PathAnswer, PathQuestion
from traces.documents.tpv import Tpv
from traces.engine import limits
from traces.engine.process import Child, ChildKilled, ChildLost

Answerer = Callable[[PathQuestion], PathAnswer]


class Playbooks:
    def __init__(self) -> None:
        self._started: Child | None = None
        self._answer: Answerer = lambda question: PathAnswer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._started:
            self._started.close()
            self._started = None

    @property
    def _child(self) -> Child:
        self._started = self._started or Child("ansible")
        return self._started

    def start(self, answer: Answerer, variable_files: Sequence[Upload], variables: Mapping[str, str]) -> None:
        """Start work on a repository. The child forgets the last one's files, but not the work of parsing them."""
        if not self._child.alive:
            self.close()
        self._answer = answer
        self._request("start", variable_files=variable_files, variables=variables)

    def candidates(self, playbooks: list[str], wanted: Choice, *, only_likely: bool) -> list[Choice]:
        return self._request("candidates", playbooks=playbooks, wanted=wanted, only_likely=only_likely).choices

    def open(self, choice: Choice) -> FromPlaybook:
        return self._request("open", choice=choice)

    def job_conf(self) -> FromPlaybook:
        return self._request("job_conf")

    def tpv(self) -> Tpv | None:
        return self._request("tpv").tpv

    def file_at(self, server_path: str, *, with_content: bool = True) -> FromPlaybook:
        return self._request("file_at", path=server_path, with_content=with_content)

    def made_from(self, path: str) -> FromPlaybook:
        return self._request("made_from", path=path)

    def render(self, template: Upload) -> FromPlaybook:
        """Render a template without a playbook, with only the variables that `start` was given."""
        return self._request("render", template=template)

    def _request(self, action: str, **arguments: Any) -> FromPlaybook:
        template: Upload | None = arguments.get("template")
        deadline = time.monotonic() + (limits.RENDER_SECONDS if template else limits.PLAYBOOK_SECONDS)
        try:
            self._child.send(action, **arguments)
            while True:
                seconds = round(max(deadline - time.monotonic(), 0))
                message = self._child.receive(FromPlaybook, seconds, limits.CONFIG_BYTES)
                if not message.question:
                    break
                self._child.send("answer", **dict(self._answered(message.question)))
        except ChildKilled:
            raise
        except ChildLost as lost:
            if template:
                raise bad_input(f"Rendering the template {lost}.", template.name) from lost
            raise bad_input(f"Reading the playbook {lost}.") from lost
        if message.problems:
            raise InputError(*message.undefined or message.problems)
        return message

    def _answered(self, question: PathQuestion) -> PathAnswer:
        try:
            return self._answer(question)
        except InputError as error:  # the child knows whether that file matters
            return PathAnswer(problems=error.problems)
