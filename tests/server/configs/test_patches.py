"""A draft's patch, applied by the real programs in the admin's folder."""

import io
import shutil
import subprocess

import pytest

from tests.support import fresh, work
from traces.documents.files import ImportOptions, with_line_ends_of
from traces.server.configs.actions import drafts, revisions
from traces.sources.config import uploads

TEXT = b"tools:\n  align:\n    mem: 4\n"
FILES = {
    "my tools/site tools.yml": TEXT,
    "bom.yml": b"\xef\xbb\xbf" + TEXT,
    "windows.yml": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "größe.yml": TEXT.rstrip(),
    "old mac.yml": TEXT.replace(b"\n", b"\r"),
    "mixed.yml": b"tools:\r\n  align:\n    mem: 4\r\n    cores: 1\r    gpus: 0\n",
}


@pytest.mark.parametrize(
    ("packing", "root"), [(None, ""), ("zip", "my tpv"), ("zip", "."), ("gztar", "my tpv"), ("gztar", ".")]
)
def test_a_patch_applies_in_the_folder_that_was_uploaded(db, tmp_path, packing, root):
    folder = tmp_path / "my tpv"
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    given = folder
    if packing:
        given = tmp_path / shutil.make_archive(tmp_path / "packed", packing, folder if root == "." else tmp_path, root)
    base = revisions.upload("lab", uploads.from_paths([given]), ImportOptions(), by="ada")
    work()
    texts = {file.name: file.text.replace("4", "8") for file in base.files.filter(role="upload")}
    patch = drafts.patch(drafts.draft(fresh(base), texts, by="ada", message="More")).encode()
    subprocess.run(["git", "apply", "--check"], input=patch, cwd=folder, check=True)
    subprocess.run(["patch", "-p1", "--batch", "--fuzz=0"], input=patch, cwd=folder, check=True)
    expected = {name: content.replace(b"4", b"8") for name, content in FILES.items()}
    assert {name: (folder / name).read_bytes() for name in FILES} == expected


def test_an_archive_of_a_repository_with_its_config_in_one_folder_keeps_that_folder(tmp_path):
    (tmp_path / "repo/files").mkdir(parents=True)
    (tmp_path / "repo/files/tpv.yml").write_bytes(TEXT)
    (tmp_path / "repo/README.md").write_text("Ours")
    packed = tmp_path / shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "repo")
    [upload] = uploads.collect([("packed.zip", io.BytesIO(packed.read_bytes()))])
    assert (upload.name, upload.saved.folder) == ("files/tpv.yml", "")


def test_lines_from_a_browser_keep_their_ends_and_new_ones_take_their_neighbour_s():
    assert with_line_ends_of("a\nb\r\nc\nd", "a\r\nb\r\nnew\r\nC\r\nd\r\ne") == "a\nb\r\nnew\nC\nd\ne"
