"""The processes that a task has started, as Linux's /proc shows them."""

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def end_with_parent(number: signal.Signals, parent: int) -> None:
    """Have Linux send this signal when `parent` dies, however it dies."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(number))
    if os.getppid() != parent:
        signal.raise_signal(number)


def keep_orphans() -> None:
    """A process whose parent dies stays a descendant of this one."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except OSError:
        return False


def descendants() -> dict[int, int]:
    """Map each live descendant to the CPU ticks that it and its ended children have used."""
    table = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            state, parent, *fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if state != b"Z":
                table[int(folder.name)] = int(parent), sum(map(int, fields[9:13]))
    found: dict[int, int] = {}
    parents = {os.getpid()}
    while parents:
        children = {pid: ticks for pid, (parent, ticks) in table.items() if parent in parents}
        found |= children
        parents = set(children)
    return found


def try_signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def kill_descendants() -> None:
    for pid in descendants():
        try_signal(pid, signal.SIGKILL)
