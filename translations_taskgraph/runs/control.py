"""Look into runs that have started, and cancel or rerun them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runner.services import Missing
from translations_taskgraph.runs.embedded import no_runs_yet
from translations_taskgraph.runs.outputs import fetch_outputs
from translations_taskgraph.runs.places import may_have_runs, open_place
from translations_taskgraph.runs.reading.names import find_run
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.runs.reading.records import Task
from translations_taskgraph.runs.reading.status import all_tasks, find_task
from translations_taskgraph.runs.reading.sweeps import group_status, runs_in, tasks_in
from translations_taskgraph.runs.state import BROKEN, OnProgress, Run
from translations_taskgraph.runs.stopping import SpendingLimit, stop
from translations_taskgraph.runs.training import resume, see_through


@contextmanager
def open_run(on: str, group_id: str | None) -> Iterator[tuple[Reader, str]]:
    """A reader of the place, and the run's id. `latest` and None mean the last run started."""
    if not may_have_runs(on):
        raise no_runs_yet(Home.locate())
    with open_place(on) as place:
        reader = Reader(place)
        yield reader, find_run(reader, group_id or None)


def cancel(on: str, group_id: str | None) -> Run:
    """A later run with the same keys resumes the running tasks from their checkpoints."""
    with open_run(on, group_id) as (reader, run_id):
        stop(reader, run_id)
        return group_status(reader, run_id)


def rerun(
    on: str,
    group_id: str | None,
    label: str | None,
    on_progress: OnProgress | None,
    retry: bool = True,
    max_spend: float | None = None,
) -> Run:
    """Try a group's failed or cancelled tasks again, or just `label`, and finish the group."""
    with open_run(on, group_id) as (reader, run_id):
        if limit := SpendingLimit.of(max_spend, on):
            limit.check_before_resuming(reader, run_id)
        if retry:
            runs = [run_id] if label else runs_in(reader, run_id)
            run_id = resume(
                reader, run_id, set().union(*(to_rerun(reader, r, label) for r in runs))
            )
        else:
            tasks_in(reader, run_id)  # This refuses an id that is not a run's.
        return see_through(reader.place, run_id, on_progress, limit)


def to_rerun(reader: Reader, run_id: str, label: str | None) -> set[str]:
    """The ids of the tasks that `rerun` would try again. Raises ConfigError if it cannot."""
    broken = {t.id: t.status for t in all_tasks(reader, run_id) if t.status.state in BROKEN}
    if run_id in broken:
        return {run_id}
    if any(each.deadline and each.deadline.timestamp() <= time.time() for each in broken.values()):
        raise ConfigError.of(
            "this run is past its deadline, so its tasks cannot run again; `translations "
            "train` starts a new one that reuses its work. Leave out --fresh, and repeat "
            "--force only if the forced stage itself had not finished"
        )
    if not label:
        return set(broken)
    task = find_task(reader, run_id, label)
    if blocker := _broken_input(reader, run_id, task):
        raise ConfigError.of(
            f"{task.planned.label} needs {blocker.planned.label}, which has not finished and will "
            "not by itself; rerun that first, or leave out the label to resume the whole run"
        )
    if task.is_done:
        raise ConfigError.of(
            f"{task.planned.label} is completed; to compute a finished stage again, "
            f"use `translations train CONFIG --force {task.planned.stage}`"
        )
    if task.status.state not in BROKEN:
        raise ConfigError.of(
            f"{task.planned.label} is {task.status.state}, so there is nothing to try again; "
            "leave out the label to carry the run on"
        )
    return {task.id}


def _broken_input(reader: Reader, run_id: str, task: Task) -> Task | None:
    """The first failed or cancelled task that `task` waits for, however indirectly."""
    unfinished = {each.id: each for each in all_tasks(reader, run_id) if not each.is_done}
    definitions = reader.place.services.definitions(unfinished)
    needed: set[str] = set()
    waiting = [task.id]
    while waiting:
        new = set(definitions.get(waiting.pop(), {}).get("dependencies", ())) - needed
        needed |= new
        waiting += new
    inputs = (each for each in unfinished.values() if each.id in needed)
    return next((each for each in inputs if each.status.state in BROKEN), None)


def read_log(
    reader: Reader, run_id: str, label: str, attempt: int | None, follow: bool
) -> Iterator[bytes]:
    """The log of one attempt, counted from 1; the last by default."""
    task, offset = find_task(reader, run_id, label), 0
    made = len(task.status.attempts)
    if not 1 <= (made if attempt is None else attempt) <= made:
        message = f"{task.planned.label} is {task.status.state} and has had {made} attempts"
        raise ConfigError.of(message)
    number = task.status.attempts[(attempt or made) - 1].run_id
    while True:
        state = reader.status(task.id).runs[number].state
        with suppress(Missing):
            for new in reader.place.read_log(task.id, number, offset, follow):
                offset += len(new)
                yield new.replace(b"\r\n", b"\n")  # Taskcluster's workers give tasks a terminal.
        if not follow or state != "running":
            return
        time.sleep(0.5)


def log_tail(reader: Reader, run_id: str, label: str, lines: int) -> list[str]:
    log = b"".join(read_log(reader, run_id, label, None, follow=False))
    return log.decode(errors="replace").strip().splitlines()[-lines:]


def copy_outputs(reader: Reader, run_id: str, label: str, folder: Path) -> list[Path]:
    """Copy a task's outputs, verified. A file that is there with other content is left alone."""
    task = find_task(reader, run_id, label)
    if not task.is_done:
        raise ConfigError.of(f"{task.planned.label} is {task.status.state}, so it has no outputs")
    try:
        return fetch_outputs(reader.place.services, task.id, folder, overwrite=False)
    except Missing as error:
        message = f"{task.planned.label}: {error}; `translations train` makes it again"
        raise ConfigError.of(message) from None
