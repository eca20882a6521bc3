"""The files of a Galaxy that routes with TPV, has only its API, and calls out to nothing."""

import secrets
from pathlib import Path

import yaml

from tests.real_galaxy import toolbox

TPV_FILES = [Path(__file__).with_name("tpv") / name for name in ("defaults.yml", "tools.yml")]
DISPATCHER = {
    "runner": "dynamic",
    "type": "python",
    "function": "map_tool_to_destination",
    "rules_module": "vortexui_recorder",
    "tpv_config_files": [str(file) for file in TPV_FILES],
}
_JOB_CONF = {
    "runners": {"local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 2}},
    "execution": {"default": "tpv_dispatcher", "environments": {"tpv_dispatcher": DISPATCHER}},
    "limits": [{"type": "environment_total_concurrent_jobs", "id": "training", "value": 1}],
    "resources": {"groups": {"gpu": ["gpu"]}},
    "tools": [{"id": toolbox.ALIGN, "environment": "tpv_dispatcher", "resources": "gpu"}],
}
_RESOURCES = '<parameters><param name="gpu" type="integer" value="0"/></parameters>'
_SITE_FIELD = {"name": "site", "label": "Site", "type": "text", "required": False}
_PIN_FIELD = {"name": "pin", "label": "PIN", "type": "password", "required": False}
_PREFERENCES = {"preferences": {"compute": {"description": "Compute", "inputs": [_SITE_FIELD, _PIN_FIELD]}}}


def write(work: Path, venv: Path, *, url: str, key: str, database: str, more: dict) -> None:
    """Writes the galaxy.yml, and the files that it names."""

    def file(name: str, content: str | dict) -> str:
        (work / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return str(work / name)

    data = work / "data"
    data.mkdir()
    file("data/reference_gb.txt", "30\n")  # a rule reads it
    settings = {
        "database_connection": database,
        "data_dir": str(data),
        "managed_config_dir": str(data / "config"),
        "amqp_internal_connection": f"sqlalchemy+sqlite:///{data}/control.sqlite?isolation_level=IMMEDIATE",
        "galaxy_infrastructure_url": url,
        "id_secret": secrets.token_hex(16),
        "bootstrap_admin_api_key": key,
        "admin_users": "admin@example.org",
        "tool_config_file": str(toolbox.write(work / "tools", venv)),
        "job_config_file": file("job_conf.yml", _JOB_CONF),
        "job_resource_params_file": file("resources.xml", _RESOURCES),
        "user_preferences_extra_conf_path": file("preferences.yml", _PREFERENCES),
        "job_metrics": [{"type": "core"}, {"type": "cgroup"}],
        "enable_beta_tool_formats": True,  # for user-defined tools
    }
    offline = {
        "tool_sheds_config_file": file("no_sheds.xml", "<tool_sheds/>"),
        "tool_data_table_config_path": file("no_tables.xml", "<tables/>"),  # the default one fetches a list from IGV
        "conda_auto_init": False,
        "conda_auto_install": False,
        "dependency_resolvers": [],
        "enable_mulled_containers": False,
        "involucro_auto_init": False,
        "enable_celery_tasks": False,
        "gtn_database_url": "",
        "static_enabled": False,
    }
    file("galaxy.yml", {"galaxy": settings | offline | more})
