"""TPV with one config loaded, as the rest of the program sees it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

from traces.documents.base import Document, InputError, bad_input
from traces.documents.config import Config, Dump, Loaded
from traces.documents.decision import Decision, Outline, Question
from traces.documents.files import ConfigFile, Rendered, Upload
from traces.documents.job import Job
from traces.documents.trace import Trace
from traces.engine import limits
from traces.engine.process import Child, ChildKilled, ChildLost

A = TypeVar("A", bound=Decision)
D = TypeVar("D", bound=Document)


class Engine:
    """Starts its child at once and waits for it on first use, so that several engines can start side by side."""

    def __init__(self, files: Sequence[ConfigFile], *, plain: bool = False) -> None:
        self.files, self.plain = files, plain
        self.child = Child("tpv")
        self.tpv_version = ""
        self._loaded = self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """For good: a thread that is still asking must not take this for a crash and start another child."""
        self._closed = True
        self.child.close()

    def load(self) -> Self:
        if self._closed:
            raise ChildKilled("closed the engine")
        if not self.child.alive:
            self.child.close()
            self.child, self._loaded = Child("tpv"), False
        if not self._loaded:
            files = [{"name": file.name, "text": file.text} for file in self.files]
            loaded = self._request(Loaded, "load", files=files, plain=self.plain)
            if loaded.problems:
                self.child.close()
                raise InputError(*loaded.problems)
            self.tpv_version, self._loaded = loaded.tpv_version, True
        return self

    @cached_property
    def config(self) -> Config:
        return self.load()._request(Config, "describe")

    def dump(self) -> Dump:
        return self.load()._request(Dump, "dump")

    def decide(self, questions: Sequence[Question | Job], skip_rules: Sequence[str] = ()) -> Iterator[Decision]:
        return self._answers(Decision, questions, skip_rules)

    def outline(self, questions: Sequence[Question | Job], skip_rules: Sequence[str] = ()) -> Iterator[Outline]:
        return self._answers(Outline, questions, skip_rules)

    def trace(self, job: Job, skip_rules: Sequence[str] = ()) -> Trace:
        (trace,) = self._answers(Trace, [job], skip_rules)
        return trace

    def _request(self, shape: type[D], action: str, **arguments: Any) -> D:
        try:
            self.child.send(action, **arguments)
            return self.child.receive(shape, limits.LOAD_SECONDS, limits.CONFIG_BYTES)
        except ChildKilled:
            raise
        except ChildLost as lost:
            raise bad_input(f"Loading the config {lost}.") from lost

    def _answers(self, shape: type[A], asked: Sequence[Question | Job], skip_rules: Sequence[str]) -> Iterator[A]:
        questions = [each if isinstance(each, Question) else Question(job=each) for each in asked]
        texts = [question.text for question in questions]
        done, retried = 0, -1
        while done < len(questions):
            self.load()
            try:
                self.child.send("map", shape=shape.__name__, questions=texts[done:], skip_rules=list(skip_rules))
                while done < len(questions):
                    pause = 0.02 if len(questions) - done > 40 else 0
                    answer = self.child.receive(shape, limits.JOB_SECONDS + limits.GRACE_SECONDS, pause=pause)
                    done += 1
                    yield answer
            except ChildLost as lost:
                if isinstance(lost, ChildKilled) and retried != done:
                    retried = done
                    continue
                done += 1
                yield self._lost_answer(shape, questions[done - 1].job, lost, skip_rules)
            except BaseException:
                if done < len(questions):
                    self.child.close()  # or the unread answers would be taken for the next request's
                raise

    def _lost_answer(self, shape: type[A], job: Job, lost: ChildLost, skip_rules: Sequence[str]) -> A:
        known = {"job": job, "tpv_version": self.tpv_version, "plain": self.plain, "skipped_rules": list(skip_rules)}
        known |= {"id": job.id, "files": [file.name for file in self.files]}
        return shape.model_validate(known | {"outcome": "error", "message": f"The config's code {lost}."})


def render_templates(
    wanted: Sequence[str], uploads: Sequence[Upload], variable_files: Sequence[Upload], variables: dict[str, str]
) -> Rendered:
    child = Child("templates")
    try:
        child.send("render", wanted=wanted, uploads=uploads, variable_files=variable_files, variables=variables)
        return child.receive(Rendered, limits.RENDER_SECONDS, limits.CONFIG_BYTES)
    except ChildKilled:
        raise
    except ChildLost as lost:
        raise bad_input(f"Rendering the templates {lost}.", wanted[0] if len(wanted) == 1 else None) from lost
    finally:
        child.close()
