"""Each pattern is the condition of one tool's rule. Its table must agree with plain TPV, or not be called complete."""

import json

import pytest

from traces.documents.job import Job, Tool
from traces.table import building, tools

SIZES = [{"inputs": [{"size_gb": size}]} for size in (0, 0.5, 3, 9, 70)]
ROLES = [{"user": {"roles": list(names)}} for names in ("", "a", "b", "ab", "ba", "ac", ["a1", "a2"])]
TAGS = [{"history_tags": tags} for tags in ([], ["a"], ["b"], ["a", "b"], ["a:1"])]
EMAILS = [{"user": {"email": email}} for email in ("jo@uni.edu", "Jo@Uni.edu", "jo@lab.uni.edu", "al@x.org")]
NUMBERS = [{"params": {"n": number}} for number in (-1, 0, 1e-9, 0.0005, 3, 5, 40)]
DIGITS = [{"user": {"preferences": given}} for given in ({}, {"cores": "2"}, {"cores": "16"})]
GROUPS = [{"params": given} for given in ({}, {"db": {}}, {"db": {"kind": "nt"}}, {"db": {"kind": "own"}})]
FORMS = [{"__job_resource__select": select, "cores": cores} for select in ("yes", "no") for cores in (2, 8)]
REQUESTS = [{}, *({"params": {"__job_resource": form}} for form in FORMS)]
WORDS = [{"params": {"n": value}} for value in ("auto", "7", 2)]
VERSIONS = [{"version": version} for version in ("1.9", "2.1", "2.1+galaxy1", "2.10", "3.0")]
NAMES = "[r.name for r in user.all_roles()]"
PREAMBLE = "import math, re\np = job.get_param_values(app)\n"

FOLLOWED = [
    ("2 <= input_size < 16", SIZES),
    ("min(max(int(input_size * 2), 4), 32) > 10", SIZES),
    ("math.sqrt(input_size - 1) < 2", SIZES),
    (f"user and 'a' in {NAMES} and 'b' not in {NAMES}", ROLES),
    ("user and any(r.name.startswith('a') for r in user.all_roles() if not r.deleted)", ROLES),
    ("user and all(r.name != 'a' for r in user.all_roles())", ROLES),
    ("x = False\nfor t in job.history.tags:\n  if t.user_tname == 'a':\n    x = True\nx", TAGS),
    ("x = False\nfor t in job.history.tags:\n  name = t.user_tname\n  if name == 'a':\n    x = True\nx", TAGS),
    ("name = 'job_' + tool.id.split('/')[-2] + '_v' + tool.id.split('/')[-1] + tool.old_id\nTrue", VERSIONS),
    ("not [t.user_tname for t in job.history.tags]", TAGS),
    ("any(t.user_value for t in job.history.tags)", TAGS),
    ("user and user.email.lower() == 'jo@uni.edu' and user.email != 'jo@uni.edu'", EMAILS),
    ("user and user.email.endswith('uni.edu') and not user.email.endswith('@uni.edu')", EMAILS),
    ("user and isinstance(user.id, int)", EMAILS),
    ("int(p['n']) < 0", NUMBERS),
    ("float(p['n']) < 1e-5", NUMBERS),
    ("p['n'] * 1000 < 0.01", NUMBERS),
    ("p['n'] ** 2 * 2 <= 18", NUMBERS),
    ("math.sqrt(p['n']) * 2 > 4", NUMBERS),
    ("user and int(user.extra_preferences.get('cores', 1)) > 4", DIGITS),
    ("try:\n  x = p['db']['kind'] == 'nt'\nexcept KeyError:\n  x = True\nx", GROUPS),
    ("resource_params.get('cores') == 8", REQUESTS),
    ("resource_params and int(resource_params['cores']) > 4", REQUESTS),
    ("helpers.job_args_match(job, app, {'db': {'kind': 'nt'}})", GROUPS),
    ("helpers.tool_version_gt(tool, '2.1+galaxy0') and helpers.tool_version_lt(tool, '2.1+galaxy2')", VERSIONS),
    ("tool.id.split('/')[-1] == '2.1'", VERSIONS),
    ("tool.id.endswith('/2.1')", VERSIONS),
    ("'/2.1' in tool.id", VERSIONS),
    ("'+galaxy1' in tool.id", VERSIONS),
    ("*_, name, version = tool.id.split('/')\nversion.startswith('2.')", VERSIONS),
    ("tool.id.endswith(('/1.9', '/3.0', '/other/2.1'))", VERSIONS),
]
NOT_FOLLOWED = [
    ("isinstance(p['n'], str)", [{"params": {"n": value}} for value in ("auto", None, ["a"])]),
    ("any(t.user_tname != 'a' for t in job.history.tags)", TAGS),
    ("all(t.user_tname == 'a' for t in job.history.tags)", TAGS),
    ("user and sum(r.name.startswith('a') for r in user.all_roles()) > 1", ROLES),
    ("user and len([1 for r in user.all_roles() if r.name.startswith('a')]) > 1", ROLES),
    ("user and user.all_roles()[-1].name == 'a'", ROLES),
    (f"n = 0\nfor r in {NAMES} if user else []:\n  if r == 'a': n += 1\n  elif r == 'b': n += 2\nn == 3", ROLES),
    (f"d = {{'a': 1, 'b': 2}}\nuser and next((d[r] for r in {NAMES} if r in d), 0) == 2", ROLES),
    (r"user and not re.match(r'(?!.*@uni\.edu)', user.email)", EMAILS),
    ("try:\n  x = int(p['n']) > 4\nexcept ValueError:\n  x = True\nx", WORDS),
    ("try:\n  x = round(p['n']) > 4\nexcept Exception:\n  x = False\nx", NUMBERS),
    (r"bool(re.search(r'/2\.\d+$', tool.id))", VERSIONS),
]


def _id(number, version):
    return f"toolshed.g2.bx.psu.edu/repos/iuc/t/t{number}/{version}"


def _job(number, version="1.0", **fields):
    return Job.model_validate({"tool": Tool.by_id(_id(number, version)), "user": {}, **fields})


def _answer(outcome, cores):
    return cores[0] if outcome == "scheduled" else outcome


def test_a_table_is_called_complete_only_if_it_agrees_with_tpv(load):
    patterns = [*FOLLOWED, *NOT_FOLLOWED]
    entries = {
        _id(number, ".*"): {"cores": 1, "rules": [{"if": PREAMBLE + code, "cores": 8}]}
        for number, (code, _) in enumerate(patterns)
    }
    text = json.dumps({"tools": entries, "destinations": {"cluster": {"runner": "slurm"}}})
    listed = [tools.in_any_version(_id(number, tools.SAMPLE_VERSION)) for number in range(len(patterns))]
    plain = load(text, plain=True)
    verdicts = {}
    for number, table in enumerate(building.tables(load(text), listed)):
        code, variants = patterns[number]
        jobs = [_job(number, **fields) for fields in variants]
        real = [[_answer(decision.outcome, [decision.cores])] for decision in plain.decide(jobs)]
        rows = [[row for row in table.rows if row.holds_for(job)] for job in jobs]
        promised = [[_answer(row.outcome, [grant.cores for grant in row.gets]) for row in own] for own in rows]
        verdicts[code] = "not complete" if not table.complete else "agrees" if promised == real else (promised, real)
    assert verdicts == {code: "agrees" for code, _ in FOLLOWED} | {code: "not complete" for code, _ in NOT_FOLLOWED}


def test_a_converter_does_not_share_the_table_of_a_tool_with_equal_entries(load):
    entry = {"cores": 1, "rules": [{"if": "tool.is_datatype_converter", "cores": 8}]}
    text = json.dumps({"tools": {".*": entry}, "destinations": {"cluster": {"runner": "slurm"}}})
    listed = [Tool(id="cat1"), Tool(id="CONVERTER_gz_to_uncompressed")]
    assert [table.rows[0].gets[0].cores for table in building.tables(load(text), listed)] == [1, 8]


@pytest.mark.parametrize(
    "code",
    [
        "re.search('spades|trinity', tool.id)",
        "'/' in tool.id and tool.id.split('/')[-2] in ['spades']",
        "'spades' in tool.id.lower()",
        "tool.old_id == 'spades'",
    ],
)
def test_a_tool_that_only_code_names_gets_a_table(load, code):
    entry = {"cores": 1, "rules": [{"if": PREAMBLE + code, "cores": 8}]}
    text = json.dumps({"tools": {".*": entry}, "destinations": {"cluster": {"runner": "slurm"}}})
    tables = building.tables(load(text), tools.other_tools()[:2], adds_tools=True)
    assert any("spades" in table.id and table.rows[0].gets[0].cores == 8 for table in tables)
