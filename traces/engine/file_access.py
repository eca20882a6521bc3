"""Limits which files the child can reach: by Landlock, or where the kernel has none, by a mount namespace."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable
from pathlib import Path

_LANDLOCK_CREATE = 444
_LANDLOCK_ADD = 445
_LANDLOCK_RESTRICT = 446
_WRITE_FILE = 2
_READ_FILE = 4
_READ_DIR = 8
_REMOVE_DIR = 16
_REMOVE_FILE = 32
_MAKE_DIR = 128
_MAKE_REG = 256
# The file rights that Landlock knows in ABI 3, 2 and 1.
_RIGHTS_BY_ABI = (2**15 - 1, 2**14 - 1, 2**13 - 1)
_TRUNCATE = 2**14
_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_RDONLY = 1
_MS_REMOUNT = 32
_MS_BIND = 4096
_SEARCH_ONLY = 0o111


def libc(function: str, *args: int | bytes) -> int:
    library = ctypes.CDLL(None, use_errno=True)
    result: int = getattr(library, function)(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def restrict(readable: Iterable[str], scratch: Path) -> None:
    """The caller has to give up its capabilities afterwards, since a new namespace grants them all."""
    paths = sorted(path for path in map(Path, readable) if path.exists())
    for rights in _RIGHTS_BY_ABI:
        try:
            ruleset = libc("syscall", _LANDLOCK_CREATE, struct.pack("Q", rights), 8, 0)
        except OSError as error:
            if error.errno != errno.EINVAL:
                break
        else:
            return _by_landlock(ruleset, rights, paths, scratch)
    try:
        return _by_namespace(paths, scratch)
    except OSError as error:
        raise OSError(f"the kernel offers neither Landlock nor a user namespace ({error.strerror})") from error


def _by_landlock(ruleset: int, known_rights: int, readable: list[Path], scratch: Path) -> None:
    grants = {path: _READ_FILE | _READ_DIR if path.is_dir() else _READ_FILE for path in readable}
    grants[scratch] = _READ_FILE | _READ_DIR | _WRITE_FILE | _TRUNCATE
    grants[scratch] |= _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG
    for path, rights in grants.items():
        descriptor = os.open(path, os.O_PATH)
        libc("syscall", _LANDLOCK_ADD, ruleset, 1, struct.pack("=Qi", rights & known_rights, descriptor), 0)
        os.close(descriptor)
    libc("syscall", _LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)


def _by_namespace(readable: list[Path], scratch: Path) -> None:
    """Move into an empty, read-only root that has only these paths. It is built on top of the scratch folder."""
    user, group = os.getuid(), os.getgid()
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)
    real_scratch = os.open(scratch, os.O_PATH)
    root = scratch
    libc("mount", b"tmpfs", bytes(root), b"tmpfs", 0, f"mode={_SEARCH_ONLY:o}".encode())
    for path in readable:
        if not (target := root / path.relative_to("/")).exists():  # or else it has come with a folder above it
            _bind(path, target)
            _make_read_only(target)
    _bind(Path(f"/proc/self/fd/{real_scratch}"), root / scratch.relative_to("/"))
    os.close(real_scratch)
    _make_read_only(root)
    os.chroot(root)
    os.chdir(scratch)


def _bind(source: Path, target: Path) -> None:
    for folder in reversed(target.parents):
        folder.mkdir(_SEARCH_ONLY, exist_ok=True)
    if source.is_dir():
        target.mkdir()
    else:
        target.touch()
    libc("mount", bytes(source), bytes(target), 0, _MS_BIND, 0)


def _make_read_only(mount: Path) -> None:
    locked = os.statvfs(mount).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)  # which a remount has to repeat
    libc("mount", 0, bytes(mount), 0, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | locked, 0)
