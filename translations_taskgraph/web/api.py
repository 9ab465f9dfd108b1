"""The dashboard's requests, by name. HTTP and its guards are in server.py."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from translations_taskgraph.config import limits
from translations_taskgraph.config.model import TASK_ID_PATTERN
from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.problems import ConfigError, show
from translations_taskgraph.config.sweeps import Experiments
from translations_taskgraph.planning.sweeps import plans_in, related_groups, sweep_of
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runner.services import Json, Missing
from translations_taskgraph.runs.places import Place
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.runs.reading.records import Submission
from translations_taskgraph.runs.state import LIVE
from translations_taskgraph.runs.stopping import stop
from translations_taskgraph.web import drafts
from translations_taskgraph.web.controls import Controls
from translations_taskgraph.web.documents import Documents
from translations_taskgraph.web.downloads import Downloads
from translations_taskgraph.web.plans import RemoteSets, given_models, plan_document
from translations_taskgraph.web.side_by_side import SideBySide
from translations_taskgraph.web.tasks import run_state, task_details
from translations_taskgraph.web.translation import translate

_LOG_BYTES = 200_000
_SWITCHES = ("trial", "fresh", "upgrade")
"""The top-level keys of a config for which the Train page has a box to tick."""
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Arguments:
    """A request's query or JSON body."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given

    def text(self, name: str) -> str:
        value = self._given.get(name)
        if not isinstance(value, str | None):
            raise ConfigError.of(f"{name} must be text")
        return (value or "").encode(errors="replace").decode()  # JSON can hold half a character.

    def flag(self, name: str) -> bool:
        if not isinstance(value := self._given.get(name), bool | None):
            raise ConfigError.of(f"{name} must be true or false")
        return bool(value)

    def id(self, name: str) -> str:
        if not re.fullmatch(TASK_ID_PATTERN, value := self.text(name)):
            raise ConfigError.of(f"{show(value)} is not the id of a {name}; check the link")
        return value

    def run_ids(self) -> list[str]:
        """Those in `runs`, with commas between them."""
        ids = list(dict.fromkeys(self.text("runs").split(",")))
        if len(ids) > limits.EXPERIMENTS:
            raise ConfigError.of(f"choose at most {limits.EXPERIMENTS} runs, not {len(ids):,}")
        return [Arguments({"run": each}).id("run") for each in ids]

    def number(self, name: str) -> float:
        with suppress(TypeError, ValueError):
            if 0 <= (value := float(self._given.get(name, ""))) < 1e18:
                return value
        raise ConfigError.of(f"{name} must be a number")

    def limit(self) -> float | None:
        return None if self._given.get("max_spend") is None else self.number("max_spend")


Handler = Callable[[Arguments], Any]


class DashboardApi:
    def __init__(self, place: Place, on: str, home: Home) -> None:
        self.place = place
        self._on = on
        self._home = home
        self._reader = Reader(place)
        self.downloads = Downloads(self._reader)
        self._documents = Documents(self._reader, home.site())
        self._controls = Controls(self._reader, on, home)
        self._side_by_side = SideBySide(self._documents)
        self._remote = RemoteSets()
        self.routes: dict[tuple[str, str], Handler] = {
            **{("GET", name): self._about_run(name) for name in self._documents.of_run},
            ("GET", "run"): self._run,
            ("GET", "sweep"): self._sweep,
            ("GET", "table"): lambda given: self._side_by_side.table(given.run_ids()),
            ("GET", "comparisons"): self._comparisons,
            ("GET", "place"): self._place,
            ("GET", "experiments"): self._experiments,
            ("GET", "task"): self._task,
            ("GET", "log"): self._log,
            ("GET", "draft"): self._draft,
            ("POST", "check"): self._check,
            ("POST", "plan"): self._plan,
            ("POST", "launch"): self._launch,
            ("POST", "cancel"): self._cancel,
            ("POST", "rerun"): self._rerun,
            ("POST", "translate"): self._translate,
        }

    def _group(self, given: Arguments) -> str:
        return self._reader.submission(given.id("run")).id

    def _earlier(self, given: Arguments) -> Submission | None:
        """The run whose config the editor started from, if there is one."""
        return self._reader.submission(given.id("run")) if given.text("run") else None

    def _about_run(self, name: str) -> Handler:
        return lambda given: self._documents.of_run[name](self._group(given))

    def _is_sweep(self, group_id: str) -> bool:
        if self._reader.submissions([group_id]):
            return False
        action = self.place.services.definitions([group_id]).get(group_id, {})
        return sweep_of(group_id, action) == group_id

    def _run_or_sweep(self, given: Arguments) -> str:
        return group_id if self._is_sweep(group_id := given.id("run")) else self._group(given)

    def _run(self, given: Arguments) -> Json:
        """The page for an id turns into a sweep's page when it is told that the id is one."""
        if self._is_sweep(given.id("run")):
            return {"is_sweep": True}
        document: Json = self._about_run("run")(given)
        return document | {"limit": self._controls.limit_of(document["id"])}

    def _sweep(self, given: Arguments) -> Json:
        if not self._is_sweep(sweep_id := given.id("sweep")):
            raise Missing(f"there is no sweep {show(sweep_id)} on this queue")
        run_ids = related_groups(self.place.services, sweep_id)[1:]
        limit = {"limit": self._controls.limit_of(sweep_id)}
        return self._side_by_side.sweep(sweep_id, run_ids) | limit

    def _comparisons(self, given: Arguments) -> list[Json]:
        return self._side_by_side.comparisons(given.run_ids(), given.text("model"))

    def _place(self, given: Arguments) -> Json:
        return {"on": self._on, "is_this_machine": place_named(self._on).is_this_machine}

    def _experiments(self, given: Arguments) -> Json:
        return self._place(given) | {"experiments": self._documents.experiments()}

    def _task(self, given: Arguments) -> Json:
        return task_details(self._reader, given.id("task"), self.downloads.damaged)

    def _log(self, given: Arguments) -> Json:
        """The end of what a log has gained since byte `start`."""
        task_id, run_id = given.id("task"), int(given.number("attempt"))
        runs = self._reader.status(task_id).runs
        if run_id >= len(runs):
            raise Missing(f"task {task_id} has no such attempt")
        start = end = int(given.number("start"))
        tail, is_open = b"", runs[run_id].state == "running"
        with suppress(Missing):
            for block in self.place.read_log(task_id, run_id, start, follow=False):
                tail, end = (tail + block)[-_LOG_BYTES:], end + len(block)
        is_cut = end - start > len(tail)
        if is_open and (unfinished := len(tail) - tail.rfind(b"\n") - 1) < _LOG_BYTES:
            tail, end = tail[: len(tail) - unfinished], end - unfinished
        text = _COLOURS.sub(
            "", tail[tail.find(b"\n") + 1 if is_cut else 0 :].decode("utf-8", "replace")
        )
        return {"text": text, "end": end, "cut": is_cut, "open": is_open}

    def _draft(self, given: Arguments) -> Json:
        run = self._earlier(given)
        text = drafts.again(run, given.text("stage")) if run else drafts.example()
        return self._place(given) | {
            "text": text,
            "own_folder": drafts.folder_of(run) != Path.cwd(),
            "trial": run is not None and run.is_trial,
            "is_live": run is not None and run_state(self._reader.tasks(run.id)) in LIVE,
            "of": run and run.experiment._asdict() | {"number": self._documents.number_of(run)},
        }

    def _configs(self, given: Arguments) -> Experiments:
        choices = {name: given.flag(name) for name in _SWITCHES}
        forced = {"force": list(filter(None, [given.text("force")]))}
        return drafts.read(
            given.text("text"), drafts.folder_of(self._earlier(given)), choices | forced
        )

    def _check(self, given: Arguments) -> Json:
        warnings = (each for one in self._configs(given).configs for each in one.origin.warnings)
        return {"errors": [], "warnings": list(dict.fromkeys(warnings))}

    def _configs_to_run(self, given: Arguments) -> Experiments:
        """A cluster's run must not start again on the login node that serves the dashboard."""
        before = run.run_on if (run := self._earlier(given)) else self._on
        if place_named(self._on).is_this_machine and not place_named(before).is_this_machine:
            raise ConfigError.of(
                f"this run was on {before}; start it again from `translations serve --on {before}`"
            )
        return self._configs(given)

    def _edited(self, given: Arguments) -> str | None:
        return run.id if (run := self._earlier(given)) else None

    def _plan(self, given: Arguments) -> Json:
        """With `online`, the datasets' sources are asked first, as `check --online` does."""
        asked, mirrors = self._configs_to_run(given), self._home.site().mirrors
        doubts = self._remote.check(asked.configs, mirrors) if given.flag("online") else []
        _, plan = self._controls.plan(asked, self._edited(given))
        document = plan_document(plan, self._reader)
        return document | {
            "warnings": doubts + document["warnings"],
            "given": given_models(asked.configs),
            "unconfirmed": self._remote.unconfirmed(asked.configs, plans_in(plan)),
        }

    def _launch(self, given: Arguments) -> Json:
        asked = self._configs_to_run(given)
        group_id, warnings = self._controls.launch(
            asked, given.number("usd"), self._edited(given), given.limit()
        )
        self._documents.forget()
        return {"run": group_id, "is_sweep": asked.is_sweep, "warnings": warnings}

    def _cancel(self, given: Arguments) -> Json:
        stop(self._reader, self._run_or_sweep(given))
        self._documents.forget()
        return {}

    def _rerun(self, given: Arguments) -> Json:
        self._controls.rerun(self._run_or_sweep(given), given.text("label"), given.limit())
        self._documents.forget()
        return {}

    def _translate(self, given: Arguments) -> Json:
        tasks = self._reader.tasks(self._group(given))
        done = [task.id for task in tasks if task.stage.makes == "export" and task.is_done]
        if not done:
            raise ConfigError.of("this run has not exported a model")
        if not (folder := self.place.outputs(done[0])):
            raise ConfigError.of("this run's model was freed or is damaged; train it again")
        return {"translation": translate(folder, given.text("text"))}
