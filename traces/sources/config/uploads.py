"""Files, folders and archives as a flat list of uploads. Nothing is ever unpacked to disk."""

import gzip
import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from traces.documents.base import bad_input
from traces.documents.files import BARE_RETURN, BOM, Saved, Upload
from traces.sources.text import decode, without_bare_returns

MAX_FILE_BYTES = 10 * 1024**2
MAX_FILES = 200
MAX_REPOSITORY_FILES = 1000  # that are read; playbooks and roles are among them
MAX_TOTAL_BYTES = 50 * 1024**2
MAX_UNPACKED_BYTES = 200 * 1024**2
MAX_MEMBERS = 20_000
MAX_NAME = 255
_SUFFIXES = (".yml", ".yaml", ".xml", ".j2")
_ARCHIVES = (".zip", ".tar.gz", ".tgz", ".tar")
Opened = tuple[str, IO[bytes]]


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def could_be_config(name: str) -> bool:
    parts = PurePosixPath(name).parts
    if any(part.startswith(".") or part == "__MACOSX" for part in parts):
        return False
    return name.lower().endswith(_SUFFIXES) or bool({"group_vars", "host_vars"} & set(parts[:-1]))


def collect(files: Iterable[Opened]) -> list[Upload]:
    """Read each file, or the config files within each archive, as far as the limits allow."""
    return checked(_each_upload(files))


def _each_upload(files: Iterable[Opened]) -> Iterator[Upload]:
    for name, file in files:
        if is_archive(name):
            yield from _unpacked(name, file)
        else:
            yield read(name, file)


def _unpacked(archive: str, file: IO[bytes]) -> list[Upload]:
    paths = []
    wanted = []
    for name, is_link, content in members(archive, file, could_be_config):
        paths.append(name)
        if is_link and could_be_config(name):
            raise bad_input(f"{name} is a link. Archive the file that it points to.", archive)
        if content is not None:
            wanted.append(read(name, io.BytesIO(content)))
    found = checked(wanted)
    if len(top_folders(paths)) == 1:
        for upload in found:
            upload.saved.folder = upload.name.partition("/")[0] if "/" in upload.name else ""
    return found


def top_folders(paths: Iterable[str]) -> set[str]:
    # macOS adds a folder of its own, and its tar a "._" file beside each of the others.
    tops = {path.partition("/")[0] for path in paths} - {".", "__MACOSX", ".DS_Store"}
    return {top for top in tops if not top.startswith("._")}


def checked(uploads: Iterable[Upload], most: int = MAX_FILES) -> list[Upload]:
    kept: dict[str, Upload] = {}
    total = 0
    for upload in uploads:
        name = _safe_name(upload.name)
        size = len(upload.text.encode())
        total += size
        if size > MAX_FILE_BYTES:
            raise too_large(name)
        if len(kept) == most:
            raise bad_input(f"There are more than {most} config files. Give only those that TPV needs.")
        if total > MAX_TOTAL_BYTES:
            raise bad_input(f"The files hold more than {MAX_TOTAL_BYTES // 1024**2} MB together.")
        if "\0" in upload.text:
            raise bad_input("The file is not text: it holds a NUL character.", name, line_with(upload.text, "\0"))
        text = upload.text.removeprefix(BOM)
        saved = Saved(
            folder=upload.saved.folder,
            bom=upload.saved.bom or upload.text.startswith(BOM),
            bare_returns=upload.saved.bare_returns or [found.start() for found in BARE_RETURN.finditer(text)],
        )
        text = without_bare_returns(text)
        if name in kept and kept[name].text != text:
            raise bad_input("Two different files have this name. Rename one, or upload their folder.", name)
        kept[name] = Upload(name=name, text=text, saved=saved, path=upload.path)
    return list(kept.values())


def from_paths(paths: Iterable[Path]) -> list[Upload]:
    paths = list(paths)
    repeated = len({path.name for path in paths}) < len(paths)

    on_disk: dict[str, str] = {}

    def opened() -> Iterator[Opened]:
        for path in paths:
            if path.is_dir():
                named = {str(inner.relative_to(path)): inner for inner in sorted(path.rglob("*")) if inner.is_file()}
                named = {name: inner for name, inner in named.items() if could_be_config(name)}
            else:
                named = {f"{path.resolve().parent.name}/{path.name}" if repeated else path.name: path}
            for name, inner in named.items():
                on_disk[name] = str(inner)
                try:
                    with inner.open("rb") as file:
                        yield name, file
                except OSError as error:
                    raise bad_input(f"{error.strerror}.", str(inner)) from error

    found = collect(opened())
    for upload in found:
        upload.path = on_disk.get(upload.name)
    return found


def line_with(text: str, part: str) -> int | None:
    return text.count("\n", 0, text.index(part)) + 1 if part in text else None


def too_large(name: str) -> Exception:
    return bad_input(f"The file is larger than {MAX_FILE_BYTES // 1024**2} MB.", name)


def read(name: str, file: IO[bytes]) -> Upload:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise too_large(name)
    return Upload(name=name, text=decode(name, data), saved=Saved(bom=data.startswith(BOM.encode())))


def _safe_name(name: str, archive: str | None = None) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or name[1:2] == ":":
        raise bad_input(f"The path {name!r:.200} leads outside the {'archive' if archive else 'upload'}.", archive)
    if not name.isprintable() or len(name) > MAX_NAME or not (path.parts or archive):
        raise bad_input(f"The name {name!r:.80} is empty, too long or holds control characters.", archive)
    return str(path)


def members(
    archive: str, file: IO[bytes], is_wanted: Callable[[str], bool]
) -> Iterator[tuple[str, bool, bytes | None]]:
    """Yield each member's name, whether it is a link, and the content or target of one that is wanted."""
    unpacked = 0
    try:
        listing = _zip_listing(file) if archive.lower().endswith(".zip") else _tar_listing(file)
        for number, (name, size, is_link, content) in enumerate(listing, 1):
            unpacked += size
            if unpacked > MAX_UNPACKED_BYTES or number > MAX_MEMBERS:
                limits = f"{MAX_UNPACKED_BYTES // 1024**2} MB or {MAX_MEMBERS:,} files"
                raise bad_input(f"The archive unpacks to more than {limits}.", archive)
            name = _safe_name(name, archive)
            yield name, is_link, content.read(MAX_FILE_BYTES + 1) if content and is_wanted(name) else None
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, OSError, zlib.error, RuntimeError, ValueError) as error:
        raise bad_input(f"The archive cannot be read: {error}.", archive) from error


Listing = Iterator[tuple[str, int, bool, IO[bytes] | None]]


def _zip_listing(file: IO[bytes]) -> Listing:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
                raise ValueError("only deflate compression is supported")
            yield (
                member.filename,
                member.file_size,
                stat.S_ISLNK(member.external_attr >> 16),
                None if member.is_dir() else archive.open(member),
            )


class _Capped(gzip.GzipFile):
    """tarfile reads a long-name header whole, whatever size it claims."""

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() + (size or 0) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 1024**2} MB")
        return super().read(size)


def _tar_listing(file: IO[bytes]) -> Listing:
    zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    with tarfile.open(fileobj=_Capped(fileobj=file, mode="rb") if zipped else file, mode="r:") as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() else None
            if member.issym():
                content = io.BytesIO(os.fsencode(member.linkname))
            yield member.name, member.size, member.issym() or member.islnk(), content
