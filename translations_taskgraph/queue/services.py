"""The embedded queue's services, for the command that hosts the queue."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from translations_taskgraph.protocol.manifest import MANIFEST
from translations_taskgraph.queue.database import QueueError
from translations_taskgraph.queue.server import EmbeddedQueue
from translations_taskgraph.runner.services import PUBLIC, Item, Json, Result, Services


class EmbeddedServices(Services):
    """What a plan asks about each task is answered without HTTP, which costs far more than the
    answer. A question that fails is asked again over HTTP, so that the errors are the client's.
    """

    def __init__(self, server: EmbeddedQueue) -> None:
        super().__init__(server.client_options())
        self._tasks, self._artifacts = server.queue, server.artifacts
        self._index = server.queue.index

    def ask_each(self, question: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Nothing waits for a network here, so threads would only slow each other down."""
        return list(map(question, items))

    def indexed(self, paths: Iterable[str]) -> dict[str, Json]:
        return {each["namespace"]: each for each in self._index.find_all(paths)}

    def definitions(self, task_ids: Iterable[str]) -> dict[str, Json]:
        return {each: self._tasks.definition(each) for each in self._tasks.existing([*task_ids])}

    def statuses(self, task_ids: Iterable[str]) -> dict[str, Json]:
        return {each: self._tasks.status(each) for each in self._tasks.existing([*task_ids])}

    def _listed_artifacts(self, task_id: str, run_id: int | None) -> list[Json]:
        with suppress(QueueError):
            return self._artifacts.listing(task_id, run_id)
        return super()._listed_artifacts(task_id, run_id)

    def read(self, task_id: str, name: str, run_id: int | None = None, start: int = 0) -> bytes:
        if name == MANIFEST:
            with suppress(QueueError, KeyError, OSError):
                run = self._artifacts.run_id(task_id, run_id)
                _, details = self._artifacts.find(task_id, run, PUBLIC + name)
                return self._artifacts.file(task_id, run, details).read_bytes()[start:]
        return super().read(task_id, name, run_id, start)
