"""How the child locks itself in before it reads any upload. It needs no privileges."""

import ctypes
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
from pathlib import Path

from traces.engine import limits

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


def libraries() -> list[str]:
    """Return Python's own folders, and not the virtual environment's parents, where the checkout and data may lie."""
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    system = [f"{sys.base_prefix}/lib", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo"]
    installed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return [path for path in dict.fromkeys(python + site.getsitepackages() + installed + system) if Path(path).is_dir()]


def end_with_parent() -> None:
    if sys.platform == "linux":
        _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def limit_resources() -> None:
    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 64, resource.RLIMIT_FSIZE: limits.SCRATCH_FILE_BYTES}
    if sys.platform == "linux":
        caps[resource.RLIMIT_AS] = limits.MEMORY_BYTES
    for name, cap in caps.items():
        hard = resource.getrlimit(name)[1]
        lowest = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
        resource.setrlimit(name, (lowest, lowest))


def confine(scratch: Path) -> None:
    if sys.platform != "linux":
        raise OSError("it needs Linux")
    install_filter = _call_filter()  # built first: finding libseccomp starts a program
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    _restrict_files(scratch)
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


def _call(function: str, *args: int | bytes) -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    result: int = getattr(libc, function)(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def _restrict_files(scratch: Path) -> None:
    for handled in _RIGHTS_BY_ABI:
        try:
            ruleset = _call("syscall", _LANDLOCK_CREATE, struct.pack("Q", handled), 8, 0)
            break
        except OSError as error:
            if error.errno != errno.EINVAL or handled == _RIGHTS_BY_ABI[-1]:
                raise OSError(f"the kernel offers no Landlock ({error.strerror})") from error
    reading = _READ_FILE | _READ_DIR
    grants = dict.fromkeys(libraries(), reading)
    grants |= {"/etc/localtime": _READ_FILE, "/etc/ld.so.cache": _READ_FILE, "/dev/urandom": _READ_FILE}
    grants[str(scratch)] = reading | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _TRUNCATE
    for path, rights in grants.items():
        if Path(path).exists():
            descriptor = os.open(path, os.O_PATH)
            _call("syscall", _LANDLOCK_ADD, ruleset, 1, struct.pack("=Qi", rights & handled, descriptor), 0)
            os.close(descriptor)
    _call("syscall", _LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)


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
