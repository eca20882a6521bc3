"""Git repositories made on the spot, and a forge on loopback that serves them."""

import base64
import os
import ssl
import subprocess
import textwrap
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PLAYBOOK = {
    "ansible.cfg": "[defaults]\ninventory = hosts\n",
    "hosts": "[galaxyservers]\nmain.example.org\n",
    "galaxy.yml": "- hosts: galaxyservers\n  roles: [galaxyproject.galaxy]\n",
    "group_vars/galaxyservers.yml": """
        galaxy_layout: root-dir
        galaxy_root: /srv/galaxy
        sort_mem: 4
        galaxy_config_templates:
          - {src: templates/job_conf.yml.j2, dest: "{{ galaxy_config_dir }}/job_conf.yml"}
          - {src: templates/rules/site.yml.j2, dest: "{{ galaxy_config_dir }}/tpv.yml"}
        """,
    "templates/job_conf.yml.j2": """
        runners: {local: {load: "galaxy.jobs.runners.local:LocalJobRunner"}}
        execution:
          default: tpv
          environments:
            tpv:
              runner: dynamic_tpv
              tpv_config_files: ["{{ galaxy_config_dir }}/tpv.yml"]
        """,
    "templates/rules/site.yml.j2": """
        {# Two lines that
           Galaxy never sees. #}
        global: {default_inherits: base}
        tools:
          base: {abstract: true, cores: 1}
          sort:
            mem: {{ sort_mem }}
          cut:
            mem: 2
        destinations:
          local: {runner: local}
        """,
}
VARIABLES = "group_vars/galaxyservers.yml"
RULES = "templates/rules/site.yml.j2"


class Link(str):
    pass


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(text, Link):
            path.symlink_to(text)
        elif text is not None:
            path.write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


class Repo:
    def __init__(self, path, files=PLAYBOOK):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.first = self.commit("Start", files)

    def git(self, *arguments):
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org", "-c", "protocol.file.allow=always"]
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", "-C", self.path, *who, *map(str, arguments)], text=True, env=env).strip()

    def commit(self, message, files=()):
        write(self.path, dict(files))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def edit(self, name, old, new):
        path = self.path / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def change(self, message, name, old, new):
        self.edit(name, old, new)
        return self.commit(message)


class _Forge(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        path, _, query = self.path.partition("?")
        server.asked.append((path, self.headers.get("Authorization")))
        wanted = server.token and "Basic " + base64.b64encode(f"oauth2:{server.token}".encode()).decode()
        if server.is_down:
            return self._answer(503)
        if path in server.texts:
            return self._answer(200, server.texts[path].encode())
        if path.startswith("/moved"):
            return self._answer(301, headers=[("Location", self.path.replace("/moved", ""))])
        if wanted and self.headers.get("Authorization") != wanted:
            return self._answer(401, headers=[("WWW-Authenticate", "Basic")])
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], input=sent, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._answer(int(headers.pop("Status", "200")[:3]), body, headers.items())

    do_POST = do_GET

    def _answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def forge(folder, port=0, certificate=None):
    """Serves each repository in the folder by git's own protocol, and `texts` by their paths.

    With a file that holds a certificate and its key, it speaks HTTPS.
    """
    with ThreadingHTTPServer(("127.0.0.1", port), _Forge) as server:
        vars(server).update(folder=folder, token=None, is_down=False, texts={}, asked=[])
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if certificate else 'http'}://{server.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
