import io
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import CONFIG, fresh, work
from traces.documents.base import InputError
from traces.documents.files import ImportOptions, Upload
from traces.server.configs.actions import contents, drafts, revisions
from traces.sources.config import fetch, uploads
from traces.workflows.importing import assemble


def as_uploads(files):
    return [Upload(name=name, text=text) for name, text in files.items()]


def assembled(files, **options):
    return assemble(as_uploads(files), ImportOptions(**options))


def job_conf(*paths):
    return f"execution: {{environments: {{tpv: {{runner: dynamic_tpv, tpv_config_files: {list(paths)}}}}}}}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job_conf.yml", job_conf("/srv/tpv/b.yml", "a.yml")),
        ("jobs.yml", "execution:\n  environments:\n    - id: tpv\n      params:\n        tpv_configs: [b.yml, a.yml]"),
        ("galaxy.yml", f"galaxy:\n  job_config:\n    {job_conf('b.yml', 'a.yml')}"),
        ("group_vars/all.yml", f"x: !vault abc\ngalaxy_job_config:\n  {job_conf('{{ dir }}/b.yml', 'a.yml')}"),
        ("job_conf.yml.j2", "{{ unrelated }}\n" + job_conf("{{ dir }}/b.yml", "a.yml")),
        ("job_conf.xml", '<job_conf><destinations><destination id="t"><param id="tpv_config_files">b.yml, a.yml</param></destination></destinations></job_conf>'),
    ],
)  # fmt: skip
def test_a_job_conf_in_any_form_sets_the_order(name, text):
    files = assembled({"files/a.yml": "a: 1", "files/b.yml": "b: 1", "unused.yml": "", name: text}).files
    assert [each.name for each in files] == ["b.yml", "a.yml"]


def test_the_default_dispatcher_is_taken_unless_another_is_named():
    conf = "execution:\n  default: b\n  environments:\n    a: {tpv_configs: [{tools: {}}]}\n    b: {tpv_config_files: b.yml}"
    files = {"job_conf.yml": conf, "b.yml": ""}
    assert assembled(files).files[0].name == "b.yml"
    assert assembled(files, dispatcher="a").files[0].text == "tools: {}\n"
    with pytest.raises(InputError, match="Choose one of a, b"):
        assembled(files | {"job_conf.yml": conf.replace("default: b", "default: local")})


def test_missing_and_ambiguous_files_are_named():
    with pytest.raises(InputError) as raised:
        assembled({"job_conf.yml": job_conf("/srv/a.yml", "/srv/gone.yml"), "x/a.yml": "", "y/a.yml": ""})
    assert "x/a.yml or y/a.yml" in str(raised.value)
    assert "/srv/gone.yml, which is not among the files" in str(raised.value)


def test_files_with_one_name_are_told_apart():
    files = assembled({"job_conf.yml": job_conf("/s/x/a.yml", "/s/y/a.yml"), "x/a.yml": "", "y/a.yml": ""}).files
    assert [each.name for each in files] == ["x-a.yml", "y-a.yml"]


def test_templates_render_as_in_ansible():
    template = """\
#jinja2: lstrip_blocks: True
{% macro pair(n) %}{{ n }}:{{ n }}{% endmacro %}
first: {{ alias | join(',') }} {{ pair(nested.port + 1) }}
  {% if 'yes' | bool %}
second: {{ nothing }}{{ absent | default('d') }} {{ {'a': 1} | combine({'b': 2}) | to_json }}
  {% endif %}
third: {% raw %}{{ cores }}{% endraw %} {{ password }} {{ '/a/b.c' | basename | regex_replace('[.]', '-') }}
last: plain
"""
    variables = "root: /srv\npaths: ['{{ root }}/a', b]\nalias: '{{ paths }}'\nnested: {port: 1}\nnothing:\npassword: !vault |\n  abc"
    imported = assembled({"t.yml.j2": template, "group_vars/all.yml": variables, "host_vars/h.yml": "root: /opt"})
    assert imported.files[0].text.splitlines() == [
        "first: /opt/a,b 2:2",
        'second: d {"a": 1, "b": 2}',
        "third: {{ cores }} VAULT-ENCRYPTED-password b-c",
        "last: plain",
    ]
    assert (imported.files[0].template_lines[-1], imported.vaulted) == (8, ["password"])


def test_all_undefined_variables_are_listed_at_once_and_can_be_filled_in():
    files = {
        "t.yml.j2": "a: {{ one }}\nb: {{ db.host }}\n{% for x in many %}\nc: {{ x }}\n{% endfor %}",
        "vars.yml": "db: {}",
    }
    with pytest.raises(InputError) as raised:
        assembled(files)
    assert [(each.subject, each.line) for each in raised.value.problems] == [("one", 1), ("db.host", 2), ("many", 3)]
    assert assembled(files, variables={"one": "1", "db.host": "h", "many": "[z]"}).files[0].text == "a: 1\nb: h\nc: z\n"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("a: 1\n{% if %}", "t.yml.j2:2"),
        ("{{ a }}", "in a circle"),
        ("{{ lookup('env', 'HOME') }}", "lookups"),
        (f"{{{{ cycler.__init__.__globals__.os.open('{__file__}', 0) }}}}", "Permission denied"),
    ],
)
def test_a_template_that_fails_says_why(template, cause):
    with pytest.raises(InputError, match=cause):
        assembled({"t.yml.j2": template, "vars.yml": "a: '{{ b }}'\nb: '{{ a }}'"})


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return "c.zip", io.BytesIO(file.getvalue())


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.type = (0, tarfile.SYMTYPE) if data is None else (len(data), tarfile.REGTYPE)
            archive.addfile(info, io.BytesIO(data or b""))
    return "c.tar.gz", io.BytesIO(file.getvalue())


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_gives_its_config_files(pack):
    members = {"./tpv/a.yml": "\ufeffa: 1".encode(), "logo.png": b"\xff", "__MACOSX/tpv/._a.yml": b"\xff"}
    assert uploads.collect([pack(members)]) == [Upload(name="tpv/a.yml", text="a: 1")]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped({"../a.yml": b""}), "leads outside"),
        (lambda: tarred({"/etc/a.yml": b""}), "leads outside"),
        (lambda: tarred({"a.yml": None}), "is a link"),
        (lambda: zipped({"a.yml": b" " * (11 * 1024**2)}), "larger than 10 MB"),
        (lambda: zipped({"filler": bytes(201 * 1024**2)}), "unpacks to more than"),
        (lambda: zipped({f"{n}.yml": b"" for n in range(201)}), "more than 200"),
        (lambda: ("c.zip", io.BytesIO(b"nonsense")), "cannot be read"),
        (lambda: ("a.yml", io.BytesIO(b"a: 1\nb: \xe9")), "a.yml:2: The file is not UTF-8"),
    ],
)
def test_tricks_and_huge_contents_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        uploads.collect([make()])


@pytest.fixture
def remote(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            target = {"/moved": "/db.yml", "/away": f"http://localhost:{server.server_port}/db.yml"}.get(self.path)
            self.send_response(302 if target else 200)
            self.send_header("Location", target or "")
            self.end_headers()
            try:
                for _ in range(100 if self.path == "/slow" else 0):
                    self.wfile.write(b" ")
                    time.sleep(0.1)
                self.wfile.write(b" " * (11 * 1024**2) if self.path == "/huge" else server.text.encode())
            except OSError:
                return

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.text, server.asked, server.url = CONFIG, [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("VORTEXUI_FETCH_HOSTS", server.url.removeprefix("http://"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "cause"), [("/away", "not in VORTEXUI_FETCH_HOSTS"), ("/huge", "larger"), ("/slow", "took more")]
)
def test_a_fetch_that_breaks_a_limit_asks_for_the_file(remote, monkeypatch, path, cause):
    monkeypatch.setattr(fetch, "MAX_SECONDS", 1 if path == "/slow" else 20)
    with pytest.raises(InputError, match=cause) as raised:
        fetch.fetch(remote.url + path)
    assert (raised.value.problems[0].needs, remote.asked) == ("url", [path])


@pytest.mark.django_db
def test_a_remote_file_is_kept_until_upstream_is_checked(remote):
    files = as_uploads({"job_conf.yml": job_conf(f"{remote.url}/moved", "own.yml"), "own.yml": "tools: {}"})
    first = revisions.upload("lab", files, ImportOptions(), by="ada")
    work()
    unchanged = drafts.check_upstream(first := fresh(first), by="ada")
    work()
    assert "Nothing has changed" in fresh(unchanged).run.problems[0].message

    remote.text = CONFIG.replace("cores: 4", "cores: 5")
    edited, changed = drafts.edit(first, "own.yml", "users: {}", by="ada"), drafts.check_upstream(first, by="ada")
    work()
    assert contents.config_files(edited)[0].text == CONFIG
    assert [each.after for each in changed.reviews_to.get().document.config[0].fields] == [5]
