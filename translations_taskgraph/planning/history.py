"""What earlier runs left behind, as the queue and the index tell it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from translations_taskgraph.config.stages import STAGES, stage_of, stages_making
from translations_taskgraph.planning.uploads import was_uploaded
from translations_taskgraph.protocol.spec import Spec, spec_of
from translations_taskgraph.runner.services import Json, Missing, Services, output_name
from translations_taskgraph.runner.stores.base import damage_path
from translations_taskgraph.stages.marian.names import CHECKPOINT


@dataclass(frozen=True)
class Earlier:
    """A task that this pipeline made."""

    task_id: str
    group_id: str
    state: str
    expires: float
    pool: str
    spec: Spec
    """If the pair's other direction made it for both, it has this direction's labels."""
    created_as: str = ""
    """Its label in the run that created it."""


class History:
    """Each thing is asked for once. Without `services` there is no history."""

    def __init__(
        self, services: Services | None, pair: Iterable[str] = (), has_index: bool = True
    ) -> None:
        """Without the index, only tasks whose ids are known can be found."""
        self._has_index = has_index
        self.services = services
        self._pair = list(pair)
        self.foreign: set[str] = set()
        """Tasks that exist, but that another pipeline made."""
        self._tasks: dict[str, Earlier | None] = {}
        self._entries: dict[str, Json | None] = {}
        self._lacks: dict[str, dict[str, str]] = {}

    def tasks(self, task_ids: Iterable[str]) -> dict[str, Earlier]:
        task_ids = list(task_ids)
        new = set(task_ids).difference(self._tasks)
        self._tasks.update(dict.fromkeys(new))
        if new and self.services:
            definitions = self.services.definitions(new)
            for task_id, status in self.services.statuses(definitions).items():
                self._remember(definitions[task_id], status)
        return {task_id: task for task_id in task_ids if (task := self._tasks[task_id])}

    def _remember(self, definition: Json, status: Json) -> None:
        task_id = status["taskId"]
        if spec := spec_of(definition):
            expires = datetime.fromisoformat(status["expires"]).timestamp()
            group_id, state, pool = status["taskGroupId"], status["state"], status["workerType"]
            self._tasks[task_id] = Earlier(
                task_id, group_id, state, expires, pool, spec.seen_from(self._pair), spec.label
            )
        else:
            self._tasks[task_id] = None
            self.foreign.add(task_id)

    def group(self, group_id: str) -> list[Earlier]:
        """The tasks that a group ran or reused. Raises Missing for an unknown group."""
        if not self.services:
            raise Missing(group_id)
        try:
            mapped = self.services.read_json(group_id, "label-to-taskid.json")
        except Missing:
            mapped = None
        try:
            listed = self.services.group(group_id)
        except Missing:  # An action that reused everything created no group.
            if mapped is None:
                raise
            listed = []
        for each in listed:
            self._remember(each["task"], each["status"])
        own = [each["status"]["taskId"] for each in listed]
        # A student that the run only started from has the label of the one that it trained.
        stand_ins = stages_making("stand-in")
        reused = [id_ for label, id_ in (mapped or {}).items() if stage_of(label) not in stand_ins]
        return list(self.tasks([*own, *reused]).values())

    def entries(self, paths: Iterable[str]) -> dict[str, Json]:
        paths = list(paths)
        new = set(paths).difference(self._entries)
        self._entries.update(dict.fromkeys(new))
        if new and self.services and self._has_index:
            self._entries.update(self.services.indexed(new))
        return {path: entry for path in paths if (entry := self._entries[path])}

    def indexed(self, paths: Iterable[str]) -> dict[str, Earlier]:
        ids = {path: entry["taskId"] for path, entry in self.entries(paths).items()}
        tasks = self.tasks(ids.values())
        return {path: tasks[task_id] for path, task_id in ids.items() if task_id in tasks}

    def same_outputs(self, one: str, other: str | None) -> bool:
        if one == other:
            return True
        if self.services and other:
            with suppress(Missing):
                return self.services.manifest(one).files == self.services.manifest(other).files
        return False

    def origin(self, task: Earlier) -> Earlier | None:
        """The task whose very bytes `task` took instead of working, standing in for it."""
        assert self.services
        with suppress(Missing):
            taken_from = self.services.manifest(task.task_id).taken_from
            for origin in self.tasks(filter(None, [taken_from])).values():
                return replace(origin, spec=task.spec)
        return None

    @staticmethod
    def unusable(task: Earlier, deadline_seconds: float) -> str | None:
        """Why a run with this deadline cannot count on the task, whatever its files."""
        if task.state != "completed":
            return f"its earlier task {task.task_id} is {task.state}"
        if task.expires <= time.time():
            return f"its earlier task {task.task_id} has expired"
        if task.expires <= time.time() + deadline_seconds:
            return f"its earlier task {task.task_id} expires before this run's deadline"
        return None

    def lacking(
        self, task_ids: Iterable[str], index_root: str, whole: bool = False
    ) -> dict[str, str]:
        """For each task that lacks a file which its readers need, the first such file.

        Only a longer training reads a model's checkpoint, so that counts only with `whole`.
        """
        task_ids = list(task_ids)
        if self.services and (new := sorted(set(task_ids).difference(self._lacks))):
            self._lacks.update(zip(new, self.services.ask_each(self._lacking, new), strict=True))
        paths = {damage_path(index_root, task_id): task_id for task_id in task_ids}
        for path, entry in self.entries(paths).items():
            self._lacks[paths[path]][entry["data"]["name"]] = f"a whole {entry['data']['name']}"
        found: dict[str, str] = {}
        for task_id in filter(self._lacks.get, task_ids):
            task = self.tasks([task_id]).get(task_id)
            stage = STAGES.get(task.spec.stage) if task else None
            for name, words in self._lacks[task_id].items():
                if whole or not (stage and stage.trains and name in CHECKPOINT):
                    found.setdefault(task_id, words)
        return found

    def _lacking(self, task_id: str) -> dict[str, str]:
        """The words for each file that is not there, by its name."""
        assert self.services
        try:
            files = self.services.manifest(task_id).files
            present = self.services.artifact_names(task_id)
        except Missing:
            return {"": "its manifest"}
        return {
            name: name
            for name, artifact in zip(files, map(output_name, files), strict=True)
            if artifact not in present or not was_uploaded(self.services, task_id, artifact)
        }
