"""From uploads to the files that TPV reads, in its order."""

from traces.config.loading.assembly import Download, Imported, assembling
from traces.config.loading.loose_files import LooseFiles
from traces.documents.base import InputError, bad_input
from traces.documents.files import ConfigFile, ImportOptions, Upload
from traces.documents.job_conf import Fault, JobConf
from traces.documents.routing import Routing
from traces.engine.playbooks import Playbooks
from traces.sources.config import fetch
from traces.workflows import repositories

__all__ = ["Imported", "assemble", "routing_of"]


def assemble(uploads: list[Upload], options: ImportOptions, download: Download = fetch.fetch) -> Imported:
    if options.checkout and options.checkout.form != "files":
        return repositories.read_again(uploads, options, download)
    with assembling(lambda: uploads), Playbooks() as playbooks:
        return LooseFiles(uploads, options, download, playbooks).run()


def routing_of(
    uploads: list[Upload], options: ImportOptions, dispatcher: str, files: list[ConfigFile]
) -> Routing | None:
    """Return the routing of a config that was assembled earlier, without fetching anything."""
    fetched = {file.url: file.text for file in files}

    def stored(url: str) -> str:
        if url not in fetched:
            raise bad_input(f"{url} was not fetched for this revision.")
        return fetched[url]

    try:
        with Playbooks() as playbooks:
            assembler = LooseFiles(uploads, options, stored, playbooks)
            return assembler.routing(dispatcher, files)
    except InputError as error:  # the config still loads, and its answers say what they assume
        conf = JobConf(file="", faults=[Fault(kind="unreadable", detail=str(error))])
        return Routing(job_conf=conf, source=ConfigFile(name="", text=""), dispatcher=dispatcher)
