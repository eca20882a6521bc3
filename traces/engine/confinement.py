"""How the child locks itself in before it reads any upload. It needs no privileges."""

import errno
import os
import resource
import signal
import site
import socket
import struct
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path

from traces.engine import file_access, limits
from traces.engine.file_access import libc

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38

_ALLOWED_CALLS = """
    read readv pread64 write writev pwrite64 close lseek dup dup2 dup3 ftruncate fsync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    mkdir mkdirat unlink unlinkat rmdir
    mmap munmap mremap mprotect madvise brk futex getrandom sched_yield sched_getaffinity
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times setitimer getitimer
    poll ppoll select pselect6 rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    getpid getppid gettid getuid geteuid getgid getegid uname getrusage sysinfo exit exit_group
"""


@cache
def libraries() -> list[str]:
    """Return Python's own folders, and not the virtual environment's parents, where the checkout and data may lie."""
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    system = [f"{sys.base_prefix}/lib", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo"]
    installed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return [path for path in dict.fromkeys(python + site.getsitepackages() + installed + system) if Path(path).is_dir()]


def end_with_parent() -> None:
    if sys.platform == "linux":
        libc("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def limit_resources() -> None:
    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 64, resource.RLIMIT_FSIZE: limits.SCRATCH_FILE_BYTES}
    if sys.platform == "linux":
        caps[resource.RLIMIT_AS] = limits.MEMORY_BYTES
    for name, cap in caps.items():
        hard = resource.getrlimit(name)[1]
        lowest = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
        resource.setrlimit(name, (lowest, lowest))


def confine(scratch: Path, library_path: str) -> None:
    """`library_path` is `LD_LIBRARY_PATH`. Its folders may hold anything, so only their libraries stay readable."""
    if sys.platform != "linux":
        raise OSError("it needs Linux")
    install_filter = _call_filter()  # built first: finding libseccomp starts a program
    folders = [Path(folder) for folder in library_path.split(":") if folder.startswith("/")]
    linked = [str(file) for folder in folders for file in folder.glob("lib*.so*") if file.is_file()]
    libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    file_access.restrict([*libraries(), *linked, "/etc/localtime", "/etc/ld.so.cache", "/dev/urandom"], scratch)
    libc("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    install_filter()


def self_test(private: list[str]) -> list[str]:
    """Return what the child can still do and must not."""
    attempts: dict[str, Callable[[], object]] = {
        "open a socket": lambda: socket.socket().close(),
        "signal its parent": lambda: os.kill(os.getppid(), 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    for path in ["/", "/proc/self", *private]:
        attempts[f"read {path}"] = lambda path=path: os.close(os.open(path, os.O_RDONLY))  # type: ignore[misc]
    return [name for name, attempt in attempts.items() if _succeeds(attempt)]


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def _call_filter() -> Callable[[], None]:
    import fcntl

    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in _ALLOWED_CALLS.split():
        calls.add_rule(seccomp.ALLOW, name)
    # Before ABI 3, Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            calls.add_rule(seccomp.ALLOW, name, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, value))
    # Not F_SETOWN, which would send signals to other processes.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        calls.add_rule(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, command))
    calls.add_rule(seccomp.ALLOW, "prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    calls.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl")
    install: Callable[[], None] = calls.load
    return install
