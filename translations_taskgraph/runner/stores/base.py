"""Where a running task finds other tasks' outputs and keeps its checkpoints."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from translations_taskgraph.protocol.manifest import Manifest


class Damaged(Exception):
    """An earlier task's output is missing, or is not what its manifest says."""


def damage_path(index_root: str, task_id: str) -> str:
    """Where the index lists a task with a damaged artifact, which cannot itself be withdrawn."""
    return f"{index_root}.damaged.{task_id}"


@dataclass(frozen=True)
class Checkpoint:
    manifest: Manifest
    fetch: Callable[[str, Path], None]
    """Write a private copy of one file. Raises OSError if it is missing."""


class Store(Protocol):
    def manifest(self, task_id: str) -> Manifest:
        """Raises Damaged if the task has none."""

    def fetch(self, task_id: str, name: str, target: Path) -> None:
        """Link or download one output. Raises Damaged if it is missing."""

    def read(self, task_id: str, name: str, start: int, end: int) -> bytes:
        """Some bytes of one output, unverified. Raises Damaged if it is missing."""

    def discard(self, task_id: str, name: str) -> None:
        """Make sure, where possible, that no later plan counts on a damaged output."""

    def publish(self, outputs: Path, manifest: Manifest) -> None:
        """Hand over this task's outputs, unless its worker does that when it has ended."""

    def earlier_result(self, content_key: str) -> str | None:
        """The last task that did this work on the same bytes."""

    def record_result(self, content_key: str) -> None: ...

    def exclusive(self, content_key: str) -> AbstractContextManager[object]:
        """Wait, where possible, for another task that is doing the same work."""
        return nullcontext()

    def checkpoints(self, key: str) -> Iterator[Checkpoint]:
        """Newest first, from any task with this key."""

    def save_checkpoint(self, key: str, files: Mapping[str, Path], manifest: Manifest) -> None:
        """Publish the files, then their manifest; keep the checkpoint before."""

    def journal(self, key: str, task_key: str) -> Path | None:
        """A file beside the checkpoints that outlives a killed attempt, if there can be one."""
        return None

    def drop_checkpoints(self, key: str) -> None: ...

    def announce_resume(self, position: str) -> None:
        """Tell those who follow the run, unless they can read the progress file as it grows."""
        return

    def failure_reports(self) -> Iterator[Any]:
        """The report of each earlier run of this task that left one, oldest first."""
