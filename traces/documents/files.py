from traces.documents.base import Document, Problem


class Upload(Document):
    """A file as the admin gave it. The name may include folders."""

    name: str
    text: str


class ImportOptions(Document):
    """The admin's answers about how uploads become a config."""

    job_conf: str | None = None
    dispatcher: str | None = None
    variable_files: list[str] = []
    variables: dict[str, str] = {}
    sources: dict[str, str] = {}  # URL -> name of the upload that stands for it


class ConfigFile(Document):
    """A file as TPV reads it."""

    name: str
    text: str
    upload: str | None = None  # the upload that it is, or is rendered from
    url: str | None = None
    # For a rendered file, the template's line for each of its lines; 0 where that cannot be told.
    template_lines: list[int] | None = None


class Rendering(Document):
    text: str
    template_lines: list[int]


class Rendered(Document):
    files: dict[str, Rendering] = {}
    vaulted: list[str] = []
    problems: list[Problem] = []
