"""The terminal, Markdown and the page say the same of a trace, and print strings as Galaxy gets them."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from tests.support import job, work
from traces.explain import trace_wording
from traces.explain.report import trace_lines
from traces.server.explain.actions import traces
from traces.text import outline
from traces.workflows import explaining

CONFIG = """\
global: {default_inherits: base}
tools:
  base:
    abstract: true
    mem: 4
    context: {queue: short}
    env: {TMP: /tmp}
  align:
    mem: 200
    context: {queue: long}
    params:
      volumes: /ref:ro
      host: --on `hostname` "a "b"" C:\\temp
      tail: "--all\\n"
      count: "8"
    env: {TMP: /scratch}
destinations:
  small:
    runner: slurm
    mem: 16
    params: {volumes: $defaults}
"""
RANKED = """\
tools:
  align:
    rank: |
      {code}
destinations:
  heavy: {{runner: slurm, params: {{weight: 1000}}}}
  light: {{runner: slurm, params: {{weight: 1}}}}
  drained: {{runner: slurm, params: {{weight: 0}}}}
"""


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())


def ranked_by(*lines):
    return RANKED.format(code="\n      ".join(lines))


@pytest.fixture(params=["text", "markdown", pytest.param("page", marks=pytest.mark.django_db)])
def said(request, load):
    def as_page(config):
        revision = request.getfixturevalue("upload")(config, name="1.yml")
        trace = traces.request_trace(revision, job(), by="ada")
        work()
        return words(request.getfixturevalue("signed_in")().get(trace.get_absolute_url()).text)

    def as_report(config):
        lines = trace_lines(explaining.explain(load(config), job()))
        if request.param == "text":
            return " ".join(outline.as_text(lines).split())
        return words(MarkdownIt().render(outline.as_markdown(lines)))

    return as_page if request.param == "page" else as_report


def test_each_value_comes_with_its_line_and_what_it_beat(said):
    text = said(CONFIG)
    assert re.search(r"volumes\W+\$defaults.{0,30}1.yml:21.{0,40}/ref:ro.{0,30}1.yml:12", text)
    assert re.search(r"TMP\W+/scratch.{0,30}1.yml:16.{0,40}/tmp.{0,30}1.yml:7", text)
    assert re.search(r"queue\W+long.{0,30}1.yml:10.{0,40}short.{0,30}1.yml:6", text)
    assert re.search(r"mem\W+16\b.{0,30}1.yml:20.{0,40}200.{0,30}1.yml:9", text)
    assert "matched against 200 GB. small then made that 16 GB" in text


def test_strings_are_as_galaxy_gets_them(said):
    text = said(CONFIG)
    assert '--on `hostname` "a "b"" C:\\temp' in text
    assert "--all↵" in text
    assert "“8”" in text


def test_an_error_that_code_catches_and_logs_stands_under_the_verdict(said):
    code = ["try:", "  1 / 0", "except Exception:", "  log.exception('no rank')", "candidate_destinations"]
    assert "Config code logged an error (1.yml:7): no rank: ZeroDivisionError" in said(ranked_by(*code))


def test_an_error_that_only_the_missing_galaxy_caused_is_not_blamed_on_the_config(load):
    code = ["try:", "  import influxdb", "except Exception:", "  log.exception('no rank')", "candidate_destinations"]
    caveats = " ".join(trace_wording.caveats(explaining.explain(load(ranked_by(*code)), job())))
    assert "not available here" in caveats
    assert "logged an error" not in caveats


def test_a_weighted_draw_drops_nothing(said):
    text = said(ranked_by("helpers.weighted_random_sampling(candidate_destinations)"))
    assert "a draw by weight: heavy 1,000 and light 1" in text
    assert "light did not come up this time" in text
    assert "drained can never be drawn" in text
    assert "Rank code dropped" not in text


def test_a_filter_in_rank_code_does_drop(said):
    assert "Rank code dropped light and drained" in said(ranked_by("candidate_destinations[:1]"))


def test_a_refusal_keeps_its_backticks_and_lets_no_markup_in(said):
    config = "tools: {align: {rules: [{if: true, fail: 'Use `fold`, *not* <b>this</b>.'}]}}"
    assert "Use `fold`, *not* <b>this</b>." in said(config)


def test_dump_prints_nested_params_as_plain_mappings(command, tmp_path):
    (tmp_path / "1.yml").write_text("tools: {align: {params: {containers: [{type: docker}]}}}")
    assert "params: {'containers': [{'type': 'docker'}]}" in command("dump", tmp_path / "1.yml").out
