"""Fetch and verify what a task reads."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from translations_taskgraph.protocol.manifest import Describer, is_intact
from translations_taskgraph.protocol.spec import Source, Spec
from translations_taskgraph.runner.stores.base import Damaged, Store
from translations_taskgraph.stages.context import BadInput, Input
from translations_taskgraph.system.files import sha256_of


class Fetcher:
    def __init__(self, store: Store, folder: Path, describer: Describer) -> None:
        self._store = store
        self._folder = folder
        self._describer = describer
        self.manifest = cache(store.manifest)
        self._verified: set[Path] = set()

    def file(self, task_id: str, label: str, name: str) -> Path:
        target = self._folder / task_id / name
        if target not in self._verified:
            info = self.manifest(task_id).files.get(name)
            if info is None or Path(name).name != name:
                raise BadInput(f"{label} (task {task_id}) did not write {name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            self._store.fetch(task_id, name, target)
            if not is_intact(target, info):
                self._store.discard(task_id, name)
                raise Damaged(f"{name} of {label} (task {task_id}) does not match its SHA-256")
            self._describer.remember(target, info)
            self._verified.add(target)
        return target

    def input(self, source: Source) -> Input:
        files = self.manifest(source.task).files
        return Input(
            label=source.label,
            names=sorted(files),
            path=partial(self.file, source.task, source.label),
            lines=partial(self._lines, source),
            dataset=source.dataset,
            member=source.member,
            hashes={name: info.sha256 for name, info in files.items()},
            read_span=partial(self._store.read, source.task),
        )

    def _lines(self, source: Source, name: str) -> int:
        info = self.manifest(source.task).files.get(name)
        if info is None or info.lines is None:
            raise BadInput(f"{source.label} (task {source.task}) did not write {name}")
        return info.lines


def local_files(spec: Spec) -> Mapping[str, Path]:
    """The user's files, which must still hold what the task's key says."""
    files = {name: Path(path) for name, path in spec.paths.items()}
    for name, path in files.items():
        if not path.is_file() or sha256_of(path) != spec.recipe.files[name]:
            raise BadInput(f"{path} has changed or gone since the run was planned; start it again")
    return files
