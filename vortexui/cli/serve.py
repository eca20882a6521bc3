import os
import socket
import sys
import warnings
from argparse import Namespace

from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import connection

from traces.documents.base import bad_input
from traces.engine.parallel import cores
from traces.engine.process import sandbox_fault
from vortexui import supervisor
from vortexui.cli.django_setup import set_up
from vortexui.data_folder import kept_secret


def serve(options: Namespace) -> int:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        socket.create_server((options.host, options.port), family=family).close()
    except (OSError, OverflowError) as error:
        advice = "Choose another with --port."
        raise bad_input(f"Cannot listen on {options.host} port {options.port}: {error}. {advice}") from error
    set_up()
    from traces.server import roles
    from traces.server.accounts.actions import accounts
    from traces.server.home.actions import example
    from traces.server.models import Run
    from vortexui.celery import prepare_queue_file

    if settings.CELERY_BROKER_URL.startswith("sqla+"):
        prepare_queue_file(settings.QUEUE_FILE, Run.Queue.values)
    password_file = settings.DATA / "first-password"
    if not accounts.any_exist():
        accounts.create("admin", kept_secret(password_file, 12), roles.Role.ADMIN, by="first start")
        if settings.LOAD_EXAMPLE:
            example.request_example()
    elif password_file.exists():
        admin = accounts.first_admin()
        if not (admin and admin.check_password(kept_secret(password_file, 12))):
            password_file.unlink()
    address = f"[{options.host}]:{options.port}" if family == socket.AF_INET6 else f"{options.host}:{options.port}"
    print(f"Vortex UI is starting at {settings.PUBLIC_URL or f'http://{address}'}/")
    if password_file.exists():
        print(f"Sign in as admin with the password {kept_secret(password_file, 12)} (shown until you change it).")
    else:
        print("Sign in with your account. To set a new password: vortexui manage changepassword NAME")
    print(f"Data is kept in {settings.DATA}. Stop with Ctrl-C.", flush=True)
    if not options.no_workers and (fault := sandbox_fault()):
        print(fault, file=sys.stderr)
    connection.close()

    python = [sys.executable, "-m"]
    commands = {
        "web server": [*python, "gunicorn", "-c", "python:vortexui.gunicorn_config", "-b", address, "vortexui.wsgi"]
    }
    if not options.no_workers:
        commands["quick worker"] = [*python, "vortexui", "worker", "quick"]
        for number in range(1, (options.workers or min(cores(), 8)) + 1):
            commands[f"bulk worker {number}"] = [*python, "vortexui", "worker", "bulk"]
    supervisor.supervise(commands)
    return 0


def worker(options: Namespace) -> int:
    supervisor.end_with_supervisor()
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # they import every page, which a worker never serves
    set_up(migrate=False)
    from vortexui.celery import app

    # Celery's warning about root is about pickled messages, which it is not set to accept.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    if options.queue == "bulk":
        os.nice(10)  # pages and single traces come first
    name = f"{options.queue}-{os.getpid()}@%h"
    flags = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.start(["--quiet", "worker", "--queues", options.queue, "--hostname", name, *flags])
    return 0
