import os
import sqlite3
from contextlib import closing
from pathlib import Path

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "vortexui.settings")

app = Celery("vortexui", include=["traces.server.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()


def prepare_queue_file(path: Path, queues: list[str]) -> None:
    """Make the queue's tables. kombu would on first use, and two processes that do so at once collide."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    with app.connection_for_write() as broker:
        for queue in queues:
            app.amqp.queues[queue].bind(broker.default_channel).declare()
