"""Patches for the files as they lie in the admin's folder, which is not quite how they are stored."""

from collections.abc import Sequence

from traces.config import editing
from traces.documents.files import Upload


def for_folder(before: Sequence[Upload], after: Sequence[Upload]) -> str:
    """Write a patch for `patch -p1` or `git apply`. Of several zipped folders, each keeps its name."""
    folders = {upload.saved.folder for upload in before} - {""}
    folder = f"{folders.pop()}/" if len(folders) == 1 else ""
    return editing.patch(
        [_in_folder(upload, folder) for upload in before], [_in_folder(upload, folder) for upload in after]
    )


def _in_folder(upload: Upload, folder: str) -> Upload:
    path = upload.name.removeprefix(folder)
    # `patch` ends a path at its first space, unless a tab marks the end.
    return Upload(name=f"{path}\t" if " " in path else path, text=upload.text_as_saved)
