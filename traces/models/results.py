"""Keeps a row and its run in step.

A worker fills in a row and ends its run in one transaction. Whoever read the row before that and the run after it
would hold a run that is done beside a row without its result.
"""

from typing import Any

from django.db import models
from django.db.models.fields.related_descriptors import ForwardOneToOneDescriptor


class RunWithResult(ForwardOneToOneDescriptor):  # type: ignore[type-arg]
    """Reads the run, and in the same query the fields of the row that were still empty."""

    def get_object(self, instance: models.Model) -> Any:
        held = vars(instance)
        empty = [name for name in _columns(instance) if name in held and not held[name]]
        rows = type(instance)._base_manager.filter(pk=instance.pk, run=held["run_id"])
        again: Any = rows.select_related("run").only("run", *empty).first()
        if again is None:  # not saved yet, or deleted meanwhile
            return super().get_object(instance)
        if again.run.has_ended:
            for name in empty:
                setattr(instance, name, getattr(again, name))
        return again.run


def _columns(row: models.Model) -> list[str]:
    return [field.attname for field in row._meta.concrete_fields]


def read_with_their_runs(*owners: Any) -> None:
    for owner in owners:
        owner.run = RunWithResult(owner.run.field)
