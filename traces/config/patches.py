"""Patches for the files as they lie in the admin's folder, which is not quite how they are stored."""

import difflib
import re
from collections.abc import Sequence

from traces.documents.files import Upload


def for_folder(before: Sequence[Upload], after: Sequence[Upload]) -> str:
    """Write a patch for `patch -p1` or `git apply`. Of several zipped folders, each keeps its name."""
    folders = {upload.saved.folder for upload in before} - {""}
    folder = f"{folders.pop()}/" if len(folders) == 1 else ""
    return patch([_in_folder(upload, folder) for upload in before], [_in_folder(upload, folder) for upload in after])


def _in_folder(upload: Upload, folder: str) -> Upload:
    path = upload.name.removeprefix(folder)
    # `patch` ends a path at its first space, unless a tab marks the end.
    return Upload(name=f"{path}\t" if " " in path else path, text=upload.text_as_saved)


def patch(before: Sequence[Upload], after: Sequence[Upload]) -> str:
    old, new = ({upload.name: _lines(upload.text) for upload in side} for side in (before, after))
    output = []
    for name in old | new:
        source = f"a/{name}" if name in old else "/dev/null"
        target = f"b/{name}" if name in new else "/dev/null"
        for line in difflib.unified_diff(old.get(name, []), new.get(name, []), source, target):
            output.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(output)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)  # as git splits them, and unlike str.splitlines
