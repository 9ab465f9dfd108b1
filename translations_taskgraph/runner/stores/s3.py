"""The store of SageMaker's jobs: a folder in S3."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from translations_taskgraph.aws.s3 import Folder
from translations_taskgraph.protocol.manifest import (
    ARTIFACTS,
    FAILURE,
    MANIFEST,
    OUTPUTS,
    Manifest,
    read_manifest,
)
from translations_taskgraph.runner import worker
from translations_taskgraph.runner.stores.base import Checkpoint, Damaged, Store
from translations_taskgraph.stages.context import Transient

_KMS_KEY = "TRANSLATIONS_KMS_KEY"
_KEPT_CHECKPOINTS = 2


class Bucket:
    """The bucket's layout: a prefix for each attempt, each result, and each of the user's files."""

    def __init__(self, url: str, kms_key: str | None, failure: type[Exception] | None = None):
        self.root = Folder(url, kms_key, failure)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Bucket":
        return cls(environment[worker.BUCKET], environment.get(_KMS_KEY) or None)

    def environment(self) -> dict[str, str]:
        return {worker.BUCKET: self.root.url, _KMS_KEY: self.root.kms_key or ""}

    def attempt(self, task_id: str, run_id: int) -> Folder:
        return self.root / "runs" / task_id / run_id

    def result(self, task_id: str) -> Folder:
        return self.root / "results" / task_id

    def file(self, sha256: str) -> Folder:
        return self.root / "files" / sha256


class S3Store(Store):
    def __init__(self, bucket: Bucket, task_id: str, run_id: int) -> None:
        self._bucket = Bucket(bucket.root.url, bucket.root.kms_key, Transient)
        self._task_id = task_id
        self._run_id = run_id

    def manifest(self, task_id: str) -> Manifest:
        try:
            return read_manifest((self._bucket.result(task_id) / MANIFEST).read())
        except (FileNotFoundError, msgspec.DecodeError):
            raise Damaged(f"task {task_id} has no outputs any more") from None

    def fetch(self, task_id: str, name: str, target: Path) -> None:
        try:
            (self._bucket.result(task_id) / OUTPUTS / name).download(target)
        except FileNotFoundError:
            raise Damaged(f"{name} of task {task_id} is missing") from None

    def read(self, task_id: str, name: str, start: int, end: int) -> bytes:
        try:
            return (self._bucket.result(task_id) / OUTPUTS / name).read_span(start, end)
        except FileNotFoundError:
            raise Damaged(f"{name} of task {task_id} is missing") from None

    def discard(self, task_id: str, name: str) -> None:
        """Without its manifest, the result is uploaded again if the home has a whole copy."""
        for part in (f"{OUTPUTS}/{name}", MANIFEST):
            (self._bucket.result(task_id) / part).delete()

    def publish(self, outputs: Path, manifest: Manifest) -> None:
        result = self._bucket.result(self._task_id)
        for name in manifest.files:
            (result / OUTPUTS / name).upload(outputs / name)
        (result / MANIFEST).write(msgspec.json.encode(manifest))

    def earlier_result(self, content_key: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self._bucket.root / "contents" / content_key).read().decode()
        return None

    def record_result(self, content_key: str) -> None:
        (self._bucket.root / "contents" / content_key).write(self._task_id.encode())

    def _checkpoints(self, key: str) -> Folder:
        """This folder has a numbered manifest for each checkpoint, and their files by hash."""
        return self._bucket.root / "checkpoints" / key

    def checkpoints(self, key: str) -> Iterator[Checkpoint]:
        folder = self._checkpoints(key)
        for name in reversed(_manifests(folder.names())):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                manifest = read_manifest((folder / name).read())
                yield Checkpoint(manifest, partial(_restore, folder, manifest))

    def save_checkpoint(self, key: str, files: Mapping[str, Path], manifest: Manifest) -> None:
        folder = self._checkpoints(key)
        present = folder.names()
        for name, file in files.items():
            if manifest.files[name].sha256 not in present:
                (folder / manifest.files[name].sha256).upload(file)
        earlier = _manifests(present)
        number = int(earlier[-1].removesuffix(".json")) + 1 if earlier else 0
        (folder / f"{number:08}.json").write(msgspec.json.encode(manifest))
        kept = set(earlier[1 - _KEPT_CHECKPOINTS :])
        for each in (manifest, *(read_manifest((folder / name).read()) for name in sorted(kept))):
            kept |= {info.sha256 for info in each.files.values()}
        for name in set(present) - kept:
            (folder / name).delete()

    def drop_checkpoints(self, key: str) -> None:
        self._checkpoints(key).delete_below()

    def failure_reports(self) -> Iterator[Any]:
        for run_id in range(self._run_id):
            with suppress(FileNotFoundError):
                report = self._bucket.attempt(self._task_id, run_id) / ARTIFACTS / FAILURE
                yield json.loads(report.read())


def _manifests(names: list[str]) -> list[str]:
    return sorted(name for name in names if name.endswith(".json"))


def _restore(folder: Folder, manifest: Manifest, name: str, target: Path) -> None:
    (folder / manifest.files[name].sha256).download(target)
