import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import CONFIG, job
from traces.engine import process, spawning
from traces.engine.confinement import libraries
from traces.engine.process import ChildKilled

# Runs whatever code the job's parameter holds, so that one engine serves many tries.
RUNNER = """
    tools:
      t:
        rules:
          - if: true
            execute: exec(job.get_param_values(app).get('code', ''))
    destinations: {d: {runner: local}}
"""


def running(code):
    return job("t", params={"code": code})


@pytest.fixture
def python(tmp_path_factory, monkeypatch):
    """Start engines anew, through a Python that runs the given code first."""

    def use(code):
        wrapper = tmp_path_factory.mktemp("bin") / "python"
        start = "os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"
        wrapper.write_text(f"#!{sys.executable}\nimport os, sys\n{code}\n{start}\n")
        wrapper.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(wrapper))
        monkeypatch.setattr(spawning, "_servers", servers)

    servers = {}
    yield use
    for server, connection in servers.values():
        connection.close()
        server.kill()
        server.wait()


def kernel_without(*calls):
    refusals = "".join(f"calls.add_rule(s.ERRNO(38), {call!r})\n" for call in calls)
    return f"import pyseccomp as s\ncalls = s.SyscallFilter(s.ALLOW)\n{refusals}calls.load()"


@pytest.mark.parametrize("has_landlock", [True, False])
def test_config_code_reaches_nothing_of_ours(load, tmp_path, monkeypatch, python, has_landlock):
    if not has_landlock:
        if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
            pytest.skip("This machine allows no user namespaces.")
        python(kernel_without("landlock_create_ruleset"))
    monkeypatch.setenv("OUR_SECRET", "x")
    (secret := tmp_path / "secret").write_text("x")
    engine = load(RUNNER)
    refusals = ("PermissionError", *(() if has_landlock else ("FileNotFoundError", "OSError: [Errno 30]")))
    with socket.create_server(("127.0.0.1", 0)) as server:
        # os.open passes by the wrappers that only name a refusal, and so meets the kernel.
        attempts = [
            f"import os; os.open('{secret}', os.O_RDONLY)",
            f"import os; os.open('{__file__}', os.O_RDONLY)",
            f"import os; os.open('{tmp_path}/written', os.O_WRONLY | os.O_CREAT)",
            f"import os; os.truncate('{secret}', 0)",
            f"import os; os.chmod('{secret}', 0o777)",
            f"import _socket; _socket.socket().connect({server.getsockname()})",
            "import os; os.open(os.__file__, os.O_WRONLY)",
            "import os; os.mkdir('/made')",
            "import os; os.open('../..', os.O_RDONLY)",
            "import os; os.chroot('.')",
            "import os; os.fork()",
            "import os; os.execv('/bin/true', ['true'])",
            "import os; os.kill(os.getppid(), 0)",
        ]
        for decision in engine.decide([running(code) for code in attempts]):
            assert decision.message.startswith(refusals)
    assert [each.name for each in tmp_path.iterdir()] == ["secret"]
    assert "OUR_SECRET, which cannot be reached" in engine.trace(running("import os; os.environ['OUR_SECRET']")).message
    assert engine.trace(running("import csv; open('scratch', 'w').write('x')")).outcome == "scheduled"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        pytest.param("while True: pass", "ran for more than 5 s", marks=pytest.mark.slow),
        pytest.param("import signal; signal.setitimer(0, 0)\nwhile True: pass", "ran for more", marks=pytest.mark.slow),
        ("hog = bytearray(3 * 1024**3)", "ran out of memory"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("import os; os._exit(3)", "exit status 3"),
        ("import os; os.write(3, b'nonsense\\n')", "garbled"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_runaway_code_is_an_error_and_the_next_job_is_answered(load, code, said):
    first, second = load(RUNNER).decide([running(code), running("")])
    assert first.outcome == "error"
    assert said in first.message
    assert second.outcome == "scheduled"


def test_a_child_killed_from_outside_is_not_blamed_on_the_job(load):
    engine = load(RUNNER)
    answers = engine.decide([running("import time; time.sleep(0.2)").but(state=str(n)) for n in range(3)])
    first = next(answers)
    os.kill(engine.child.pid, signal.SIGKILL)
    assert [each.outcome for each in (first, *answers)] == ["scheduled"] * 3


def test_nothing_runs_when_the_self_test_fails(load, monkeypatch):
    assert process.sandbox_fault() is None
    monkeypatch.setenv("VORTEXUI_DATA", str(Path(libraries()[0], "json")))
    with pytest.raises(process.SandboxError, match="could still read"):
        load(RUNNER)
    monkeypatch.setenv("VORTEXUI_SANDBOX", "off")
    assert load(RUNNER).trace(running("")).outcome == "scheduled"


def test_a_closed_engine_does_not_start_again(load):
    engine = load(CONFIG)
    engine.close()
    with pytest.raises(ChildKilled):
        engine.trace(job())


def test_a_child_holds_no_connection_but_its_own(load):
    load(RUNNER)
    code = "import os; entity.params = {'open': [n for n in range(3, 64) if os.path.exists(n)]}"
    assert load(RUNNER).trace(running(code)).params["open"] == [3, 4]


def test_engines_start_again_after_their_fork_server_has_died(load):
    engine = load(RUNNER)
    server, _ = spawning._servers["tpv"]
    server.kill()
    server.wait()
    assert engine.trace(running("")).outcome == "scheduled"


def test_without_landlock_and_namespaces_nothing_runs_and_the_message_says_what_to_do(python):
    python(kernel_without("landlock_create_ruleset", "unshare"))
    fault = process.sandbox_fault()
    assert "neither Landlock nor a user namespace" in fault and "Or set VORTEXUI_SANDBOX=off" in fault


def test_a_python_gets_its_library_path_and_one_that_cannot_start_is_not_blamed_on_the_config(
    load, python, monkeypatch, tmp_path
):
    python(f"if os.environ['LD_LIBRARY_PATH'] != {str(tmp_path)!r}: sys.exit(127)")
    with pytest.raises(process.StartError, match="ended with status 127"):
        load(RUNNER)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for name in ("libneeded.so.1", "secret"):
        (tmp_path / name).touch()
    reads = [running(f"import os; os.open('{tmp_path}/{name}', os.O_RDONLY)") for name in ("libneeded.so.1", "secret")]
    assert [decision.outcome for decision in load(RUNNER).decide(reads)] == ["scheduled", "error"]
