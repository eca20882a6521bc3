"""Plants secrets and people of any spelling in every place, then reads all that a viewer and a link can."""

import html
import os
import re
from urllib.parse import unquote

import pytest
import yaml
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from tests.crawling import crawl
from tests.server.web.test_permissions import NEEDS, VIEWER, routes
from tests.sources.test_pasted_traces import TEXT
from tests.support import fresh, job, work
from traces.documents.files import ImportOptions, Upload
from traces.documents.job import RecordedJob
from traces.server.configs.actions import revisions
from traces.server.deployments.actions import deployments
from traces.server.explain.actions import access, tables, traces
from traces.server.home.actions import site_settings
from traces.server.jobs.actions import jobs, replays
from traces.server.models import Site, SiteProblem, StoredReview, StoredTable, StoredTrace
from traces.server.problems.actions import problems
from traces.server.reviews.actions import reviews
from traces.server.sharing.actions import shares, snapshots
from traces.server.sizing.actions import sizing

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
# Each planted text starts and ends with a mark that nothing else holds, so that a part of one shows too.
SECRET_PLACES = ["variable", "nested", "indirect", "env", "context", "job_conf", "param", "preference", "token"]
PEOPLE_PLACES = ["key", "list", "dict", "context", "address", "asker", "recorded"]
SIGNS = st.text(st.sampled_from(list(" !#$%&'\"()*+,-./:;<=>?@[\\]^_`|~é日aZ7")), max_size=6)
JOINTS = st.sampled_from([".", "-", "_", "", "7"])

TEMPLATE = r"""
users:
  {{ key_person }}@.*:
    cores: 2
tools:
  .*:
    context:
      api_token: {{ context_secret | to_json }}
      allowed: [{{ context_person }}]
      folder: {{ quota_token | to_json }}
      login: {{ ("-p " ~ vault_db ~ " " ~ credentials.db.word ~ " " ~ db_password) | to_json }}
    env:
      PGPASSWORD: {{ env_secret | replace("\\", "\\\\") | replace("'", "\\'") | to_json }}
    params:
      login: "{login} {api_token}"
      notify: --mail-user={{ address_person }}@mail.example.org --home=/home/{{ address_person }}
      own: "{user and user.username} {job.get_param_values(app)} {user and dict(user.extra_preferences)}"
    rules:
      - id: listed
        if: user and (user.username in ["{{ list_person }}"] or user.username in allowed)
        mem: |
          {"{{ dict_person }}": 4}.get(user.username, 2)
      - id: chatty
        if: print(api_token, login)
      - id: quota
        if: user and tool.id == "quota" and open(f"/srv/{folder}/{user.username}.json")
  large:
    mem: MEM
destinations:
  d:
    runner: local
    destination_name_override: "d-{folder}"
    max_accepted_mem: 100
"""


def plant(secrets, people):
    # Variables under innocent names bring the people, and those secrets that only the config's own names give away.
    variables = {f"{place}_person": name for place, name in people.items()}
    variables["key_person"] = re.escape(people["key"])
    variables |= {"vault_db": secrets["variable"], "credentials": {"db": {"word": secrets["nested"]}}}
    variables |= {"db_password": "{{ innocent }}", "innocent": secrets["indirect"], "quota_token": secrets["token"]}
    template = TEMPLATE.replace("context_secret", "first").replace("env_secret", "second")
    variables |= {"first": secrets["context"], "second": secrets["env"]}
    direct = {"runner": "local", "db_password": secrets["job_conf"]}
    environments = {"tpv": {"runner": "dynamic_tpv", "tpv_config_files": ["tpv.yml"]}, "direct": direct}
    job_conf = {"execution": {"default": "tpv", "environments": environments}}
    job_conf["tools"] = [{"id": "upload1", "environment": "direct"}]
    for mem in ("8", "800"):
        files = {"tpv.yml.j2": template.replace("MEM", mem), "job_conf.yml": yaml.safe_dump(job_conf)}
        files["group_vars/all.yml"] = yaml.safe_dump(variables, width=20)  # which folds the long ones
        made = revisions.upload("lab", [Upload(name=n, text=t) for n, t in files.items()], ImportOptions(), by="ada")
        work()
        assert fresh(made).number, fresh(made).run.failure
        yield fresh(made)


def use(before, after, secrets, people):
    """Makes one of everything, and gives the links to it."""

    def by(place, tool, **more):
        user = {"email": f"{people[place]}@example.org", "preferences": {"store|secret": secrets["preference"]}}
        return job(tool, 1, user=user, params={"api_key": secrets["param"]}, **more)

    deployments.deploy(before, by="ada")
    site = fresh(before.site)
    ran = [RecordedJob(job=by("recorded", "quota", id="1"), destination="d")]
    ran.append(RecordedJob(job=by("asker", "large", id="2", usage={"mem_gb": 1}), destination="d"))
    killed = by("asker", "large", id="3", usage={"out_of_memory": True})
    ran.append(RecordedJob(job=killed, destination="d", time=timezone.now()))
    jobs.import_now(site, ran, by="ada")
    subjects = [traces.request_trace(before, by("asker", tool), by="ada") for tool in ("large", "quota", "upload1")]
    subjects.append(reviews.request_review(before, after, by="ada"))
    subjects += traces.paste(site, TEXT.replace("large", secrets["token"]), by="ada")
    replays.request_replay(site, None)
    access.request_check(before, "quota", 1)
    of_tools = [
        tables.request_table(before, [job(tool).tool], options=tables.WITH_CONTAINERS) for tool in ("large", "quota")
    ]
    work()
    done = [*map(fresh, subjects), *map(snapshots.of_tool, of_tools)]
    return [shares.share(subject, by="ada").get_absolute_url() for subject in done]


def readable(response):
    """As a person reads it, and as it stands in the source."""
    text = re.sub(r"\b[A-Za-z0-9]{64}\b", "", response.text)  # a random CSRF token can hold a mark by chance
    return f"{unquote(html.unescape(text))} {html.unescape(re.sub(r'<[^>]*>', '', text))}"


@settings(
    max_examples=int(os.environ.get("LEAK_EXAMPLES", "2")),
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(signs=st.lists(SIGNS, min_size=9, max_size=9, unique=True), joints=st.lists(JOINTS, min_size=7, max_size=7))
@example(
    signs=["(4", " b ", "$d.", "'\"\\n", " #&", "<é>", "%2", ", ", "-"], joints=[".", ".", "-", "_", ".", ".", "."]
)
def test_no_secret_reaches_a_viewer_and_no_person_a_link(signed_in, signs, joints):
    for site in Site.objects.all():
        site_settings.delete(site, by="ada")
    secrets = {place: f"qzs{place}{sign}{place}qzs" for place, sign in zip(SECRET_PLACES, signs, strict=True)}
    people = {place: f"qzp{place}{joint}qzp" for place, joint in zip(PEOPLE_PLACES, joints, strict=True)}
    links = use(*plant(secrets, people), secrets, people)

    admin = signed_in("admin")
    results = [f"/api/v1/traces/{trace.pk}/" for trace in StoredTrace.objects.all()]
    results.append(f"/api/v1/reviews/{StoredReview.objects.get().pk}/")
    whole = "".join(readable(admin.get(url)) for url in results)
    assert [place for place in SECRET_PLACES if f"qzs{place}" not in whole] == []
    assert [place for place in PEOPLE_PLACES if f"qzp{place}" not in whole] == ["recorded"]

    for link in links:
        response = Client().get(link)
        assert response.status_code == 200
        assert not re.findall(r".{0,60}qz[sp].{0,30}", readable(response), re.IGNORECASE), link

    lists = [name for name, parameters, _ in routes() if name.startswith("api:") and name.endswith("-list")]
    start = ["/", "/api/v1/", *(reverse(name) for name in lists)]
    start += ["/api/v1/sites/lab/tools/", "/api/v1/sites/lab/ownership/"]
    start += [
        f"/traces/{trace.pk}/download.{form}" for trace in Site.objects.get().traces.all() for form in ("md", "html")
    ]
    start += [f"/traces/{trace.pk}/history/" for trace in StoredTrace.objects.exclude(revision=None)]
    tables.request_table(Site.objects.get().current, [])
    sizing.to_show(Site.objects.get())
    problems.request_search(Site.objects.get())
    work()
    start += ["/api/v1/metrics/", "/sites/lab/workshop/?tools=large,quota,upload1&size=1", "/sites/lab/search/?q=a"]
    start += [f"/sites/lab/tool/?tool={tool}" for tool in ("large", "quota", "upload1")]
    start += [reverse("api:table-detail", args=[table.pk]) for table in StoredTable.objects.all()]
    start += [reverse("api:siteproblem-detail", args=[problem.pk]) for problem in SiteProblem.objects.all()]
    opened = set()
    for name, url, response in crawl(signed_in("viewer"), start):
        private = r"qz[sp]" if name == "download-trace" else "qzs"
        assert not re.findall(rf".{{0,60}}{private}.{{0,30}}", readable(response), re.IGNORECASE), url
        opened.add(name)
    for_viewers = {name for name, _, _ in routes() if NEEDS.get(name, VIEWER) in (VIEWER, (VIEWER, 2), (VIEWER, 3))}
    only_posted_to = {"sign-out", "rerun", "new-replay", "api:trace-pasted"}
    assert for_viewers - opened - only_posted_to <= {"api:schema", "galaxy-query"}
