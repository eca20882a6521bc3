"""Versions, upgrades, and sentences that are stored as facts."""

import inspect
import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from django.db import connection

import traces
from tests.support import CONFIG, fresh, job, work
from traces.documents.decision import Decision
from traces.documents.files import Saved
from traces.documents.findings import Mistake
from traces.documents.job import Job, Tool
from traces.documents.loads import Undecided
from traces.documents.sentences import Message, message_of
from traces.documents.trace import Trace
from traces.review.verdicts import Verdict
from traces.server.models import compression
from traces.server.reviews.actions import reviews
from traces.storage import stored, upgrades
from traces.workflows import explaining
from traces.workflows.explaining import OtherVersionDiffers

MESSAGES = Path(__file__).parents[1] / "golden/messages.txt"
MISSPELT = CONFIG.replace("    cores: 4\n", "    cores: 4\n    memory: 8\n")


@pytest.mark.parametrize("document", [job(), Saved()])
def test_whatever_is_stored_says_its_version(document):
    assert json.loads(stored.write(document))["stored_version"] == upgrades.current_version()


def test_an_upgrade_reaches_its_type_within_another(monkeypatch):
    written = stored.write(Trace(outcome="error", job=job("align"))).encode()
    step = {Tool: lambda tool: tool | {"id": tool["id"].upper()}}
    monkeypatch.setitem(upgrades.STEPS, upgrades.current_version() + 1, step)
    assert stored.read(Trace, written).job.tool.id == "ALIGN"
    assert stored.read(Job, stored.write(job("align")).encode()).tool.id == "align"


def test_an_upgrade_reaches_a_message_and_the_documents_in_it(monkeypatch):
    remark = OtherVersionDiffers(version="2.0", decision=Decision(outcome="scheduled", cores=4))
    written = stored.write(Trace(outcome="error", job=job(), remarks=[remark])).encode()
    counted = stored.write(Undecided(undecided_why={remark.sentence: 3})).encode()
    step = {
        OtherVersionDiffers: lambda facts: facts | {"version": "3.0"},
        Decision: lambda decision: decision | {"cores": 8},
    }
    monkeypatch.setitem(upgrades.STEPS, upgrades.current_version() + 1, step)
    for sentence in (*stored.read(Trace, written).remarks, *stored.read(Undecided, counted).undecided_why):
        assert (message_of(sentence).version, message_of(sentence).decision.cores) == ("3.0", 8)


def test_why_a_job_is_undecided_is_stored_without_its_words(load):
    config = CONFIG.replace("    cores: 4\n", "    cores: job.get_param_values(app)['threads']\n")
    trace = load(config).trace(job())
    written = stored.write(trace)
    assert trace.message.startswith("The config's code needs the tool parameter 'threads'")
    assert "code needs" not in written
    assert stored.read(Trace, written.encode()).message == trace.message


def test_what_a_newer_release_stored_is_refused():
    with pytest.raises(stored.NewerRelease, match="restore a backup"):
        stored.read(Job, b'{"stored_version":99,"tool":{"id":"align"}}')


def test_a_finding_is_stored_without_its_words_and_opens_with_them(load):
    trace = explaining.explain(load(MISSPELT), job())
    written = stored.write(trace)
    assert "TPV does not know the field `memory`" in trace.findings[0].message
    assert "does not know" not in written
    assert stored.read(Trace, written.encode()).model_dump_json() == trace.model_dump_json()


def test_new_words_reach_a_review_that_is_already_stored(upload, monkeypatch):
    review = reviews.request_review(upload(), upload(CONFIG.replace("cores: 4", "cores: 5")), by="ada")
    work()
    assert message_of(fresh(review).verdict)
    monkeypatch.setattr(Verdict, "words", lambda verdict: "In other words")
    assert fresh(review).verdict == fresh(review).document.verdict == "In other words"
    with connection.cursor() as cursor:
        cursor.execute("UPDATE traces_review SET verdict = 'As a release wrote it'")
    assert fresh(review).verdict == "As a release wrote it"


def test_every_class_of_message_is_registered_before_a_stored_document_is_read():
    script = "from traces.storage import stored, messages; print(*(kind.__name__ for kind in messages.all_kinds()))"
    registered = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    sources = "".join(path.read_text() for path in Path(traces.__file__).parent.rglob("*.py"))
    assert sorted(registered) == sorted(re.findall(r"^class (\w+)\((?:Message|Mistake)\b", sources, re.MULTILINE))


def test_every_message_has_words():
    assert [kind for kind in Message.kinds.values() if inspect.isabstract(kind)] == [Mistake]


def test_the_names_of_stored_facts_do_not_change_unnoticed():
    """A line may be added, or gain a field with a default. Any other change of fields takes an upgrade."""
    lines = []
    for name, kind in sorted(Message.kinds.items()):
        fields = [field + ("" if info.is_required() else "?") for field, info in kind.model_fields.items()]
        lines.append(f"{name}({', '.join(fields)})\n")
    if os.environ.get("RENEW_GOLDEN"):
        MESSAGES.write_text("".join(lines))
    assert "".join(lines) == MESSAGES.read_text()


def test_a_record_opens_whether_or_not_it_was_compressed_with_the_known_words():
    text = b'{"stored_version":2,"kind":"record","format":1}'
    with_words = bytes.fromhex("78bb02850ae823ad90ad050091d51016")
    assert compression.decompress(with_words) == compression.decompress(zlib.compress(text)) == text
    with pytest.raises(zlib.error, match="cut short"):
        compression.decompress(with_words[:-5])
