"""Run each task as a process on this machine."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from translations_taskgraph.launchers.hardware import Allocator, Hardware, Share
from translations_taskgraph.launchers.protocol import Ended, Job, Waiting, task_variables
from translations_taskgraph.protocol.layout import WORK, Layout
from translations_taskgraph.protocol.manifest import ARTIFACTS, LOG
from translations_taskgraph.runner import worker
from translations_taskgraph.runner.watching.processes import is_alive, try_signal

_RUN_MARK = "TRANSLATIONS_RUN"
_KILLED_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)
_ORPHAN_GRACE_SECONDS = 60
_DYING_SECONDS = 30


class ProcessLauncher:
    name = "local"
    outlives_driver = False

    def __init__(self, layout: Layout, hardware: Hardware, environment: Mapping[str, str]) -> None:
        """`environment` tells tasks how to reach the queue."""
        self._allocator = Allocator(hardware, layout.locks)
        self._share: Share | None = None
        self._processes: dict[Path, subprocess.Popen[bytes]] = {}
        self._ended: queue.SimpleQueue[Ended] = queue.SimpleQueue()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TASKCLUSTER_")}
        self._environment = inherited | dict(environment)
        self._environment |= {worker.HOME: str(layout.root), worker.DRIVER_PID: str(os.getpid())}

    def admit(self, waiting: Sequence[Waiting]) -> Iterator[Waiting]:
        for task, share in self._allocator.shares(waiting):
            self._share = share
            try:
                yield task
            finally:
                if self._share:  # The admitted task was never started.
                    self._share.release()

    def start(self, job: Job) -> None:
        share, payload = self._share or Share(), job.definition["payload"]
        program, *arguments = payload["command"]
        with (job.folder / ARTIFACTS / LOG).open("ab") as log:
            process = subprocess.Popen(
                [sys.executable if program == "python3" else program, *arguments],
                cwd=job.folder,
                env=self._environment | payload.get("env", {}) | _variables(job, share),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno() for lock in share.locks],
                start_new_session=True,  # Ctrl-C reaches the driver alone, which stops it in order.
            )
        self._allocator.lend(share)
        self._share = None
        self._processes[job.folder] = process
        threading.Thread(target=self._watch, args=(job, process, share), daemon=True).start()

    def _watch(self, job: Job, process: subprocess.Popen[bytes], share: Share) -> None:
        # Until it is reaped, the process keeps its group's number from being used again.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        del self._processes[job.folder]
        try_signal(-process.pid, signal.SIGKILL)
        if status := process.wait():
            _clear_up(job)
            if share.gpus:
                self._allocator.drop_lost_gpus()
        self._allocator.take_back(share)
        self._ended.put(Ended(job, None if status in _KILLED_FROM_OUTSIDE else status))

    def adopt(self, job: Job) -> None:
        threading.Thread(target=self._outlast, args=(job,), daemon=True).start()

    def _outlast(self, job: Job) -> None:
        """The task got SIGTERM when its driver died. Let it save its work, then clear up."""
        patience = time.monotonic() + _ORPHAN_GRACE_SECONDS
        while any(map(_leads_session, _processes_of(job))) and time.monotonic() < patience:
            time.sleep(0.1)
        _clear_up(job)
        self._ended.put(Ended(job, None))

    def stop(self, job: Job, now: bool = False) -> None:
        if process := self._processes.get(job.folder):
            try_signal(process.pid, signal.SIGKILL if now else signal.SIGTERM)
        elif now:
            _kill_survivors(job)

    def wait(self, timeout: float) -> list[Ended]:
        ended = []
        with suppress(queue.Empty):
            ended.append(self._ended.get(timeout=timeout))
            while True:
                ended.append(self._ended.get_nowait())
        return ended


def _variables(job: Job, share: Share) -> dict[str, str]:
    return task_variables(job, len(share.cores) or 1, len(share.gpus)) | {
        "CUDA_VISIBLE_DEVICES": ",".join(share.gpus),
        "TMPDIR": str(job.folder / WORK),
        _RUN_MARK: str(job.folder),
    }


def _processes_of(job: Job) -> list[int]:
    """Find a job's processes by their environment, since a recorded id may have been reused."""
    mark = os.fsencode(f"{_RUN_MARK}={job.folder}")
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (folder / "environ").read_bytes().split(b"\0"):
                found.append(int(folder.name))
    return found


def _leads_session(pid: int) -> bool:
    with suppress(ProcessLookupError):
        return os.getsid(pid) == pid
    return False


def _kill_survivors(job: Job) -> list[int]:
    survivors = _processes_of(job)
    for pid in survivors:
        try_signal(pid, signal.SIGKILL)
    return survivors


def _clear_up(job: Job) -> None:
    """A killed process takes a while to give back its memory and its GPU, which a retry needs."""
    dying, patience = _kill_survivors(job), time.monotonic() + _DYING_SECONDS
    while any(map(is_alive, dying)) and time.monotonic() < patience:
        time.sleep(0.01)
