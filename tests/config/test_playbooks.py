"""The real Ansible and Helm deploy a repository, and we must arrive at the same files."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.repositories import Link, write
from traces.documents.repository import Choice
from traces.sources.config.repository.reader import Reader
from traces.sources.config.repository.trees import FolderTree
from traces.workflows import importing
from traces.workflows.repositories import Repository

pytestmark = pytest.mark.slow
LAYERS = [
    *("other_defaults", "defaults", "inventory_all", "inventory_parent", "inventory_child"),
    *("all_by_inventory", "all_by_play", "parent_by_inventory", "child_by_inventory"),
    *("parent_by_play", "child_by_play", "sibling_by_play", "favoured_by_play"),
    *("inventory_host", "host_by_inventory", "host_by_play", "play", "file_one", "file_two"),
    *("other_role", "role", "role_entry", "block", "task", "included", "fact", "parameter"),
]
PAIRS = [f"{one}__{other}" for one, other in itertools.combinations(LAYERS, 2)]


def of(layer):
    return {name: layer for name in PAIRS if layer in name.split("__")}


def job_conf(names):
    dispatcher = {"runner": "dynamic_tpv", "tpv_config_files": [f"{{{{ out }}}}/{name}" for name in names]}
    return yaml.safe_dump({"execution": {"environments": {"tpv": dispatcher}}})


def both(tmp_path, files, playbook, inventory, host):
    """The texts that Ansible deploys, and ours."""
    repository = write(tmp_path / "repository", files)
    out = tmp_path / "out"
    out.mkdir()
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "-c", "local", "-l", host, playbook]
    command += ["-e", f"ansible_python_interpreter={sys.executable}", "-e", f"out={out}"]
    settings = {"ANSIBLE_HOME": str(tmp_path), "ANSIBLE_REMOTE_TEMP": str(tmp_path), "ANSIBLE_PIPELINING": "1"}
    env = os.environ | settings | {"LC_ALL": "C.UTF-8"}
    ran = subprocess.run(command, cwd=repository, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    with Repository() as reading:
        reading.options.variables["out"] = str(out)
        assert reading.choose(FolderTree(repository), Choice(playbook=playbook, host=host)).inventory == inventory
        imported = reading.read(Reader(FolderTree(repository)))
        kept = importing.assemble(*reading.collect(FolderTree(repository)))
    assert kept.files == imported.files
    assert imported.checkout.assumptions == []
    return {file.name: file.text for file in imported.files}, {
        path.name: path.read_text() for path in out.rglob("*.yml")
    }


@pytest.mark.parametrize("form", ["ini", "yaml"])
def test_of_any_two_places_for_a_variable_the_same_one_wins(tmp_path, form):
    # The alphabet would put the parent after its child, and the favoured group first.
    groups = {"all": of("inventory_all"), "z_parent": of("inventory_parent"), "m_child": of("inventory_child")}
    groups["a_favoured"] = {"ansible_group_priority": 5}
    children = ("m_child", "n_sibling", "a_favoured")
    own = " ".join(f"{name}={value}" for name, value in of("inventory_host").items())
    ini = f"[m_child]\nweb[01:02] {own}\n[n_sibling]\nweb02\n[a_favoured]\nweb02:22\n[z_parent:children]\n" + "\n".join(
        children
    )
    for group, values in groups.items():
        ini += f"\n[{group}:vars]\n" + "\n".join(f"{name} = {value}" for name, value in values.items())
    below = {name: {"hosts": {"web[01:02]": of("inventory_host")}, "vars": groups.get(name, {})} for name in children}
    as_yaml = {
        "all": {"vars": groups["all"], "children": {"z_parent": {"vars": groups["z_parent"], "children": below}}}
    }
    template = {"template": {"src": "tpv.yml.j2", "dest": "{{ out }}/tpv.yml"}, "vars": of("task")}
    role = {"role": "tpv", "vars": of("role_entry")} | of("parameter")
    play = {
        "hosts": "z_parent:!web01",
        "gather_facts": False,
        "vars": of("play"),
        "vars_files": ["one.yml", ["no.yml", "two.yml"]],
    }
    play |= {"pre_tasks": [{"set_fact": of("fact")}, {"include_vars": "included.yml"}], "roles": [role, "other"]}
    data = {
        "site.yml": [play],
        "one.yml": of("file_one"),
        "vars/two.yml": of("file_two"),
        "vars/included.yml": of("included"),
        "group_vars/all/a.yml": of("all_by_play"),
        "group_vars/z_parent.yaml": of("parent_by_play"),
        "group_vars/m_child": of("child_by_play"),
        "group_vars/n_sibling.yml": of("sibling_by_play"),
        "group_vars/a_favoured.yml": of("favoured_by_play"),
        "group_vars/unrelated.yml": dict.fromkeys(PAIRS, "unrelated"),
        "host_vars/web02.yml": of("host_by_play"),
        "host_vars/web01.yml": dict.fromkeys(PAIRS, "another host"),
        "inventory/group_vars/all.yml": of("all_by_inventory"),
        "inventory/group_vars/z_parent.yml": of("parent_by_inventory"),
        "inventory/group_vars/m_child.yml": of("child_by_inventory"),
        "inventory/host_vars/web02/main.yml": of("host_by_inventory"),
        "roles/other/defaults/main.yml": of("other_defaults"),
        "roles/other/vars/main.yml": of("other_role"),
        "roles/tpv/defaults/main.yml": of("defaults"),
        "roles/tpv/vars/main.yml": of("role"),
        "roles/tpv/tasks/main.yml": [
            {"block": [template], "vars": of("block")},
            {"template": "src=job_conf.j2 dest={{ out }}/job_conf.yml"},
        ],
    }
    files = {name: yaml.safe_dump(content) for name, content in data.items()}
    files |= {"inventory/hosts": ini} if form == "ini" else {"inventory/hosts.yml": yaml.safe_dump(as_yaml)}
    files["roles/tpv/templates/tpv.yml.j2"] = "".join(f"# {name}: {{{{ {name} }}}}\n" for name in PAIRS)
    files["templates/job_conf.j2"] = job_conf(["tpv.yml"])
    ours, theirs = both(tmp_path, files, "site.yml", "inventory", "web02")
    assert ours["tpv.yml"].splitlines() == theirs["tpv.yml"].splitlines()


def test_tasks_lookups_and_links_lead_to_the_same_files(tmp_path):
    names = [
        "renamed.yml",
        "rules/a.yml",
        "rules/b.yml",
        "bare/c.yml",
        "found.yml",
        "inline.yml",
        "chosen.yml",
        "raw.yml",
        "of_role.yml",
    ]
    files = {
        "ansible.cfg": "[defaults]\nroles_path = shared_roles\nhash_behaviour = merge\n",
        "env/main/hosts": "[galaxy]\nmain.example.org node=7\nspare.example.org node=8\n",
        "env/main/site.yml": Link("../common/site.yml"),
        "env/main/files": Link("../common/files"),
        "env/main/group_vars/all.yml": "limits: {mem: 1, cores: 2}\nodd: {broken: '{{ nowhere }}', fine: 3}\n",
        "env/main/group_vars/galaxy.yml": "limits: {mem: 8}\n",
        "env/main/templates/job_conf.yml.j2": job_conf(names),
        "env/main/templates/parts/macros.j2": "{% macro size(n) %}{{ n * 2 }}{% endmacro %}",
        "env/main/templates/first.yml": """
            {% from 'parts/macros.j2' import size %}
            # {{ inventory_hostname_short }} {{ group_names }} {{ groups.galaxy }} {{ limits }} {{ odd.fine }} {{ size(2) }}
            # {{ groups.galaxy | map('extract', hostvars, 'node') | list }} {{ lookup('vars', 'node') }} {{ ansible_managed }}
            # {{ lookup('template', 'parts/line.j2') }}
            tools:
              a:
                rank: |
                  {{ code.rank | indent(6) }}
            """,
        "env/main/templates/parts/line.j2": "node {{ node }}",
        "env/main/more.yml": """
            - template: {src: "{{ name }}", dest: "{{ out }}/chosen.yml"}
              when: node == 7
            - copy: {content: "# not for this host", dest: "{{ out }}/chosen.yml"}
              when: node == 8
            """,
        "env/common/site.yml": """
            - hosts: nobody
              tasks: [{copy: {content: "# wrong", dest: "{{ out }}/inline.yml"}}]
            - hosts: galaxy
              gather_facts: false
              pre_tasks:
                - set_fact:
                    code: "{{ code | default({}) | combine({item | basename | splitext | first: lookup('file', item)}) }}"
                  with_fileglob: "{{ inventory_dir }}/files/*.py"
              tasks:
                - template: src=job_conf.yml.j2 dest={{ out }}/
                  when: false
                - ansible.builtin.template: {src: "{{ pair.0 }}", dest: "{{ out }}/{{ pair.1 }}"}
                  loop: [[job_conf.yml.j2, job_conf.yml], [first.yml, renamed.yml]]
                  loop_control: {loop_var: pair}
                - copy: {src: rules, dest: "{{ out }}"}
                - copy: {src: loose/, dest: "{{ out }}/bare/"}
                - copy: {src: "{{ lookup('first_found', ['files/' ~ inventory_hostname ~ '.yml', 'files/fallback.yml']) }}", dest: "{{ out }}/found.yml"}
                - copy: {content: "# {{ node }}\\n", dest: "{{ out }}/inline.yml"}
                - copy: {src: raw.yml.j2, dest: "{{ out }}/raw.yml"}
                - include_tasks: more.yml
                  vars: {name: parts/line.j2}
                - include_role: {name: helper, tasks_from: tpv}
            """,
        "env/common/files/rank.py": "best = candidate_destinations\nbest\n",
        "env/common/files/rules/a.yml": "# a\n",
        "env/common/files/rules/b.yml": "# b\n",
        "env/common/files/loose/c.yml": "# c\n",
        "env/common/files/fallback.yml": "# fallback\n",
        "env/common/files/spare.example.org.yml": "# spare\n",
        "env/common/files/raw.yml.j2": "# {{ stays }}\n",
        "shared_roles/helper/tasks/tpv.yml": "- template: {src: own.j2, dest: '{{ out }}/of_role.yml'}\n",
        "shared_roles/helper/defaults/main.yml": "said: hello\n",
        "shared_roles/helper/templates/own.j2": "# {{ said }} {{ role_name }}\n",
    }
    ours, theirs = both(tmp_path, files, "env/main/site.yml", "env/main/hosts", "main.example.org")
    assert len(ours) == len(names)
    assert ours == {name: text for name, text in theirs.items() if name != "job_conf.yml"}


@pytest.mark.skipif(not shutil.which("helm"), reason="Install helm.")
def test_helm_merges_and_sorts_values_as_we_do(tmp_path, command):
    keys = ["b", "B", "a10", "a9", "a_1", "a.*", ".*x", "a", "Z/9", "z", "a-b", "ab", "_y", "7up"]
    tools = {key: {"cores": 2.0, "params": {"image": "{{ .Values.image.name }}:{{.Values.image.tag}}"}} for key in keys}
    dispatcher = {"runner": "dynamic_tpv", "tpv_config_files": ["lib/galaxy/jobs/rules/tpv_local.yml"]}
    values = {"image": {"name": "galaxy", "tag": 26}, "jobs": {"rules": {"tpv_local.yml": {"tools": tools}}}}
    values["configs"] = {"job_conf.yml": {"execution": {"environments": {"tpv": dispatcher}}}}
    own = {
        "image": {"tag": "dev"},
        "jobs": {"rules": {"tpv_local.yml": {"tools": {"z": None, "a": {"mem": "x = 2\nx\n"}}}}},
    }
    chart = {
        "chart/Chart.yaml": "{apiVersion: v2, name: galaxy, version: 1.0.0}",
        "chart/values.yaml": yaml.safe_dump(values, sort_keys=False),
        "chart/templates/rules.yaml": 'kind: Rules\nrules: {{ tpl (toYaml (index .Values.jobs.rules "tpv_local.yml")) $ | quote }}',
        "site-values.yml": yaml.safe_dump(own),
    }
    write(tmp_path, chart)
    env = os.environ | {"HOME": str(tmp_path)}
    written = subprocess.check_output(["helm", "template", "chart", "-f", "site-values.yml"], cwd=tmp_path, env=env)
    theirs = yaml.safe_load(yaml.safe_load(written)["rules"])
    with Repository() as reading:
        reading.choose(FolderTree(tmp_path), Choice(playbook="site-values.yml"))
        (file,) = reading.read(Reader(FolderTree(tmp_path))).files
    assert repr(yaml.safe_load(file.text)) == repr(theirs)
