"""The recorder as pip installs it. It is the project's public source, in the version that this server reads."""

import base64
import hashlib
import io
import tomllib
import zipfile
from functools import cache

from django.conf import settings

# Every download is the same bytes, so that pip can pin it by its hash.
_ZIP_TIME = (2026, 1, 1, 0, 0, 0)
_WHEEL = b"Wheel-Version: 1.0\nGenerator: vortexui\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def _files() -> dict[str, bytes]:
    folder = settings.ASSETS / "recorder"
    paths = [*(folder / name for name in ("pyproject.toml", "README.md", "LICENSE")), *folder.glob("vortexui_*/*.py")]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(paths)}


def _project() -> dict[str, str]:
    return dict(tomllib.loads(_files()["pyproject.toml"].decode())["project"])


def version() -> str:
    """Return a version that changes with the files, so that installing again upgrades."""
    return f"{_project()['version']}+{int(hashlib.sha256(repr(_files()).encode()).hexdigest()[:10], 16)}"


def wheel_name() -> str:
    return f"vortexui_recorder-{version()}-py3-none-any.whl"


def wheel() -> bytes:
    project = _project()
    about = f"vortexui_recorder-{version()}.dist-info"
    metadata = (
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {version()}\nSummary: {project['description']}\n"
        f"License: {project['license']}\nRequires-Python: {project['requires-python']}\n"
    )
    files = {name: content for name, content in _files().items() if name.endswith(".py")}
    files |= {f"{about}/METADATA": metadata.encode(), f"{about}/WHEEL": _WHEEL, f"{about}/LICENSE": _files()["LICENSE"]}
    listing = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items())
    return _zipped(files | {f"{about}/RECORD": f"{listing}{about}/RECORD,,\n".encode()})


def source() -> bytes:
    project = _files()["pyproject.toml"].replace(f'"{_project()["version"]}"'.encode(), f'"{version()}"'.encode(), 1)
    files = _files() | {"pyproject.toml": project}
    return _zipped({f"vortexui-recorder/{name}": content for name, content in files.items()})


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _zipped(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, _ZIP_TIME), content)
    return packed.getvalue()
