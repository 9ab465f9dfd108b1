"""Free the disk that no kept or unfinished run needs."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import slugid

from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.config.stages import stages_making
from translations_taskgraph.protocol.layout import WORK, numbered
from translations_taskgraph.protocol.manifest import ARTIFACTS, MANIFEST, OUTPUTS, read_manifest
from translations_taskgraph.protocol.spec import Spec, spec_of
from translations_taskgraph.queue.home import Home
from translations_taskgraph.queue.tasks import Queue
from translations_taskgraph.runner.services import Json
from translations_taskgraph.runs.drivers import is_abandoned
from translations_taskgraph.runs.reading.records import Experiment, is_trial
from translations_taskgraph.runs.state import LIVE
from translations_taskgraph.runs.stored_models import FreedModel, StoredModels

_EXPORTS = stages_making("export")


@dataclass(frozen=True)
class Cleanup:
    freed_bytes: int
    kept_groups: list[str]
    freed_groups: list[str]
    """The runs whose outputs were freed. Their logs and scores stay."""
    dry_run: bool
    freed_models: list[FreedModel] = field(default_factory=list)


def collect_garbage(
    home: Home, keep: int, keep_groups: Iterable[str], drop_stopped: bool, dry_run: bool
) -> Cleanup:
    """Keep the named runs, the live ones, each experiment's `keep` latest and its latest with an
    export, and unless `drop_stopped` any run that could be resumed. Unless `keep` is 0, keep
    each experiment's newest models too. Free the rest, which includes every finished trial."""
    if not (home.database.exists() or home.has_tasks()):
        return Cleanup(0, [], [], dry_run)
    if not dry_run:
        home.create()
    queue, trash = Queue(home.open_database()), home.root / "trash"
    # While the queue is held, no run can start and come to need what is about to go.
    with queue.database.transaction() as sql:
        abandoned = [g for g in queue.groups() if drop_stopped and is_abandoned(queue, home, g)]
        sql.execute("SAVEPOINT as_found")
        _cancel(abandoned, queue)
        groups = {group: _tasks_of(group, queue, home) for group in queue.groups()}
        saved = {folder: _keys_in(folder) for folder in home.checkpoints.glob("*")}
        unfinished = {
            group: {spec.keys.key for spec in _specs(tasks, queue, done=False)}
            for group, tasks in groups.items()
        }
        named = list(keep_groups)
        if not drop_stopped:
            named += _resumable(unfinished, set().union(*saved.values()), queue)
        kept = _kept(groups, queue, keep, named)
        sql.execute("ROLLBACK TO as_found")  # A run that is kept after all stays as it was.
        _cancel([group for group in abandoned if group not in kept], queue)
        needed = {task_id for group in kept for task_id in groups[group]}
        models = StoredModels(home, queue, groups)
        needed |= models.being_extended(needed)
        if keep:
            needed |= models.newest({group: _experiment(group, queue) for group in groups})
        freed_models = models.freed(needed)
        wanted = set().union(*(unfinished[group] for group in kept))
        # A live task with another key may have resumed from one, and not yet saved its own.
        is_quiet = not any(queue.in_state("running", group) for group in kept)
        stale = [f for f, keys in saved.items() if is_quiet and keys and keys.isdisjoint(wanted)]
        garbage = [*_outputs(home, queue, needed), *stale]
        freed = _bytes_only_in([*garbage, trash])
        if dry_run:
            sql.execute("ROLLBACK TO as_found")
        else:
            trash.mkdir(exist_ok=True)
            for folder in garbage:
                folder.rename(trash / slugid.nice())
    queue.database.close()
    if not dry_run:
        shutil.rmtree(trash, ignore_errors=True)
    freed_groups = [group for group in groups if group not in kept]
    return Cleanup(freed, kept, freed_groups, dry_run, freed_models)


def _cancel(groups: list[str], queue: Queue) -> None:
    for group in groups:
        queue.seal(group)
        queue.cancel_group(group)


def _tasks_of(group: str, queue: Queue, home: Home) -> list[str]:
    """The ids of a run's own tasks and of those that it reused."""
    members = queue.members(group)
    if group in members and queue.status(group)["state"] in LIVE:
        raise ConfigError.of(
            f"run {group} is still choosing what to reuse; try again in a moment, or cancel it"
        )
    try:
        file = numbered(home.task(group))[-1] / ARTIFACTS / "label-to-taskid.json"
        return list({*members, *json.loads(file.read_bytes()).values()})
    except (OSError, ValueError, IndexError):
        return members


def _kept(groups: dict[str, list[str]], queue: Queue, keep: int, named: list[str]) -> list[str]:
    if unknown := [group for group in named if group not in groups]:
        raise ConfigError.of(f"there is no run {unknown[0]}; nothing was freed")
    kept, exported = [], set()
    seen: Counter[Experiment] = Counter()
    for group, tasks in groups.items():
        experiment = _experiment(group, queue)
        has_export = any(spec.stage in _EXPORTS for spec in _specs(tasks, queue, done=True))
        room = 0 if is_trial(_config(group, queue)) else keep
        seen[experiment] += room > 0
        if (
            group in named
            or any(queue.in_state(state, group) for state in LIVE)
            or (room and seen[experiment] <= room)
            or (room and has_export and experiment not in exported)
        ):
            kept.append(group)
        if room and has_export:
            exported.add(experiment)
    return kept


def _experiment(group: str, queue: Queue) -> Experiment:
    return Experiment.of(_config(group, queue))


def _config(group: str, queue: Queue) -> Json:
    extra = queue.definition(queue.members(group)[0])["extra"]
    return dict(extra.get("parameters", {}).get("training_config", {}))


def _outputs(home: Home, queue: Queue, needed: set[str]) -> Iterator[Path]:
    on_disk = [folder.name for folder in home.tasks.glob("*")]
    for task_id in queue.existing(on_disk):
        status = queue.status(task_id)
        if status["state"] in LIVE:
            continue
        for run in numbered(home.task(task_id)):
            is_result = task_id in needed and int(run.name) == len(status["runs"]) - 1
            doomed = [run / WORK, *run.glob("*.damaged")]
            doomed += [] if is_result else [run / ARTIFACTS / OUTPUTS]
            yield from filter(Path.exists, doomed)


def _specs(tasks: list[str], queue: Queue, done: bool) -> Iterator[Spec]:
    """The specs of the tasks that have completed, or of those that have not."""
    ids = (i for i in queue.existing(tasks) if (queue.status(i)["state"] == "completed") == done)
    return filter(None, (spec_of(queue.definition(each)) for each in ids))


def _keys_in(checkpoints: Path) -> set[str]:
    """The cache keys of the tasks that saved the checkpoints in this folder."""
    keys = set()
    for file in checkpoints.glob(f"*/{MANIFEST}"):
        with suppress(OSError, msgspec.DecodeError):  # A running task is changing it.
            keys.add(str(read_manifest(file.read_bytes()).key))
    return keys


def _resumable(unfinished: dict[str, set[str]], saved: set[str], queue: Queue) -> Iterator[str]:
    """The failed or cancelled runs that have a checkpoint, or are their experiment's latest."""
    seen = set()
    for group, keys in unfinished.items():
        experiment = _experiment(group, queue)
        if keys & saved or (keys and experiment not in seen):
            yield group
        seen.add(experiment)


def _bytes_only_in(paths: list[Path]) -> int:
    """A file frees its space only when its last link goes."""
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    links = Counter((s.st_ino, s.st_size, s.st_nlink) for s in (file.stat() for file in files))
    return sum(size for (_, size, total), count in links.items() if count == total)
