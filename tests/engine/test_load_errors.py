import pytest

from traces.documents.base import InputError
from traces.sources.text import check_yaml_size


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("tools:\n  a:\n    mem: [1\n  b: 2\n", 4, "Not valid YAML"),
        ("tools:\n  a: {mem: 1}\n  a: {mem: 2}\n", 3, 'Duplicate key "a"'),
        ("tools:\n  a:\n    cores: 1\n    mem: [4]\n", 4, "`mem` of a"),
        ("tools:\n  a:\n    rules:\n      - if: true\n      - mem: 3\n", 5, "`if` of rule 2 of a"),
        ("tools:\n  a:\n    scheduling:\n      require: gpu\n", 4, "valid list"),
        ("tools:\n  ok: {}\n  a:\n", 3, "must be a mapping"),
        ("tools:\n  a:\n    mem: cores *\n", 3, "not valid Python"),
        ("tools:\n  a:\n    mem: x = 1\n", 3, "must end in an expression"),
        ("tools:\n  a:\n    params:\n      p: '{mem'\n", 4, "not valid template"),
        ("tools:\n  a:\n    mem: 1\n    inherits: b\n", 4, "neither this file nor an earlier one"),
        ("tools:\n  a:\n    inherits: a\n", 3, "circle"),
        ("pools:\n  p: {}\n", 2, "resource_pool_store"),
        ("# nothing\n", 1, "is empty"),
    ],
)
def test_a_config_that_cannot_be_used_gets_file_line_and_cause(load, text, line, cause):
    with pytest.raises(InputError) as raised:
        load("tools: {}", text)
    problem = raised.value.problems[0]
    assert (problem.file, problem.line) == ("2.yml", line)
    assert cause in problem.message


def test_tpv_files_are_yaml_1_2(load):
    config = load("tools: {a: {context: {answer: no}}}").config
    assert config.values(config.entries[0]) == {"context.answer": "no"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 5000, "nested more than"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)), "aliases expanded"),
        ("a: &a [*a]", "its own anchor"),
    ],
)
def test_yaml_bombs_are_refused_before_they_are_built(text, cause):
    with pytest.raises(InputError, match=cause):
        check_yaml_size("x.yml", text)


def test_a_comment_on_which_tpv_crashes_is_named_with_its_line(load):
    with pytest.raises(InputError) as raised:
        load("tools:\n  t:\n    rank: | # to do\n      []\n    rules:\n      - if: | # harmless\n          True\n")
    ((line, message),) = [(problem.line, problem.message) for problem in raised.value.problems]
    assert line == 3
    assert "crashes on a comment after the `|` or `>` of `rank`" in message
