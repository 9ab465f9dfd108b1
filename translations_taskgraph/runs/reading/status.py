"""A run as `status` prints it and `train` returns it."""

import re
from dataclasses import replace

from translations_taskgraph.config.model import TASK_ID_PATTERN
from translations_taskgraph.config.problems import ConfigError, show, suggest
from translations_taskgraph.planning.sweeps import related_groups
from translations_taskgraph.protocol.manifest import Manifest
from translations_taskgraph.runner.services import Json, in_parallel
from translations_taskgraph.runs.reading.reader import ACTION_LABEL, Reader
from translations_taskgraph.runs.reading.records import Task
from translations_taskgraph.runs.reading.scores import behaviour, changes, scores
from translations_taskgraph.runs.reading.trials import tried_stages
from translations_taskgraph.runs.state import BROKEN, LIVE, Run, TaskReport, overall_state


def run_status(reader: Reader, run_id: str) -> Run:
    tasks = all_tasks(reader, run_id)
    # A run may reuse thousands of tasks, of which only scores and a publication are shown.
    wanted = [
        t for t in tasks if not t.is_reused or t.stage.evaluates or t.stage.makes == "published"
    ]
    manifests = reader.manifests(task for task in wanted if task.id != run_id)
    watched = list(filter(_has_news, tasks))
    news = dict(in_parallel(lambda task: (task.id, reader.latest_progress(task)), watched))
    reports = [(t.planned.label, manifests[t.id].report) for t in tasks if t.id in manifests]
    # The checked export has the same model, and a card that names its weak points.
    exports = [t.id for t in tasks if t.stage.makes in ("export", "checked-export") and t.is_done]
    export = reader.place.outputs(exports[-1]) if exports else None
    plan = reader.plan(run_id)
    submitted = reader.submissions([run_id])
    awaited = (task for task in tasks if task.is_awaited)
    state = overall_state({task.status.state for task in awaited})
    stopped = state in LIVE and not reader.place.is_driven(run_id)
    run = Run(
        task_group_id=run_id,
        state=state,
        stopped=stopped,
        waiting_for=reader.place.core_holders(run_id) if state in LIVE and not stopped else [],
        experiment=plan.experiment if plan else "".join(s.experiment.name for s in submitted),
        tasks=[_report(reader, t, manifests.get(t.id), news.get(t.id, {})) for t in tasks],
        metrics=scores(reader, tasks),
        changes=changes(reader, tasks),
        export=str(export) if export else None,
        behaviour=behaviour(reader, tasks) or None,
        published=next((each["published"] for _, each in reports if "published" in each), None),
        warnings=[f"{name}: {text}" for name, each in reports for text in each.get("warnings", [])],
    )
    if any(each.is_trial for each in submitted):
        tried = tried_stages(tasks, run.tasks)
        return replace(run, metrics=[], changes=[], behaviour=None, trial=tried)
    return run


def all_tasks(reader: Reader, run_id: str) -> list[Task]:
    """The run's tasks, after any that they wait for. Raises ConfigError if it is not a run."""
    action = reader.action(run_id) if re.fullmatch(TASK_ID_PATTERN, run_id) else None
    if not (action and action.status.task_group_id):
        raise ConfigError.of(f"there is no run {run_id}")
    if not action.is_done:
        return [action]
    if not reader.plan(run_id):
        if runs := reader.submissions(related_groups(reader.place.services, run_id)[1:]):
            choices = ", ".join(f"{run.id} ({run.experiment.name})" for run in runs)
            raise ConfigError.of(f"{run_id} is a sweep; name one of its runs: {choices}")
        raise ConfigError.of(f"{run_id} is not the task group of a training run")
    return [*reader.prerequisites(run_id), *reader.tasks(run_id)]


def find_task(reader: Reader, run_id: str, label: str) -> Task:
    """A task by its label, or by its stage if that has only one."""
    tasks = all_tasks(reader, run_id)
    if label == ACTION_LABEL:
        return reader.action(run_id)
    matches = [task for task in tasks if label == task.planned.label]
    matches = matches or [task for task in tasks if label == task.planned.stage]
    if len(matches) == 1:
        return matches[0]
    advice = suggest(label, [task.planned.label for task in matches or tasks])
    raise ConfigError.of(f"run {run_id} has no task labelled {show(label)}{advice}")


def _has_news(task: Task) -> bool:
    """A finished task's progress is of interest only if it says where a later attempt resumed."""
    return not task.is_reused and (task.status.state == "running" or len(task.status.attempts) > 1)


def _report(reader: Reader, task: Task, manifest: Manifest | None, progress: Json) -> TaskReport:
    status, failure = task.status, None
    usage = dict(manifest.usage) if manifest and not task.is_reused else {}
    if (position := usage.pop("resumed_from", None)) and manifest and not manifest.taken_from:
        progress["resumed_from"] = position  # Even a first attempt may have resumed.
    if status.state in BROKEN:
        expired = {"kind": "expired", "message": ""}
        failure = reader.ending(task.id, status.runs[-1]) if status.runs else expired
    return TaskReport(
        label=task.planned.label,
        stage=task.planned.stage,
        task_id=task.id,
        action=task.planned.action,
        state=status.state,
        runs=len(status.attempts),
        seconds=round(task.seconds, 3),
        progress=progress,
        usage=usage,
        failure=failure,
    )
