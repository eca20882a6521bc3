"""A refusal by a TPV whose version was only assumed. The first run downloads earlier wheels with pip."""

EMPTY_ENTRY = "users:\n  tester@example.org:\ndestinations:\n  cluster: {runner: local}\n"


def test_a_refusal_names_the_assumed_version_and_one_that_loads_the_config(command, tmp_path):
    (tmp_path / "1.yml").write_text(EMPTY_ENTRY)
    assumed = command("lint", tmp_path / "1.yml", "--format", "github")
    assert assumed.status == 2
    assert all(part in assumed.err for part in ("1.yml:2", "TPV 3.3.0 is assumed", "Use --tpv 2.5.0"))
    assert (assumed.err.count("is assumed"), assumed.out.count("TPV 2.5.0 loads")) == (1, 1)
    assert "assumed" not in command("dump", tmp_path / "1.yml", "--tpv", "3.3.0").err


def test_no_other_version_is_offered_for_a_file_that_is_not_yaml(command, tmp_path):
    (tmp_path / "1.yml").write_text("tools: {")
    refused = command("explain", tmp_path / "1.yml", "--tool", "sort")
    assert ("TPV 3.3.0 is assumed" in refused.err, "loads this config" in refused.err) == (True, False)


def test_an_upload_s_page_says_which_version_loads_it(upload, signed_in):
    page = signed_in().get(upload(EMPTY_ENTRY).get_absolute_url(), follow=True)
    assert "TPV 2.5.0 loads this config" in page.content.decode()
