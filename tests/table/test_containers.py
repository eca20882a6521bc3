"""The container in a table's row is the one that every job of the row gets."""

import pytest

from traces.table import building, containers
from traces.table.containers import NOT_KNOWN, Container, container_of
from traces.table.tools import in_any_version

CONFIG = """
    tools:
      align:
        rules:
          - if: input_size > 10
            params: {singularity_enabled: true}
      trim:
        params: {singularity_enabled: true, singularity_container_id_override: /images/trim}
      sort: {}
      live:
        rules:
          - if: true
            execute: |
              import psycopg2
              entity.params[NAME] = psycopg2.connect().info
    destinations:
      cluster: {runner: slurm}
      cloud: {runner: pulsar, params: {docker_enabled: true}}
"""


def found(engine, *names):
    tables = building.tables(engine, list(map(in_any_version, names)), params=containers.PARAMS)
    return [[(row.when, *(container_of(grant.params) for grant in row.gets)) for row in table.rows] for table in tables]


def test_a_rule_or_an_entry_that_changes_only_the_container_gets_a_row_of_its_own(load):
    align, trim, sort = found(load(CONFIG.replace("NAME", "'x'")), "align", "trim", "sort")
    assert align == [
        ("input up to 10 GB", Container("none"), Container("Docker")),
        ("input over 10 GB", Container("Singularity"), Container("Docker or Singularity")),
    ]
    assert trim == [("any job", Container("Singularity", "/images/trim"), Container("Singularity", "/images/trim"))]
    assert sort == [("any job", Container("none"), Container("Docker"))]


@pytest.mark.parametrize(("name", "is_known"), [("'queue'", True), ("'docker_enabled'", False), ("'a' + 'b'", False)])
def test_it_is_not_known_where_live_code_may_set_it(load, name, is_known):
    (rows,) = found(load(CONFIG.replace("NAME", name)), "live")
    assert {row[1] for row in rows} == {Container("none") if is_known else NOT_KNOWN}


@pytest.mark.parametrize(
    ("params", "container"),
    [
        ({"docker_enabled": "false", "docker_container_id_override": "a"}, Container("none")),
        ({"docker_enabled": "True", "container_override": [{"identifier": "a"}]}, Container("Docker", "a")),
        ({"docker_enabled": True, "container_override": [{"type": "singularity", "identifier": "a"}]}, Container("Docker")),
        ({"docker_enabled": "‹param:boxed›"}, NOT_KNOWN),
    ],
)  # fmt: skip
def test_an_image_counts_only_if_its_kind_is_enabled(params, container):
    assert container_of(params) == container


@pytest.mark.parametrize(
    "params",
    [
        {"[hidden]_enabled": "true"},
        {"docker_enabled": True, "container_override": [{"type": "[hidden]", "identifier": "a"}]},
    ],
)
def test_a_container_is_not_guessed_from_hidden_params(params):
    assert container_of(params).kind == "not known"
