"""The folder that holds the database, the queue and the secret key, unless settings put them elsewhere."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

CHECKOUT = root if ((root := Path(__file__).resolve().parent.parent) / "manage.py").exists() else None


def data_folder() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    folder = Path(os.environ.get("VORTEXUI_DATA") or (CHECKOUT / "data" if CHECKOUT else shared / "vortexui")).resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ["VORTEXUI_DATA"] = str(folder)  # the sandbox's self-test checks that it is unreadable
    return folder


def kept_secret(path: Path, length: int) -> str:
    """Return the secret, which is made on first use. Linking it into place keeps two processes from making one each."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(length))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
