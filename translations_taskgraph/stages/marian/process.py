"""Run Marian as a child process, since its errors abort whatever process it is in."""

import errno
import os
import re
import selectors
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

import yaml

from translations_taskgraph.stages.context import BadInput, Context, GpuLost, OutOfMemory, Transient
from translations_taskgraph.stages.marian.options import Options, final_options

TICK = 0.1
"""The most seconds that pass between two events."""

_LOADED = "[memory] Reserving"
"""Marian logs this as it puts a model on a device, which is the end of its start-up."""
_MEMORY = re.compile(r"out of memory|bad_alloc|ALLOC_FAILED|Failed to allocate memory", re.I)
_GPU = re.compile(r"(CUDA|Curand|Cublas|Cusparse|NCCL) error", re.I)
_SHARED_GRAPH = re.compile(r"Segmentation fault|De-allocated child")
"""A thread that decodes or scores picks its graph by the number of its first batch. On a busy
machine one can start late and pick another's graph. Marian then crashes, at times in silence."""
_SETTINGS = re.compile(
    r"option|--[a-z]|unknown|unsupported|not supported|bad conversion|invalid|shape|mismatch"
    r"|scheduling|stoi|stod|stof|stoul|not a number|must (be|have)|graph was reloaded",
    re.I,
)


class Event(NamedTuple):
    """The whole lines that Marian has written since the last event. Both may be empty."""

    output: list[bytes]
    log: list[str]


class Marian:
    """One `train`, `decode` or `score` command, run in `folder` and fed on standard input."""

    def __init__(
        self, context: Context, command: str, options: Options, folder: Path, feed: Iterable[bytes]
    ) -> None:
        self._context, self._command = context, command
        self._errors: deque[str] = deque(maxlen=5)
        self._tail: deque[str] = deque(maxlen=5)
        self._feed_error: BaseException | None = None
        self._has_output = False
        final = final_options(command, options, context.cpus, context.gpus)
        (folder / "options.yml").write_text(yaml.safe_dump(final))
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pymarian", command, "-c", "options.yml"],
            cwd=folder,
            env={**os.environ, **_environment(context, command)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._feeder = threading.Thread(target=self._feed, args=(feed,), daemon=True)
        self._feeder.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()
        self._feeder.join()
        for stream in (self._process.stdout, self._process.stderr):
            cast(IO[bytes], stream).close()

    def events(self) -> Iterator[Event]:
        """Follow Marian until it has ended, passing its log on."""
        with selectors.DefaultSelector() as streams:
            for stream in (self._process.stdout, self._process.stderr):
                streams.register(cast(IO[bytes], stream), selectors.EVENT_READ, bytearray())
            while streams.get_map():
                event = Event([], [])
                for key, _ in streams.select(TICK):
                    if not (data := os.read(key.fd, 1 << 20)):
                        streams.unregister(key.fileobj)
                    *lines, key.data[:] = bytes(key.data + data).split(b"\n")
                    if key.fileobj is self._process.stdout:
                        event.output.extend(lines)
                        self._has_output = True
                    else:
                        event.log.extend(map(self._note, lines))
                yield event
        self._process.wait()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    @property
    def stopped_cleanly(self) -> bool:
        return self._process.returncode == 128 + signal.SIGTERM

    def check(self) -> None:
        """After the last event, raise what went wrong, if anything did."""
        if self._feed_error:
            raise self._feed_error
        if status := self._process.returncode:
            raise failure(self._command, status, list(self._errors), list(self._tail))

    def _note(self, raw: bytes) -> str:
        line = raw.decode(errors="replace")
        self._context.log(line)
        if _LOADED in line and not self._has_output:
            self._context.begin_work()
        message = re.sub(r"^\[[\d: -]+\] ", "", line).strip()
        if message.startswith(("Error:", "what():")) and "Aborted from" not in message:
            self._errors.append(message.removeprefix("Error:").strip())
        elif message:
            self._tail.append(message)
        return line

    def _feed(self, feed: Iterable[bytes]) -> None:
        stdin = cast(IO[bytes], self._process.stdin)
        try:
            for data in feed:
                stdin.write(data)
        except BrokenPipeError:
            pass  # Marian has ended, and its exit status says why.
        except BaseException as error:
            # Marian must not mistake a broken feed for the end of its input.
            self._feed_error = error
            self._process.kill()
        with suppress(BrokenPipeError):
            stdin.close()


def _environment(context: Context, command: str) -> dict[str, str]:
    # Marian has threads of its own; those of its BLAS would only compete with them.
    variables = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    if command == "train" and not context.gpus:
        # A checkpoint includes the unwritten gaps between tensors. This has glibc zero them.
        variables["MALLOC_PERTURB_"] = "255"
    return variables


def failure(command: str, status: int, errors: list[str], tail: list[str]) -> Exception:
    """The exception for a failed Marian, by its own error lines or else its last words."""
    reason = "; ".join(errors or tail)
    message = f"Marian's {command} failed: {reason}"
    if status == -signal.SIGKILL:
        return OutOfMemory(f"Marian's {command} was killed, as the system does when memory is out")
    if _MEMORY.search(reason):
        return OutOfMemory(f"{message}. Lower `workspace` or the batch size in marian-args")
    if _GPU.search(reason):
        return GpuLost(message)
    if os.strerror(errno.ENOSPC) in reason:
        return OSError(errno.ENOSPC, message)
    if command != "train" and status < 0 and (not errors or _SHARED_GRAPH.search(reason)):
        return Transient(message)
    if errors and _SETTINGS.search(reason):
        return BadInput(f"{message}. Check marian-args, and any pretrained model")
    return RuntimeError(f"{message} (exit status {status})")


def place(folder: Path, files: Mapping[str, Path]) -> list[str]:
    """Give files short names in `folder`, so that no path of this worker gets into a result."""
    for name, file in files.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(file.resolve())
    return list(files)
