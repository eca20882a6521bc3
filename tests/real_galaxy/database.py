"""A PostgreSQL cluster for one Galaxy. It trusts every connection, and listens on loopback only."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name: str) -> Path:
    """From the PATH, or from where Debian keeps PostgreSQL's programs."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if not found:
        raise FileNotFoundError(f"These tests need PostgreSQL's {name} on the PATH.")
    return Path(found)


@contextmanager
def running(folder: Path, primary: str = "") -> Iterator[str]:
    """Gives its URL. PostgreSQL refuses to run as root, so `nobody` must then be able to reach the folder."""
    folder.mkdir()
    owner = {}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def run(name: str, *arguments: str) -> None:
        command = [program(name), "-D", "data", *arguments]
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **owner)

    port = free_port()
    settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
    if primary:
        run("pg_basebackup", "-d", primary, "-R", "--checkpoint=fast", "--no-sync")
        settings += " -c max_standby_streaming_delay=0"
    else:
        run("initdb", "-U", "galaxy", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
    run("pg_ctl", "-l", "log", "-o", settings, "-w", "start")
    try:
        yield f"postgresql://galaxy@127.0.0.1:{port}/postgres"
    finally:
        run("pg_ctl", "-m", "fast", "-w", "stop")


@contextmanager
def with_standby() -> Iterator[tuple[str, str]]:
    """Gives the URLs of a primary and of its standby. A commit returns once the standby has applied it."""
    with tempfile.TemporaryDirectory(prefix="standby-") as folder:
        Path(folder).chmod(0o711)
        with running(Path(folder, "primary")) as primary, running(Path(folder, "standby"), primary) as standby:
            settings = ("synchronous_standby_names = '*'", "synchronous_commit = remote_apply")
            commands = [*(f"--command=ALTER SYSTEM SET {setting}" for setting in settings), "-cSELECT pg_reload_conf()"]
            subprocess.run([program("psql"), "-X", *commands, primary], check=True, stdout=subprocess.DEVNULL)
            yield primary, standby
