"""The record of a task's outputs. It is written last: outputs without one do not count."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from translations_taskgraph.protocol.keys import digest
from translations_taskgraph.stages.text.funnel import DROPPED
from translations_taskgraph.system.files import sha256_of, sync, write_atomically

# A run's `artifacts` folder is published as `public/`.
ARTIFACTS = "artifacts"
OUTPUTS = "build"
MANIFEST = "manifest.json"
FAILURE = "failure.json"
PROGRESS = "progress.jsonl"
RESUMED = "resumed.json"
"""Where an attempt resumed, for workers that publish `PROGRESS` only when it ends."""
LOG = "logs/live.log"


class FileInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    size: int
    sha256: str
    lines: int | None = None


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    files: dict[str, FileInfo]
    report: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    taken_from: str | None = None
    """The task whose outputs these are, when it had already worked on the same bytes."""
    position: str | None = None
    key: str | None = None
    """For a checkpoint: how far the work had come, and the cache key of its task."""

    def contents(self) -> str:
        """A digest of the files that later tasks can use. The list of dropped lines is not one."""
        return digest({name: info.sha256 for name, info in self.files.items() if name != DROPPED})


def read_manifest(raw: bytes) -> Manifest:
    return msgspec.json.decode(raw, type=Manifest)


def is_intact(path: Path, info: FileInfo) -> bool:
    return path.is_file() and path.stat().st_size == info.size and sha256_of(path) == info.sha256


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def append_progress(file: Path, fields: Mapping[str, Any]) -> None:
    with file.open("a") as stream:
        stream.write(json.dumps({"time": round(time.time(), 3), **fields}) + "\n")


class Describer:
    """Measures files, each once, however many links it has."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], FileInfo] = {}

    def remember(self, path: Path, info: FileInfo) -> None:
        self._known[_identity(path)] = info

    def describe(self, path: Path, count_lines: bool = True) -> FileInfo:
        wants_lines = count_lines and path.suffix == ".zst"
        info = self._known.get(_identity(path))
        if info is None or (wants_lines and info.lines is None):
            sync(path)
            lines = _count_lines(path) if wants_lines else None
            info = FileInfo(path.stat().st_size, sha256_of(path), lines)
            self.remember(path, info)
        return info


def _identity(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _count_lines(path: Path) -> int:
    from translations_taskgraph.stages.text.corpus import BUFFER, open_bytes  # Needs the extra.

    with open_bytes(path) as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(BUFFER), b""))
