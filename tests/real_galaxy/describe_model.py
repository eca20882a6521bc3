"""Prints the names and tables of Galaxy's model. Galaxy's own Python runs it, to renew the engine's model.json."""

import functools
import inspect
import json
import re

import sqlalchemy as sa
from galaxy import model
from galaxy.version import VERSION_MAJOR

CLASSES = """
    Job JobParameter JobStateHistory JobMetricNumeric JobMetricText JobToInputDatasetAssociation
    JobToInputDatasetCollectionAssociation JobToOutputDatasetAssociation User UserPreference Role Group
    UserRoleAssociation UserGroupAssociation GroupRoleAssociation History HistoryTagAssociation Dataset
    HistoryDatasetAssociation HistoryDatasetCollectionAssociation DatasetCollection DatasetCollectionElement
    LibraryDatasetDatasetAssociation DynamicTool InteractiveToolEntryPoint WorkflowInvocation WorkflowInvocationStep
"""
KINDS = {sa.Boolean: "bool", sa.Integer: "int", sa.Numeric: "decimal", sa.DateTime: "time"}


@functools.cache
def assigned_in(base):
    return re.findall(r"\bself\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(base))


def names(model_class):
    """With the attributes that only instances have."""
    assigned = [
        name for base in model_class.__mro__ if base.__module__.startswith("galaxy.") for name in assigned_in(base)
    ]
    return " ".join(sorted(name for name in {*dir(model_class), *assigned} if not name.startswith("__")))


def column(declared, tables):
    kind = next((name for base, name in KINDS.items() if isinstance(declared.type, base)), "text")
    targets = [key.column.table.name for key in declared.foreign_keys if key.column.table.name in tables]
    return " ".join([declared.name, kind, *targets])


def describe(model_class, tables):
    mapper = sa.inspect(model_class)
    return {
        "table": mapper.local_table.name,
        "columns": {mapper.get_property_by_column(each).key: column(each, tables) for each in mapper.local_table.c},
        "names": names(model_class),
    }


if __name__ == "__main__":
    classes = [getattr(model, name) for name in CLASSES.split()]
    tables = {model_class.table.name for model_class in classes}
    described = {
        "galaxy": VERSION_MAJOR,
        "job_states": {state.name: state.value for state in model.Job.states},
        "classes": {model_class.__name__: describe(model_class, tables) for model_class in classes},
    }
    print(json.dumps(described, indent=1))
