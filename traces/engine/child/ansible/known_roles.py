"""What the two roles that deploy TPV do. Repositories name them, but do not hold them."""

import re
from dataclasses import dataclass
from typing import Any

from jinja2.utils import missing

from traces.engine.child.templates.scope import Later, Scope
from traces.engine.child.templates.variable_files import Layer

_WITHIN_THE_SERVER = {
    "galaxy_venv_dir": "{{ galaxy_server_dir }}/.venv",
    "galaxy_mutable_data_dir": "{{ galaxy_server_dir }}/database",
}
_BELOW_THE_DATA = {
    "galaxy_mutable_config_dir": "{{ galaxy_mutable_data_dir }}/config",
    "galaxy_cache_dir": "{{ galaxy_mutable_data_dir }}/cache",
    "galaxy_shed_tools_dir": "{{ galaxy_mutable_data_dir }}/shed_tools",
}
_LAYOUTS = {
    "legacy": _WITHIN_THE_SERVER | {"galaxy_config_dir": "{{ galaxy_server_dir }}"},
    "legacy-improved": _WITHIN_THE_SERVER | {"galaxy_config_dir": "{{ galaxy_server_dir }}/config"},
    "custom": _BELOW_THE_DATA,
    "opt": _BELOW_THE_DATA
    | {
        "galaxy_server_dir": "/opt/galaxy",
        "galaxy_venv_dir": "/var/opt/galaxy/venv",
        "galaxy_config_dir": "/etc/opt/galaxy",
        "galaxy_mutable_data_dir": "/var/opt/galaxy/data",
        "galaxy_local_tools_dir": "/var/opt/galaxy/local_tools",
        "galaxy_file_path": "/srv/galaxy/datasets",
        "galaxy_job_working_directory": "{{ galaxy_mutable_data_dir }}/jobs",
    },
    "root-dir": _BELOW_THE_DATA
    | {
        "galaxy_server_dir": "{{ galaxy_root }}/server",
        "galaxy_venv_dir": "{{ galaxy_root }}/venv",
        "galaxy_config_dir": "{{ galaxy_root }}/config",
        "galaxy_mutable_data_dir": "{{ galaxy_root }}/var",
        "galaxy_local_tools_dir": "{{ galaxy_root }}/local_tools",
        "galaxy_file_path": "{{ galaxy_root }}/datasets",
        "galaxy_job_working_directory": "{{ galaxy_root }}/jobs",
        "galaxy_tool_dependency_dir": "{{ galaxy_mutable_data_dir }}/dependencies",
        "galaxy_tool_data_path": "{{ galaxy_mutable_data_dir }}/tool_data",
    },
}


def _by_layout(name: str) -> Later:
    def make(scope: Scope) -> Any:
        layout = _LAYOUTS.get(str(scope.variable("galaxy_layout")), {})
        return scope.expand(layout.get(name, missing))

    return Later(make)


DEFAULTS = Layer(
    {name: _by_layout(name) for name in _LAYOUTS["root-dir"]}
    | {
        "galaxy_layout": "legacy",
        "galaxy_manage_static_setup": True,
        "galaxy_config_files": [],
        "galaxy_config_files_public": [],
        "galaxy_config_templates": [],
        "galaxy_dynamic_job_rules": [],
        "galaxy_dynamic_job_rules_src_dir": "files/galaxy/dynamic_job_rules",
        "galaxy_dynamic_job_rules_dir": "{{ galaxy_server_dir }}/lib/galaxy/jobs/rules",
        "tpv_configs": [],
        "tpv_mutable_dir": "{{ galaxy_mutable_data_dir }}/total_perspective_vortex",
        "tpv_config_dir_name": "TPV_DO_NOT_TOUCH",
        "tpv_config_dir": "{{ galaxy_config_dir }}/{{ tpv_config_dir_name }}",
    }
)


def _listed(module: str, variable: str) -> dict[str, Any]:
    return {module: {"src": "{{ item.src }}", "dest": "{{ item.dest }}"}, "with_items": f"{{{{ {variable} }}}}"}


def _by_ending(variable: str, src: str, dest: str) -> list[dict[str, Any]]:
    paths = {"src": src, "dest": dest}
    items = {"with_items": f"{{{{ {variable} }}}}"}
    return [
        {"copy": paths, "when": "not item.endswith('.j2')"} | items,
        {"template": paths, "when": "item.endswith('.j2')"} | items,
    ]


@dataclass(frozen=True)
class KnownRole:
    name: re.Pattern[str]
    tasks: list[dict[str, Any]]
    when: str | bool = True


GALAXY = KnownRole(
    re.compile(r"galaxyproject[._-]galaxy|ansible-galaxy"),
    [
        _listed("copy", "galaxy_config_files"),
        _listed("copy", "galaxy_config_files_public"),
        _listed("template", "galaxy_config_templates"),
        *_by_ending(
            "galaxy_dynamic_job_rules",
            "{{ galaxy_dynamic_job_rules_src_dir }}/{{ item }}",
            "{{ galaxy_dynamic_job_rules_dir }}/{{ item.removesuffix('.j2') }}",
        ),
    ],
    when="galaxy_manage_static_setup | bool",
)
# It also copies whatever else lies in tpv_mutable_dir to tpv_config_dir, once that passes TPV's lint.
TPV_LINT = KnownRole(
    re.compile(r".*tpv[_-](auto[_-])?lint"),
    _by_ending("tpv_configs", "{{ item }}", "{{ tpv_mutable_dir }}/{{ (item | basename).removesuffix('.j2') }}"),
)
ROLES = (GALAXY, TPV_LINT)


def named(name: str) -> KnownRole | None:
    return next((role for role in ROLES if role.name.fullmatch(name.rpartition("/")[2])), None)
