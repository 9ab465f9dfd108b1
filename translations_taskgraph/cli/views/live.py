"""Show a run's progress on standard error: in place on a terminal, else as plain lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from translations_taskgraph.cli.output import duration, note
from translations_taskgraph.cli.views.run_view import progress_text, state_text, tally, waiting_text
from translations_taskgraph.runs.reading.reader import ACTION_LABEL
from translations_taskgraph.runs.state import BROKEN, Run, TaskReport

_PLAIN_SECONDS = 20
_SHOWN_TASKS = 12


@contextmanager
def live_progress() -> Iterator[Callable[[Run], None]]:
    if not sys.stderr.isatty():
        yield _PlainLines().show
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, started, finished = Console(stderr=True), time.monotonic(), set()

    def show(run: Run) -> None:
        for stage, line in _finished_stages(run).items():
            if stage not in finished:
                finished.add(stage)
                console.print(Text(line, style="green" if line.startswith("done") else "red"))
        panel = Text(_panel(run, time.monotonic() - started), no_wrap=True, overflow="ellipsis")
        live.update(panel, refresh=True)

    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield show


def _own(run: Run) -> list[TaskReport]:
    return [task for task in run.tasks if task.action == "run" and task.label != ACTION_LABEL]


def _finished_stages(run: Run) -> dict[str, str]:
    stages: dict[str, list[TaskReport]] = {}
    for task in _own(run):
        stages.setdefault(task.stage, []).append(task)
    lines = {}
    for stage, tasks in stages.items():
        if all(task.state in ("completed", *BROKEN) for task in tasks):
            outcome = "failed" if any(task.failure for task in tasks) else "done"
            outcome = "cancelled" if any(task.is_cancelled for task in tasks) else outcome
            scores = "".join(f", chrF {m.chrf:.1f}" for m in run.metrics if m.stage == stage)
            lines[stage] = (
                f"{outcome:6} {stage} ({duration(sum(t.seconds for t in tasks))}{scores})"
            )
    return lines


def _panel(run: Run, seconds: float) -> str:
    own = _own(run)
    if not own:
        return "Creating the tasks"
    filled = 24 * sum(task.state == "completed" for task in own) // len(own)
    running = [task for task in own if task.state == "running"][:_SHOWN_TASKS]
    lines = [waiting_text(run)] if run.waiting_for else []
    for task in running:
        lines.append(f"  {task.label}  {duration(task.seconds)}")
        lines += [f"    {text}"] if (text := progress_text(task)) else []
    return "\n".join([f"[{'#' * filled:.<24}] {tally(run)}, {duration(seconds)}", *lines])


class _PlainLines:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._group: str | None = None
        self._waiting_for: list[str] = []
        self._said: dict[str, tuple[object, str, float]] = {}

    def show(self, run: Run) -> None:
        if run.task_group_id != self._group:
            self._group = run.task_group_id
            self._print(f"run {run.task_group_id}")
        if run.waiting_for and run.waiting_for != self._waiting_for:
            self._waiting_for = run.waiting_for
            self._print(waiting_text(run))
        for task in _own(run):
            if task.runs or task.state in BROKEN:
                self._show_task(task, run)

    def _show_task(self, task: TaskReport, run: Run) -> None:
        news = (task.state, task.runs, *map(task.progress.get, ("validation", "warning")))
        detail = progress_text(task) if task.state == "running" else duration(task.seconds)
        said_news, said_detail, when = self._said.get(task.label, (None, "", 0.0))
        is_due = detail != said_detail and time.monotonic() - when > _PLAIN_SECONDS
        if news != said_news or is_due:
            self._said[task.label] = (news, detail, time.monotonic())
            ending = f" ({tally(run)})" if task.state == "completed" else ""
            self._print(f"{state_text(task, run):9} {task.label}  {detail}{ending}".rstrip())

    def _print(self, text: str) -> None:
        elapsed = int(time.monotonic() - self._started)
        with suppress(OSError):  # A closed terminal is no reason to stop training.
            note(f"[{elapsed // 3600}:{elapsed // 60 % 60:02}:{elapsed % 60:02}] {text}")
