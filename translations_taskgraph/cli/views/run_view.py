"""A run, as people read it."""

from collections import Counter
from itertools import groupby
from typing import Any

from translations_taskgraph.cli.output import count, duration, table
from translations_taskgraph.cli.views.trial_view import trial_text
from translations_taskgraph.config.stages import stages_making
from translations_taskgraph.launchers.rehearsal import Kill
from translations_taskgraph.runs.judging.results import TITLES, deciding_metric, with_margin
from translations_taskgraph.runs.state import BROKEN, Change, Metric, Run, TaskReport

_STATES = ("completed", "running", "pending", "waiting", "stopped", "cancelled", *BROKEN)


def state_text(task: TaskReport, run: Run) -> str:
    if run.stopped and task.state == "running":
        return "stopped"
    return "cancelled" if task.is_cancelled else task.state.replace("unscheduled", "waiting")


def waiting_text(run: Run) -> str:
    """Which runs hold the cores that this one waits for, if any do."""
    holders = " and ".join(f"run {each}" for each in run.waiting_for)
    return f"Waiting for cores or GPUs that are held by {holders}." if holders else ""


def progress_text(task: TaskReport) -> str:
    progress, parts = task.progress, []
    total = progress.get("total")
    if "update" in progress:
        parts.append(f"update {progress['update']:,}" + (f" of {total:,}" if total else ""))
    elif total and "done" in progress:
        parts.append(f"{progress['done'] / total:.0%}")
    if progress.get("cost") is not None:
        parts.append(f"loss {progress['cost']:.2f}")
    parts += [
        f"validation {name} {value:.1f}" for name, value in progress.get("validation", {}).items()
    ]
    if task.runs > 1:
        parts.append(f"attempt {task.runs}")
    if "resumed_from" in progress:
        parts.append(f"resumed from {progress['resumed_from']}")
    if progress.get("warning"):
        parts.append(f"warning: {progress['warning']}")
    return ", ".join(parts)


def tally(run: Run) -> str:
    own = [task for task in run.tasks if task.action == "run"]
    done = sum(task.state == "completed" for task in own)
    if not own:
        return f"all {count(len(run.tasks), 'task')} reused"
    return f"{done} of {count(len(own), 'task')} done, {len(run.tasks) - len(own)} reused"


def stages_text(run: Run) -> str:
    rows = []
    for stage, group in groupby(run.tasks, lambda task: task.stage):
        tasks = list(group)
        own = [task for task in tasks if task.action == "run"]
        states = Counter(state_text(task, run) for task in own)
        parts = [f"{states[state]} {state}" for state in _STATES if states[state]]
        parts += [f"{len(tasks) - len(own)} reused"] * (len(own) < len(tasks))
        seconds = sum(task.seconds for task in own)
        rows.append([stage, duration(seconds) if seconds else "", ", ".join(parts)])
    lines = [table(("stage", "time", "tasks"), rows, numeric=range(1, 2))]
    if notable := [task for task in run.tasks if task.state == "running" or progress_text(task)]:
        said = (f"{t.label}: {state_text(t, run)}; {progress_text(t)}" for t in notable)
        lines += ["", *(line.rstrip("; ") for line in said)]
    lines += ["", waiting_text(run)] if run.waiting_for else []
    return "\n".join(lines)


def results_text(run: Run) -> str:
    if run.trial is not None:
        return trial_text(run)
    lines = []
    if run.metrics:
        lines += [_scores_text(run.metrics), ""]
        last = run.metrics[-1]
        if last.samples:
            lines.append(f"Samples from the {last.model} model:")
            for sample in last.samples[:3]:
                lines += [f"  {sample['source']}", f"  → {sample['translation']}"]
            lines.append("")
    if run.behaviour:
        lines += [_behaviour_text(run.behaviour), ""]
    if run.changes:
        lines += [_changes_text(run.changes), ""]
    if run.rehearsal is not None:
        lines += [_rehearsal_text(run.rehearsal), ""]
    causes = sorted({task.failure["kind"] for task in run.tasks if task.failure} - {"canceled"})
    state = run.state_in_words + (f" ({', '.join(causes)})" if causes else "")
    lines.append(f"Run {run.task_group_id}: {state}; {tally(run)}.")
    if any(t.stage in stages_making("verdict") and t.state == "completed" for t in run.tasks):
        lines.append("The model passed the release gate.")
    if run.export:
        lines.append(f"The model is in {run.export}")
    if run.published:
        lines.append(f"It is published as {run.published['arn']}")
    return "\n".join(lines)


def _changes_text(changes: list[Change]) -> str:
    metric = deciding_metric({each.metric for each in changes})

    def line(change: Change) -> str:
        verdict = "better than" if change.delta > 0 else "worse than"
        return (
            f"The model is {verdict if change.significant else 'not measurably different from'} "
            f"the student that it started from on {change.dataset}: {TITLES[metric]} "
            f"{change.before:.1f} to {change.after:.1f} (p = {change.p_value:.3f})."
        )

    return "\n".join(line(each) for each in changes if each.metric == metric)


def _behaviour_text(results: dict[str, Any]) -> str:
    weak, checks = results["weak_points"], count(len(results["checks"]), "check")
    return "\n".join(
        [
            f"The export takes {results['size_bytes'] / 1e6:.1f} MB, and translates "
            f"{results['words_per_second']:,} words a second in "
            f"{results['peak_memory_bytes'] / 1e6:.0f} MB of memory.",
            f"Weak points, from {checks} of behaviour:{'' if weak else ' none.'}",
            *(f"  {each}" for each in weak),
        ]
    )


def _scores_text(metrics: list[Metric]) -> str:
    def cell(metric: Metric, name: str) -> str:
        score = (metric.details | {"chrf": metric.chrf, "bleu": metric.bleu}).get(name)
        if score is None:
            return ""
        interval = metric.intervals.get(name)
        return with_margin(score, *interval) if interval else f"{score:.1f}"

    names = [name for name in TITLES if any(cell(metric, name) for metric in metrics)]
    rows = [[m.model, m.dataset, *(cell(m, name) for name in names)] for m in metrics]
    header = ("model", "test set", *(TITLES[name] for name in names))
    return table(header, rows, numeric=range(2, len(header)))


def _rehearsal_text(kills: list[Kill]) -> str:
    rows = [
        [
            kill.label,
            "yes" if kill.notice else "no",
            str(kill.attempt),
            duration(kill.worked_seconds),
            duration(kill.lost_seconds),
        ]
        for kill in kills
    ]
    lost = duration(sum(kill.lost_seconds for kill in kills))
    listing = table(("killed", "notice", "attempt", "after", "lost"), rows, numeric=range(2, 5))
    return (
        f"{listing}\nThe rehearsal killed {count(len(kills), 'attempt')} and lost {lost} of work."
    )
