"""What a command asks of the place where a run is, and how that place is opened."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.places import TASKCLUSTER, place_named
from translations_taskgraph.config.problems import ConfigError, Problem
from translations_taskgraph.parameters import for_config, from_site
from translations_taskgraph.planning.graph import build_graph
from translations_taskgraph.planning.plan import Plan
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runner.services import Services
from translations_taskgraph.runs.decision import ROOT, base_parameters
from translations_taskgraph.runs.request import RunRequest

if TYPE_CHECKING:  # A fresh plan needs neither.
    from translations_taskgraph.launchers.rehearsal import Rehearsal
    from translations_taskgraph.runs.state import OnProgress, Run


class Place(Protocol):
    """A queue with workers. It raises ConfigError for a refusal, and Outage when it is down."""

    services: Services

    def check(self, plan: Plan, request: RunRequest) -> list[Problem]:
        """Raise for what would fail here, and return warnings."""

    def start(self, request: RunRequest) -> tuple[str, bool]:
        """The group for `request`, and whether it is an unfinished one that is carried on."""

    def wait(self, group_id: str, look: Callable[[], Run], on_progress: OnProgress | None) -> Run:
        """Return when the group can go no further. Raises Interrupted after a signal."""

    def is_driven(self, group_id: str) -> bool:
        """Whether the group's tasks go on without a new command."""

    def driving(self, group_id: str) -> AbstractContextManager[object]:
        """Count the group as driven meanwhile, as while the command that will drive it starts."""

    def core_holders(self, group_id: str) -> list[str]:
        """The other runs that hold the cores or GPUs for which this one waits."""

    def cancel(self, group_id: str, sparing: Collection[str] = ()) -> None:
        """Cancel a group's unfinished tasks, except those with the ids in `sparing`."""

    def resume(self, group_id: str, task_ids: Collection[str]) -> str:
        """Have these broken tasks run again, each once its inputs are there, until a cancel.

        Returns the run's id, which is new where a broken action cannot be run again.
        """

    def owed_reruns(self, group_id: str) -> Mapping[str, int]:
        """The resumed tasks that the queue still lists as broken, with their number of attempts."""

    def groups(self) -> list[str]:
        """The runs that this home knows of, in any order."""

    def latest_group(self) -> str:
        """The last one that was started from this home."""

    def outputs(self, task_id: str) -> Path | None:
        """A local folder with a completed task's outputs, unless they are gone."""

    def read_log(self, task_id: str, run_id: int, start: int, follow: bool) -> Iterator[bytes]:
        """What a log holds from byte `start` on. With `follow`, it may wait for more."""


def open_place(on: str, rehearsal: Rehearsal | None = None) -> AbstractContextManager[Place]:
    """Each place is imported on use, which keeps `check` and `plan --fresh` quick."""
    if place_named(on).is_hosted:
        from translations_taskgraph.runs.remote.place import open_taskcluster

        if rehearsal:
            raise ConfigError.of(f"--rehearse-preemption cannot reach the workers of {on}")
        return open_taskcluster(Home.locate())
    from translations_taskgraph.runs.embedded import open_embedded

    return open_embedded(Home.locate(), rehearsal)


def may_have_runs(on: str) -> bool:
    """False where opening the place would only create an empty home."""
    if place_named(on).is_hosted:
        return True
    home = Home.locate()
    return home.database.exists() or home.has_tasks()


def request_for(config: Config, on: str, revision: str | None) -> RunRequest:
    if place_named(on).is_hosted:
        from translations_taskgraph.runs.remote.revision import request_at

        return request_at(config, revision)
    if revision is not None:
        raise ConfigError.of(
            f"--revision needs --on {TASKCLUSTER.name}; here the installed code runs"
        )
    parameters = for_config(site_parameters(on), config)
    return RunRequest(config, parameters, build_graph(parameters, str(ROOT), outline=True))


def site_parameters(on: str) -> dict[str, Any]:
    return base_parameters(on) | from_site(Home.locate().site())
