"""Connects a Galaxy to a running Vortex UI, and reads that server's pages."""

import html
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.server import Server, eventually
from tests.real_galaxy import database, installation


@contextmanager
def prepared(vortex: Server, site: str) -> Iterator[tuple[Path, str, dict[str, str]]]:
    """Gives a folder with the recorder, the URL of an empty database, and the variables for Galaxy's processes."""
    # Not pytest's own folder, which PostgreSQL's user could not enter.
    with tempfile.TemporaryDirectory(prefix="galaxy-") as folder:
        work = Path(folder)
        work.chmod(0o711)
        installation.install_recorder(vortex.url, work / "recorder")
        variables = {
            "PYTHONPATH": str(work / "recorder"),
            "VORTEXUI_URL": vortex.url,
            "VORTEXUI_RECORD_TOKEN": vortex.run("token", "--recorder", site).strip(),
        }
        with database.running(work / "postgres") as url:
            yield work, url, variables


def wait_until_all_have_ended(vortex: Server, site: str) -> None:
    def have_ended() -> bool:
        return all(job["recorded"]["fate"]["state"] for job in vortex.api(f"jobs/?site={site}")["results"])

    eventually(have_ended, pause=1)


def reader(vortex: Server) -> Callable[[str], str]:
    """Gives a function that gives the words of a page, once it has stopped waiting."""
    session = vortex.signed_in()

    def words(path: str) -> str:
        def look() -> str | None:
            page = session.get(vortex.url + path)
            page.raise_for_status()
            return None if 'id="progress"' in page.text else page.text

        return " ".join(html.unescape(re.sub("<[^>]+>", "", eventually(look))).split())

    return words
