"""Taskcluster's queue and index, real or embedded, through the `taskcluster` client."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar

import msgspec
import requests
from taskcluster.client import BaseClient
from taskcluster.exceptions import TaskclusterRestFailure

import taskcluster
from translations_taskgraph.protocol.manifest import MANIFEST, OUTPUTS, Manifest, read_manifest
from translations_taskgraph.runner.artifact_parts import Part, is_part, whole_files

Json = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

PUBLIC = "public/"
_BATCH = 1000
_TIMEOUT_SECONDS = 120


def _send(method: str, url: str, payload: str | None, headers: Json) -> requests.Response:
    return requests.request(
        method, url, data=payload, headers=headers, allow_redirects=False, timeout=_TIMEOUT_SECONDS
    )


# The client sets no timeout and ignores a session that it is given, so one lost reply would stall
# a wait of weeks for good. This private copy of its retry loop sends through `_send` instead.
_request_with_timeout = FunctionType(
    BaseClient._makeHttpRequest.__code__,
    BaseClient._makeHttpRequest.__globals__
    | {"utils": SimpleNamespace(**vars(taskcluster.utils) | {"makeSingleHttpRequest": _send})},
)


def client(service: type[BaseClient], options: Mapping[str, Any]) -> Any:
    """Make a client, such as a `taskcluster.Queue`, whose requests time out."""
    made = service(dict(options))
    made._makeHttpRequest = partial(_request_with_timeout, made)
    return made


class Missing(LookupError):
    """There is no such task, group or artifact."""


def output_name(file: str) -> str:
    """Where a stage's output lies under `public/`."""
    return f"{OUTPUTS}/{file}"


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


@contextmanager
def _missing_as(what: str) -> Iterator[None]:
    try:
        yield
    except TaskclusterRestFailure as error:
        if error.status_code in (404, 424):
            raise Missing(f"there is no {what}") from None
        raise


class Services:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = dict(options)
        self.queue = client(taskcluster.Queue, self.options)
        self.index = client(taskcluster.Index, self.options)

    def ask_each(self, question: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Ask about many tasks' manifests or lists of artifacts, each of which takes a request."""
        return in_parallel(question, items)

    def definitions(self, task_ids: Iterable[str]) -> dict[str, Json]:
        """Unknown ids are left out, here and in the other look-ups of many."""
        found = self._batched(self.queue.tasks, "taskIds", task_ids, "tasks")
        return {each["taskId"]: each["task"] for each in found}

    def statuses(self, task_ids: Iterable[str]) -> dict[str, Json]:
        found = self._batched(self.queue.statuses, "taskIds", task_ids, "statuses")
        return {each["taskId"]: each["status"] for each in found}

    def indexed(self, paths: Iterable[str]) -> dict[str, Json]:
        """Expired entries are among them."""
        found = self._batched(self.index.findTasksAtIndex, "indexes", paths, "tasks")
        return {each["namespace"]: each for each in found}

    def group(self, group_id: str) -> list[Json]:
        """List the group's tasks, each with its definition (`task`) and its `status`."""
        with _missing_as(f"task group {group_id}"):
            return _all_pages(self.queue.listTaskGroup, "tasks", group_id)

    def artifact_names(self, task_id: str, run_id: int | None = None) -> set[str]:
        """List an attempt's artifacts under `public/`; by default, the last attempt's."""
        names = self._stored_names(task_id, run_id)
        return {name for name in names if not is_part(name)}.union(whole_files(names))

    def files_in_parts(self, task_id: str, run_id: int | None = None) -> dict[str, list[Part]]:
        return whole_files(self._stored_names(task_id, run_id))

    def _stored_names(self, task_id: str, run_id: int | None) -> set[str]:
        listed = self._listed_artifacts(task_id, run_id)
        usable = (each["name"] for each in listed if each["storageType"] != "error")
        return {name.removeprefix(PUBLIC) for name in usable}

    def _listed_artifacts(self, task_id: str, run_id: int | None) -> list[Json]:
        with _missing_as(f"run of task {task_id}"):
            if run_id is None:
                return _all_pages(self.queue.listLatestArtifacts, "artifacts", task_id)
            return _all_pages(self.queue.listArtifacts, "artifacts", task_id, str(run_id))

    @contextmanager
    def stream(
        self, task_id: str, name: str, run_id: int | None = None, start: int = 0
    ) -> Iterator[Iterator[bytes]]:
        """The content of `public/<name>` from byte `start` on; of the last run by default."""
        with ExitStack() as stack:
            try:
                blocks = stack.enter_context(self.stream_artifact(task_id, name, run_id, start))
            except Missing:
                is_output = name.startswith(output_name(""))
                if not (parts := is_output and self.files_in_parts(task_id, run_id).get(name)):
                    raise
                blocks = self._stream_parts(task_id, parts, run_id, start)
            yield blocks

    def _stream_parts(
        self, task_id: str, parts: list[Part], run_id: int | None, start: int
    ) -> Iterator[bytes]:
        for part in (each for each in parts if each.end > start):
            skipped = max(0, start - part.start)
            with self.stream_artifact(task_id, part.artifact, run_id, skipped) as blocks:
                yield from blocks

    @contextmanager
    def stream_artifact(
        self, task_id: str, name: str, run_id: int | None, start: int = 0, end: int | None = None
    ) -> Iterator[Iterator[bytes]]:
        """One stored artifact from byte `start` on. A server may send more than up to `end`."""
        what = f"artifact {name} of task {task_id}"
        with _missing_as(what):
            if run_id is None:
                url = self.queue.getLatestArtifact(task_id, PUBLIC + name)["url"]
            else:
                url = self.queue.getArtifact(task_id, str(run_id), PUBLIC + name)["url"]
        headers = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        get = partial(requests.get, url, stream=True, timeout=_TIMEOUT_SECONDS)
        response = get(headers=headers)
        if response.status_code == 206 and "Content-Encoding" in response.headers:
            response.close()  # A worker gzipped it, so the range counted other bytes.
            response = get()
        with response:
            if response.status_code == 404:
                raise Missing(f"there is no {what}")
            if response.status_code == 416:
                yield iter(())
                return
            response.raise_for_status()
            ignored_range = start if response.status_code == 200 else 0
            yield _after(response.iter_content(1 << 20), ignored_range)

    def read(self, task_id: str, name: str, run_id: int | None = None, start: int = 0) -> bytes:
        with self.stream(task_id, name, run_id, start) as blocks:
            return b"".join(blocks)

    def download(self, task_id: str, name: str, target: Path, run_id: int | None = None) -> None:
        with self.stream(task_id, name, run_id) as blocks, target.open("wb") as file:
            file.writelines(blocks)

    def read_json(self, task_id: str, name: str, run_id: int | None = None) -> Any:
        return json.loads(self.read(task_id, name, run_id))

    def manifest(self, task_id: str) -> Manifest:
        try:
            return read_manifest(self.read(task_id, MANIFEST))
        except msgspec.DecodeError:
            raise Missing(f"there is no whole manifest of task {task_id}") from None

    def _batched(
        self, method: Callable[..., Json], field: str, values: Iterable[str], result: str
    ) -> Iterator[Json]:
        unique = sorted(set(values))
        for start in range(0, len(unique), _BATCH):
            yield from _all_pages(method, result, payload={field: unique[start : start + _BATCH]})


def _all_pages(method: Callable[..., Json], field: str, *arguments: str, **body: Any) -> list[Json]:
    items: list[Json] = []
    method(*arguments, **body, paginationHandler=lambda page: items.extend(page[field]))
    return items


def _after(blocks: Iterator[bytes], skip: int) -> Iterator[bytes]:
    for block in blocks:
        yield block[skip:]
        skip = max(0, skip - len(block))
