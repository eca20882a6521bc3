"""Rows that a run fills in, and how the two are kept in step.

A worker fills in a row and ends its run in one transaction. Whoever read the row before that and the run after it
would hold a run that is done beside a row without its result.
"""

from typing import Any

from django.db import models
from django.db.models.fields.related_descriptors import ForwardOneToOneDescriptor


class RunWithResult(ForwardOneToOneDescriptor):  # type: ignore[type-arg]
    """Reads the run, and in the same query the fields of the row that were still empty."""

    def get_object(self, instance: models.Model) -> Any:
        attributes = vars(instance)
        empty = [name for name in _columns(instance) if name in attributes and not attributes[name]]
        rows = type(instance)._base_manager.filter(pk=instance.pk, run=attributes["run_id"])
        again: Any = rows.select_related("run").only("run", *empty).first()
        if again is None:  # not saved yet, or deleted meanwhile
            return super().get_object(instance)
        if again.run.has_ended:
            for name in empty:
                setattr(instance, name, getattr(again, name))
        return again.run


def _columns(row: models.Model) -> list[str]:
    return [field.attname for field in row._meta.concrete_fields]


class RunOwner(models.Model):
    """A row with a one-to-one field `run`. Clean-up, cancelling, erasure and deleting a site find its run by this."""

    # If so, an erasure cancels its run.
    works_on_recorded_jobs = False

    class Meta:
        abstract = True

    @classmethod
    def discard_work(cls, run_id: int) -> None:
        """Take back what the run's steps have stored, when it fails or starts over."""


def run_owners() -> list[Any]:
    return RunOwner.__subclasses__()


def read_with_their_runs() -> None:
    for owner in run_owners():
        owner.run = RunWithResult(owner.run.field)
