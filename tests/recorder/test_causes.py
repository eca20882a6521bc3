"""Records are grouped by what stopped their jobs, wherever its line has moved."""

from tests.recording import call, edit, rewrite

TWO_RULES = edit("  giant: {mem: 9000}\n", "  giant:\n    rules:\n      - {id: huge, if: 'True', fail: Never.}\n")


def test_rules_with_one_id_stay_apart_and_a_crash_stays_one_when_its_line_moves(galaxy, take_in):
    moved = [rewrite(f"# a new first line\n{TWO_RULES}"), {"reload": True}]
    steps = [call(1, size=900), call(2, "giant"), call(3, "broken"), *moved, call(4, "broken"), call(5, size=900)]
    records = take_in(galaxy(*steps, config=TWO_RULES)).records.order_by("job__galaxy_id")
    too_large, never, crash, moved_crash, moved_rule = (record.cause for record in records)
    assert (too_large, crash) == (moved_rule, moved_crash)
    assert len({too_large, never, crash}) == 3
