"""The store on Taskcluster: artifacts over HTTP, and the index for what other tasks may find."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import requests
from taskcluster.exceptions import TaskclusterFailure

from translations_taskgraph.protocol.manifest import (
    FAILURE,
    RESUMED,
    FileInfo,
    Manifest,
    is_intact,
    read_manifest,
)
from translations_taskgraph.runner.artifact_parts import Part, cut
from translations_taskgraph.runner.services import (
    PUBLIC,
    Json,
    Missing,
    Services,
    in_parallel,
    output_name,
)
from translations_taskgraph.runner.stores.base import Checkpoint, Damaged, Store, damage_path
from translations_taskgraph.stages.context import Transient

Result = TypeVar("Result")

FIRST_WAIT_SECONDS = 1.0
_TRIES = 5
_DOWNLOADS = 3
"""Whole downloads of a file that may fail its hash before it counts as damaged."""
_CHECKPOINTS = "checkpoints"
_CHECKPOINT_LIFE = timedelta(days=14)
"""An artifact cannot be deleted, so each checkpoint expires."""
_TIMEOUT_SECONDS = 120


class TaskclusterStore(Store):
    def __init__(
        self, services: Services, task_id: str, run_id: int, expires: str, index_root: str | None
    ) -> None:
        """Without `index_root`, as in an untrusted pull request, other tasks' work is ignored."""
        self._services = services
        self._task_id = task_id
        self._run_id = run_id
        self._expires = expires
        self._task_expires = datetime.fromisoformat(expires)
        self._index_root = index_root
        self._manifest = cache(services.manifest)
        self._expiries: dict[str, datetime] = {}
        self._in_parts = cache(services.files_in_parts)
        self._saved = 0

    def manifest(self, task_id: str) -> Manifest:
        try:
            return retrying(partial(self._manifest, task_id))
        except Missing as error:
            raise Damaged(str(error)) from None

    def fetch(self, task_id: str, name: str, target: Path) -> None:
        try:
            self._download(
                task_id, None, output_name(name), self.manifest(task_id).files[name], target
            )
        except Missing as error:
            raise Damaged(str(error)) from None

    def read(self, task_id: str, name: str, start: int, end: int) -> bytes:
        data, size = bytearray(), self.manifest(task_id).files[name].size
        try:
            for part in self._parts(task_id, None, output_name(name), size):
                first, last = max(start, part.start), min(end, part.end)
                if first < last:
                    span = first - part.start, last - part.start
                    data += retrying(partial(self._read_span, task_id, part.artifact, *span))
        except Missing as error:
            raise Damaged(str(error)) from None
        return bytes(data)

    def _read_span(self, task_id: str, artifact: str, start: int, end: int) -> bytes:
        data = b""
        with self._services.stream_artifact(task_id, artifact, None, start, end) as blocks:
            while len(data) < end - start and (block := next(blocks, None)) is not None:
                data += block
        return data[: end - start]

    def _parts(self, task_id: str, run_id: int | None, name: str, size: int) -> list[Part]:
        return retrying(partial(self._in_parts, task_id, run_id)).get(name) or [Part(name, 0, size)]

    def _download(
        self, task_id: str, run_id: int | None, name: str, info: FileInfo, target: Path
    ) -> None:
        """A broken transfer goes on where it stopped. The caller judges the last try's bytes."""

        def fetch(part: Part) -> None:
            def fetch_the_rest() -> None:
                done = file.tell() - part.start
                with self._services.stream_artifact(task_id, part.artifact, run_id, done) as blocks:
                    file.writelines(blocks)

            with target.open("r+b") as file:
                file.seek(part.start)
                retrying(fetch_the_rest)

        for tries_left in reversed(range(_DOWNLOADS)):
            target.unlink(missing_ok=True)
            target.touch()
            in_parallel(fetch, self._parts(task_id, run_id, name, info.size))
            if not tries_left or is_intact(target, info):
                return

    def discard(self, task_id: str, name: str) -> None:
        if self._index_root:
            self._insert(damage_path(self._index_root, task_id), {"name": name})

    def publish(self, outputs: Path, manifest: Manifest) -> None:
        """The worker uploads what is left here. It cannot upload a file in parts."""
        for name, info in manifest.files.items():
            if len(cut(name, info.size)) > 1:
                self._upload(output_name(name), outputs / name, self._task_expires)
                (outputs / name).unlink()

    def earlier_result(self, content_key: str) -> str | None:
        return self._find(f"content.{content_key}")

    def record_result(self, content_key: str) -> None:
        if self._index_root:
            self._insert(f"{self._index_root}.content.{content_key}", {})

    def checkpoints(self, key: str) -> Iterator[Checkpoint]:
        tasks = dict.fromkeys(filter(None, (self._task_id, self._find(f"checkpoint.{key}"))))
        statuses = retrying(partial(self._services.statuses, tasks))
        for task_id in filter(statuses.__contains__, tasks):
            for run in reversed(statuses[task_id]["runs"]):
                yield from self._checkpoints_of(task_id, run["runId"], key)

    def _checkpoints_of(self, task_id: str, run_id: int, key: str) -> Iterator[Checkpoint]:
        names = retrying(partial(self._services.artifact_names, task_id, run_id))
        for name in sorted(names, reverse=True):
            if name.startswith(f"{_CHECKPOINTS}/{key}/"):
                try:
                    raw = retrying(partial(self._services.read, task_id, name, run_id))
                    manifest = read_manifest(raw)
                except (Missing, msgspec.DecodeError):  # Announced, but never uploaded.
                    continue
                yield Checkpoint(manifest, partial(self._restore, task_id, run_id, manifest))

    def _restore(self, task_id: str, run_id: int, manifest: Manifest, name: str, to: Path) -> None:
        try:
            self._download(task_id, run_id, _blob(manifest.files[name]), manifest.files[name], to)
        except Missing:
            raise FileNotFoundError(name) from None

    def save_checkpoint(self, key: str, files: Mapping[str, Path], manifest: Manifest) -> None:
        now = datetime.now(UTC)
        for name, file in files.items():
            blob = _blob(manifest.files[name])
            # A finished part is in every later checkpoint too, and may need a longer life.
            if self._expiries.get(blob, now) < min(now + _CHECKPOINT_LIFE / 2, self._task_expires):
                self._upload(blob, file)
        self._saved += 1
        self._upload(f"{_CHECKPOINTS}/{key}/{self._saved:06}.json", msgspec.json.encode(manifest))
        if self._saved == 1 and self._index_root:
            self._insert(f"{self._index_root}.checkpoint.{key}", {})

    def drop_checkpoints(self, key: str) -> None:
        """They expire by themselves."""

    def announce_resume(self, position: str) -> None:
        with suppress(Transient):
            self._upload(RESUMED, msgspec.json.encode({"resumed_from": position}))

    def failure_reports(self) -> Iterator[Any]:
        for run_id in range(self._run_id):
            with suppress(Missing, ValueError):
                yield retrying(partial(self._services.read_json, self._task_id, FAILURE, run_id))

    def _find(self, path: str) -> str | None:
        if not self._index_root:
            return None
        found = retrying(partial(self._services.indexed, [f"{self._index_root}.{path}"]))
        return next((str(entry["taskId"]) for entry in found.values()), None)

    def _insert(self, path: str, data: Json) -> None:
        """An entry only saves later work, so failing to write one fails no task."""
        entry = {"taskId": self._task_id, "rank": 0, "data": data, "expires": self._expires}
        try:
            retrying(partial(self._services.index.insertTask, path, entry))
        except Transient as error:
            print(f"warning: could not index {path}: {error}", flush=True)

    def _upload(self, name: str, source: Path | bytes, expires: datetime | None = None) -> None:
        """By default, the artifact lasts as long as a checkpoint."""
        expires = expires or min(datetime.now(UTC) + _CHECKPOINT_LIFE, self._task_expires)
        kind = "application/json" if name.endswith(".json") else "application/octet-stream"
        request = {"storageType": "s3", "contentType": kind, "expires": expires}

        def put(part: Part) -> None:
            reply = self._services.queue.createArtifact(
                self._task_id, str(self._run_id), PUBLIC + part.artifact, request
            )
            with source.open("rb") if isinstance(source, Path) else BytesIO(source) as content:
                requests.put(
                    reply["putUrl"],
                    data=_Slice(content, part) or b"",  # Or it would be sent without a length.
                    headers={"Content-Type": kind},
                    timeout=_TIMEOUT_SECONDS,
                ).raise_for_status()

        size = source.stat().st_size if isinstance(source, Path) else len(source)
        in_parallel(lambda part: retrying(partial(put, part)), cut(name, size))
        self._expiries[name] = expires


class _Slice:
    """One part of an open file, as the body of a request."""

    def __init__(self, file: IO[bytes], part: Part) -> None:
        self._file, self._part = file, part

    def __len__(self) -> int:
        return self._part.end - self._part.start

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(self._part.start)
        while block := self._file.read(min(1 << 20, self._part.end - self._file.tell())):
            yield block


def _blob(info: FileInfo) -> str:
    return f"{_CHECKPOINTS}/files/{info.sha256}"


def retrying(call: Callable[[], Result]) -> Result:
    """Raises Transient when the service keeps failing."""
    for failures in range(1, _TRIES + 1):
        try:
            return call()
        except (requests.RequestException, TaskclusterFailure) as error:
            # A request's own message would show its signed URL in a public log.
            reason: Any = error if isinstance(error, TaskclusterFailure) else type(error).__name__
            is_refusal = 400 <= (getattr(error, "status_code", None) or 0) < 429
            if failures == _TRIES or is_refusal:
                break
            time.sleep(FIRST_WAIT_SECONDS * 2 ** (failures - 1))
    raise Transient(f"Taskcluster did not serve a request: {reason}")
