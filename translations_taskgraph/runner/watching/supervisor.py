"""Run an attempt in a child process, so that whatever befalls it can be named and cleared up."""

import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from translations_taskgraph.runner.attempt import Attempt
from translations_taskgraph.runner.failures import Failure, classify
from translations_taskgraph.runner.watching.processes import (
    end_with_parent,
    keep_orphans,
    kill_descendants,
)
from translations_taskgraph.runner.watching.watchdog import Watchdog

STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_WATCHED = {*STOP_SIGNALS, signal.SIGCHLD}
_GRACE_SECONDS = 30
_MESSAGE_LENGTH = 4000  # The report must fit into a pipe, even with every character escaped.
_STOPPED = Failure("pre-empted", "stopped by a signal")


def supervise(make_work: Callable[[], Attempt], watchdog: Watchdog, delay: float) -> Failure | None:
    """Wait `delay` seconds, then do the work. Nothing that it started outlives this call."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    if signal.sigtimedwait(STOP_SIGNALS, delay):
        return _STOPPED
    if failure := watchdog.before_start():
        return failure
    keep_orphans()
    reader, writer = os.pipe()
    parent = os.getpid()
    if (child := os.fork()) == 0:
        _work(make_work, parent, writer)
    status, cause = _watch(child, watchdog)
    kill_descendants()
    if status == 0:
        return None
    os.set_blocking(reader, False)
    with suppress(BlockingIOError):
        reported = Failure(*json.loads(os.read(reader, 1 << 16)))
        # Whatever breaks while a task is being stopped broke because of that.
        return reported if cause is None or reported.kind == "disk-full" else cause
    if status == -signal.SIGKILL:
        # A pre-emption takes this process too. The kernel picks only the largest.
        return cause or Failure("out-of-memory", "killed, as the system does when memory is out")
    return cause or Failure("bug", f"the stage crashed with status {status}")


def _work(make_work: Callable[[], Attempt], parent: int, report: int) -> NoReturn:
    status = 1
    try:
        end_with_parent(signal.SIGKILL, parent)
        work = make_work()
        try:
            for number in STOP_SIGNALS:
                signal.signal(number, work.stop)
            # A stage's forked workers must simply die when it terminates them.
            os.register_at_fork(
                after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL)
            )
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED)
            work.run()
        finally:
            work.close()
        status = 0
    except BaseException as error:
        kind = classify(error)
        message = (str(error) or type(error).__name__)[:_MESSAGE_LENGTH]
        os.write(report, json.dumps([kind, message]).encode())
        if kind == "bug":
            traceback.print_exception(error, file=sys.stdout)
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def _watch(child: int, watchdog: Watchdog) -> tuple[int, Failure | None]:
    """The child's exit status, and why it was told to stop, if it was."""
    cause: Failure | None = None
    look_at, kill_at = time.monotonic() + watchdog.tick, float("inf")
    while True:
        received = signal.sigtimedwait(_WATCHED, max(0, look_at - time.monotonic()))
        if received and received.si_signo in STOP_SIGNALS:
            cause = cause or _STOPPED
            os.kill(child, signal.SIGTERM)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                is_told = cause is None and signal.sigtimedwait(STOP_SIGNALS, 0)
                return os.waitstatus_to_exitcode(ended[1]), _STOPPED if is_told else cause
        if time.monotonic() < look_at:
            continue
        if cause is None and (cause := _look(watchdog)):
            os.kill(child, signal.SIGTERM)
            kill_at = time.monotonic() + min(_GRACE_SECONDS, 3 * watchdog.tick)
        elif time.monotonic() >= kill_at:
            os.kill(child, signal.SIGKILL)
        look_at = time.monotonic() + watchdog.tick


def _look(watchdog: Watchdog) -> Failure | None:
    try:
        return watchdog.look()
    except Exception as error:  # A fault in the watchdog must not cost a week's training.
        with suppress(OSError):
            print(f"warning: the watchdog failed: {error!r}", flush=True)
        return None
