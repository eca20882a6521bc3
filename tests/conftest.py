import contextlib
import functools
import gc
import io
import os
import textwrap
from types import SimpleNamespace
from unittest import mock

import pytest
from cachetools import cached

from tests.support import CONFIG, work
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.engine.client import Engine
from traces.workflows import linting
from vortexui.cli import main as cli

pytest_plugins = ["tests.browser", "tests.recording"]


@pytest.fixture(scope="session", autouse=True)
def _less_work_between_tests():
    """The garbage collector need not walk all that was imported, and many tests load the same few configs."""
    from traces.server.configs.actions import contents

    gc.freeze()
    gc.set_threshold(50_000)
    contents._engines = contents._Engines(16)
    cli.build_parser = functools.cache(cli.build_parser)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["VORTEXUI_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def load():
    """Gives an engine for texts named 1.yml, 2.yml and so on."""
    with contextlib.ExitStack() as engines:

        def start(*texts, plain=False):
            files = [ConfigFile(name=f"{n}.yml", text=textwrap.dedent(t).lstrip("\n")) for n, t in enumerate(texts, 1)]
            return engines.enter_context(Engine(files, plain=plain)).load()

        yield start


@pytest.fixture
def command():
    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = cli.main([str(each) for each in arguments])
        return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())

    return run


@pytest.fixture(scope="session")
def _lint_once():
    """Gives `linting.findings` with a memory. Lint tries every path of every tool, and is tested on its own."""
    return cached({}, key=lambda engine, installed: (engine, *installed))(linting.findings)


@pytest.fixture
def upload(db, _lint_once):
    from traces.server.configs.actions import revisions
    from traces.server.models import Revision

    def make(text=CONFIG, site="lab", name="tpv.yml"):
        made = revisions.upload(site, [Upload(name=name, text=text)], ImportOptions(), by="ada")
        with mock.patch.object(linting, "findings", _lint_once):
            work()
        return Revision.objects.get(pk=made.pk)

    return make


@pytest.fixture
def signed_in(db, client):
    from traces.server import roles
    from traces.server.accounts.actions import accounts

    def sign_in(role="admin"):
        user = accounts.named(role) or accounts.create(role, "x", roles.Role[role.upper()], by="tests")
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("Set TEST_POSTGRES_URL to a PostgreSQL server in which tests may create databases.")
    import psycopg

    name = f"vortexui_{os.urandom(4).hex()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"server", "galaxy"} & set(item.fixturenames):  # each starts processes of its own
            item.add_marker(pytest.mark.slow)
