"""The child that reads playbooks and renders templates, as the rest of the program sees it."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from traces.documents.base import InputError, bad_input
from traces.documents.files import FromPlaybook, Upload
from traces.documents.repository import Choice, PathAnswer, PathQuestion
from traces.documents.tpv import Tpv
from traces.engine import limits
from traces.engine.process import Child, ChildKilled, ChildLost

Answerer = Callable[[PathQuestion], PathAnswer]


class Playbooks(AbstractContextManager["Playbooks"]):
    def __init__(self) -> None:
        self._started: Child | None = None
        self._answer: Answerer = lambda question: PathAnswer()
        self._told: list[tuple[PathQuestion, PathAnswer]] = []  # all that the child keeps of the repository
        self._reading: tuple[object, FromPlaybook] | None = None  # what `read` last opened, and the answer to that

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._started:
            self._started.close()
            self._started = None
            self._reading = None

    @property
    def _child(self) -> Child:
        self._started = self._started or Child("ansible")
        return self._started

    def start(self, answer: Answerer, variable_files: Sequence[Upload], variables: Mapping[str, str]) -> None:
        """Start work on a repository. The child forgets the last one's files, but not the work of parsing them."""
        if not self._child.alive:
            self.close()
        self._answer = answer
        self._told = []
        self._reading = None
        self._request("start", variable_files=variable_files, variables=variables)

    def read(
        self, answer: Answerer, variable_files: Sequence[Upload], variables: Mapping[str, str], choice: Choice
    ) -> FromPlaybook:
        """Start work on a repository, and open this playbook.

        Most commits change only a file that is deployed. If all else that the child was told still holds, the playbook
        that it has open serves for this commit too.
        """
        wanted = [upload.model_dump() for upload in variable_files], dict(variables), choice.model_dump()
        self._answer = answer
        if self._reading and self._reading[0] == wanted and self._child.alive and self._still_holds():
            return self._reading[1]
        self.start(answer, variable_files, variables)
        self._reading = wanted, self.open(choice)
        return self._reading[1]

    def _still_holds(self) -> bool:
        """Put the child's questions in their order, so that the repository's reader notes the same paths."""
        return all(self._answered(question) == answer for question, answer in self._told)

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
                answer = self._answered(message.question)
                if message.question.about != "source":
                    self._told.append((message.question, answer))
                self._child.send("answer", **dict(answer))
        except ChildKilled:
            raise
        except ChildLost as lost:
            if template:
                raise bad_input(f"Rendering the template {lost}.", template.name) from lost
            raise bad_input(f"Reading the playbook {lost}.") from lost
        if self._reading and message.assumptions != self._reading[1].assumptions:
            self._reading = None  # these came of one commit's files, and may not hold for the next
        if message.problems:
            raise InputError(*message.undefined or message.problems)
        return message

    def _answered(self, question: PathQuestion) -> PathAnswer:
        try:
            return self._answer(question)
        except InputError as error:  # the child knows whether that file matters
            return PathAnswer(problems=error.problems)
