"""One piece of advice for another's file, reports that fold, and lint's probes of installed tools."""

from tests.support import SHED
from traces.documents.files import ConfigFile
from traces.documents.installed import SiteFacts
from traces.engine.client import Engine
from traces.workflows import linting, site_findings

OURS = "destinations:\n  local: {runner: local}\n"


def on_url(text, *sites):
    files = [ConfigFile(name="db.yml", text=text, url="https://example.org/db.yml"), ConfigFile(name="o", text=OURS)]
    with Engine(files) as engine:
        found = linting.findings(engine)
        return [site_findings.on_engine(engine, found, site) for site in sites]


def test_a_urls_keeper_is_told_the_fix_itself():
    (theirs,), (ours,) = on_url("tools:\n  a/1+g: {mem: 1}\n", SiteFacts(), SiteFacts(own_files=["db.yml"]))
    assert theirs.upstream_fix == ours.fix == r"Write `a/1\+g`."
    assert theirs.repair is ours.repair is None


def test_advice_for_anothers_dead_key_does_not_repeat_that_key():
    ((finding,),) = on_url(f"tools:\n  https://{SHED}/lab/fold/fold/.*: {{mem: 1}}\n", SiteFacts())
    assert finding.code == "key-never-matches"
    assert "add a key that matches" in finding.fix
