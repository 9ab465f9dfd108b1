"""The store on a file system that all tasks share: the home of the embedded queue."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from translations_taskgraph.protocol.layout import Layout, numbered
from translations_taskgraph.protocol.manifest import (
    ARTIFACTS,
    FAILURE,
    MANIFEST,
    OUTPUTS,
    Manifest,
    read_manifest,
    write_json,
)
from translations_taskgraph.runner.stores.base import Checkpoint, Damaged, Store
from translations_taskgraph.runner.stores.remote_outputs import bring
from translations_taskgraph.stages.context import link_or_copy
from translations_taskgraph.system.files import write_atomically
from translations_taskgraph.system.locks import lock_if_possible

_KEPT_CHECKPOINTS = 2


class FolderStore(Store):
    def __init__(self, layout: Layout, task_id: str) -> None:
        self.layout = layout
        self.task_id = task_id

    def published(self, task_id: str) -> Path:
        for run in reversed(numbered(self.layout.task(task_id))):
            if (run / ARTIFACTS / MANIFEST).exists():
                return run / ARTIFACTS
        raise Damaged(f"task {task_id} has no outputs any more")

    def manifest(self, task_id: str) -> Manifest:
        file = self.published(task_id) / MANIFEST
        try:
            return read_manifest(file.read_bytes())
        except msgspec.DecodeError:
            file.replace(file.with_suffix(".damaged"))
            raise Damaged(f"the manifest of task {task_id} is damaged") from None

    def fetch(self, task_id: str, name: str, target: Path) -> None:
        link_or_copy(self._output(task_id, name), target)

    def read(self, task_id: str, name: str, start: int, end: int) -> bytes:
        with self._output(task_id, name).open("rb") as file:
            file.seek(start)
            return file.read(end - start)

    def _output(self, task_id: str, name: str) -> Path:
        file = bring(self.published(task_id).parent, name)
        if not file.is_file():
            raise Damaged(f"{name} of task {task_id} is missing")
        return file

    def discard(self, task_id: str, name: str) -> None:
        published = self.published(task_id)
        with suppress(FileNotFoundError):
            (published / OUTPUTS / name).replace(published.parent / f"{name}.damaged")

    def publish(self, outputs: Path, manifest: Manifest) -> None:
        """The outputs are already in the folder where other tasks look for them."""

    def earlier_result(self, content_key: str) -> str | None:
        try:
            return (self.layout.results / content_key).read_text()
        except FileNotFoundError:
            return None

    def record_result(self, content_key: str) -> None:
        self.layout.results.mkdir(exist_ok=True)
        write_atomically(self.layout.results / content_key, self.task_id.encode())

    def exclusive(self, content_key: str) -> AbstractContextManager[object]:
        self.layout.locks.mkdir(exist_ok=True)
        message = "Waiting for another task that is doing the same work."
        return lock_if_possible(self.layout.locks / content_key, message)

    def checkpoints(self, key: str) -> Iterator[Checkpoint]:
        for folder in reversed(numbered(self.layout.checkpoints / key)):
            try:
                manifest = read_manifest((folder / MANIFEST).read_bytes())
            except (OSError, msgspec.DecodeError):
                continue
            yield Checkpoint(manifest, partial(_copy, folder / OUTPUTS))

    def save_checkpoint(self, key: str, files: Mapping[str, Path], manifest: Manifest) -> None:
        earlier = numbered(self.layout.checkpoints / key)
        folder = self.layout.checkpoints / key / str(int(earlier[-1].name) + 1 if earlier else 0)
        (folder / OUTPUTS).mkdir(parents=True)
        for name, file in files.items():
            link_or_copy(file, folder / OUTPUTS / name)
        write_json(folder / MANIFEST, manifest)
        whole = [each for each in (*earlier, folder) if (each / MANIFEST).exists()]
        for old in set(earlier) - set(whole[-_KEPT_CHECKPOINTS:]):
            shutil.rmtree(old, ignore_errors=True)

    def journal(self, key: str, task_key: str) -> Path | None:
        return self.layout.checkpoints / key / f"journal-{task_key}"

    def drop_checkpoints(self, key: str) -> None:
        shutil.rmtree(self.layout.checkpoints / key, ignore_errors=True)

    def failure_reports(self) -> Iterator[Any]:
        for run in numbered(self.layout.task(self.task_id)):
            with suppress(OSError, ValueError):
                yield json.loads((run / ARTIFACTS / FAILURE).read_bytes())


def _copy(folder: Path, name: str, target: Path) -> None:
    shutil.copyfile(folder / name, target)
