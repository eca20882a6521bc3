"""Edits of live code that writes params."""

import pytest

from tests.review.support import CLUSTER, rule


@pytest.mark.parametrize(
    ("value", "old", "new", "status"),
    [
        ("datetime.datetime.now().strftime('%Y')", "strftime", "strftme", 2),
        ("datetime.datetime.now().strftime('%Y')", "%Y", "%m", 2),
        ("helpers.weighted_choice(stores)['value']", '"value": "s2"', '"id": "s2"', 2),
        ("helpers.weighted_choice(stores)['value']", "s2", "s3", 0),
        ("app.object_store.get_name()", "get_name", "get_nmae", 2),
    ],
)
def test_live_code_that_only_writes_params_can_still_crash(gate, value, old, new, status):
    stores = {"context": {"stores": [{"value": "s1"}, {"value": "s2"}]}, "params": {"a": "b"}}
    found = gate(old, new, {"bwa": stores | rule(True, execute=f"import datetime\nentity.params['x'] = {value}")})
    assert found[0] == status
    if status == 0:
        assert found[1] == "bwa would get other params or env"


def test_live_code_that_has_not_changed_does_not_stop_the_gate(gate):
    entry = {"mem": 64, "params": {"a": "b"}} | rule(True, execute="entity.params['x'] = app.object_store.get_name()")
    assert gate("64", "96", {"bwa": entry}) == (0, "bwa: 64 → 96 GB")


DRAW = "import random\nentity.params['site'] = random.choice(['north', 'south'])"
DRAW_BY_NAME = "import random\nname = 'site'\nentity.params[name] = random.choice(['north', 'south'])"


@pytest.mark.parametrize(
    ("execute", "reader", "old", "new", "status"),
    [
        (DRAW, {"env": {"SITE": "{entity.params['site']}"}}, "'site'] =", "'place'] =", 2),
        (DRAW, {"env": {"SITE": "{entity.params['site']}"}}, "64", "640", 1),
        (DRAW_BY_NAME, {"env": {"SITE": "{entity.params['site']}"}}, "64", "640", 1),
        (DRAW, rule("(entity.params or {}).get('site') == 'west'", fail="Closed."), "south", "west", 1),
        (DRAW, {}, "south", "${SCRATCH}", 2),
        ("entity.params['x'] = app.config.root + entity.params['queue']", {}, '"queue"', '"partition"', 2),
    ],
)
def test_params_that_live_code_shares_with_other_code(gate, execute, reader, old, new, status):
    entry = {"mem": 64, "params": {"queue": "main"}} | rule(True, execute=execute)
    assert gate(old, new, {"bwa": entry}, {"cluster": CLUSTER | reader})[0] == status
