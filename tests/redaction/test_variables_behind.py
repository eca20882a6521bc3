"""Which variables count as secret because a secret is made from them."""

import pytest

from traces.documents.files import Upload
from traces.redaction import discovery

VARIABLES = """\
partitions: [{name: training, word: partition-word}]
execution: {default: dispatcher}
db: {word: open-sesame}
dbs: [{word: open-sesame}]
alias: "{{ db }}"
tools: {align: {rules: [{if: input_size > 1}]}}
plain: open-sesame
"""


def secrets_with(text):
    uploads = [Upload(name="more.yml", text=text), Upload(name="vars.yml", text=VARIABLES)]
    return discovery.private_in([], [], None, uploads, {}).secrets


@pytest.mark.parametrize(
    "text",
    [
        'db_password: "{{ db.word }}"',
        "db_password: \"{{ hostvars['one']['db']['word'] | default('') }}\"",
        'db_password: "{{ alias.word }}"',
        "db_password: \"{{ lookup('vars', 'plain') }}\"",
        "db_password: \"{{ dbs | map(attribute='word') | first }}\"",
        '- {user: {password: "{{ item.word }}"}, loop: "{{ dbs }}"}',
        '- {user: {password: "{{ one.word }}"}, loop: "{{ dbs }}", loop_control: {loop_var: one}}',
        '- {user: {password: "{{ item.word }}"}, with_items: [{word: open-sesame}]}',
        '- {user: {password: "{{ own }}"}, vars: {own: open-sesame}}',
    ],
)
def test_a_secret_hides_what_it_is_made_from_and_no_other_value_of_that_name(text):
    assert secrets_with(text) & {"open-sesame", "partition-word", "dispatcher"} == {"open-sesame"}


def test_an_attribute_in_a_task_does_not_make_every_value_of_that_name_a_secret():
    task = '- {name: Sign in, login: {password: "{{ item.name if item else 1 }}"}, loop: "{{ dbs }}"}'
    assert secrets_with(task) & {"training", "Sign in", "input_size > 1"} == set()


def test_the_user_who_gets_a_public_key_is_no_secret():
    assert secrets_with("- ansible.posix.authorized_key: {user: galaxy}") == set()


def test_the_folder_of_a_file_with_secrets_is_no_secret():
    assert "main" not in secrets_with('{instance: main, vault_config_file: "/srv/{{ instance }}/vault.yml"}')


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("aws_credentials: {id: sesame, owner: root, group: root, homedir: /root}", {"sesame"}),
        ("sync: {gxkey: {path: /opt/galaxy, nfs_options: [hard]}}", set()),
        ("db_passwords: {owner: sesame}", {"sesame"}),
        ("chat_webhook: {path: /data/sesame}", {"/data/sesame"}),
        ("api_keys: {owner: open-sesame, path: /open/sesame}", {"open-sesame", "/open/sesame"}),
        ("#remote_user_secret: USING THE DEFAULT IS NOT SECURE!", {"USING THE DEFAULT IS NOT SECURE"}),
        ("#db_password: sesame  # the old one", {"sesame"}),
        ("# PASSWORD=sesame make all tests", {"sesame"}),
    ],
)
def test_ordinary_words_beside_a_secret_are_no_secrets(text, secrets):
    assert secrets_with(text) == secrets
