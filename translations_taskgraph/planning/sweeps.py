"""Several experiments as one piece of work, in which each task that they share runs once.

A sweep's action starts one run for each experiment, in order. Each run waits for the tasks that an
earlier one has with the same keys, instead of creating its own.
"""

import hashlib
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
import slugid

from translations_taskgraph.config import limits
from translations_taskgraph.config.composing.matrix import is_composed
from translations_taskgraph.config.problems import Problem
from translations_taskgraph.planning.estimates.totals import Estimate
from translations_taskgraph.planning.plan import PLAN_ARTIFACT, OnGpuType, Plan, PlannedTask
from translations_taskgraph.runner.services import Json, Missing, Services

SWEEP = "sweep"
"""Under `extra` in the action task of a sweep's run: the id of the sweep."""


def run_id_in(sweep_id: str, position: int) -> str:
    """The ids follow from the sweep's, so its runs can be found before it has listed them."""
    digest = hashlib.sha256(f"{sweep_id}/{position}".encode()).digest()
    nice = bytes([digest[0] & 0x7F]) + digest[1:16]  # No id may start with a hyphen.
    return str(slugid.encode(uuid.UUID(bytes=nice, version=4)))


def sweep_of(group_id: str, action: Json) -> str | None:
    """The sweep that an action task starts or belongs to, if any."""
    extra = action.get("extra", {})
    given = extra.get("action", {}).get("context", {}).get("input")
    return group_id if is_composed(given) else extra.get(SWEEP)


def related_groups(services: Services, group_id: str) -> list[str]:
    """The sweep of a group and then the sweep's runs, in order; or else just that group."""
    if not (sweep_id := sweep_of(group_id, services.definitions([group_id]).get(group_id, {}))):
        return [group_id]
    ids = [run_id_in(sweep_id, position) for position in range(limits.EXPERIMENTS)]
    return [sweep_id, *filter(services.statuses(ids).__contains__, ids)]


class Sharing:
    """The tasks that a sweep's earlier runs will run, by key."""

    def __init__(self) -> None:
        self._offers: dict[str, tuple[str, str | None, set[str]]] = {}

    @classmethod
    def among(cls, services: Services, run_ids: list[str]) -> "Sharing":
        """What these runs have created, less any task that has failed or was cancelled."""
        sharing = cls()
        for run_id in run_ids:
            with suppress(Missing):  # Its action failed.
                plan = msgspec.convert(services.read_json(run_id, PLAN_ARTIFACT), Plan)
                ids = services.read_json(run_id, "label-to-taskid.json")
                states = {i: each["state"] for i, each in services.statuses(ids.values()).items()}
                broken = ("failed", "exception")
                sharing.add(plan, {n: i for n, i in ids.items() if states.get(i) not in broken})
        return sharing

    def add(self, plan: Plan, ids: Mapping[str, str] | None = None) -> None:
        """Offer a plan's tasks to later ones. They have `ids`, by label, once they exist."""
        unfinished = {t.label: t.key for t in plan.tasks if t.action == "run" or t.shared_with}
        for task in plan.tasks:
            if task.action == "run" and (ids is None or task.label in ids):
                waits_for = {unfinished[each] for each in task.dependencies if each in unfinished}
                offer = plan.experiment, ids[task.label] if ids else None, waits_for
                self._offers.setdefault(task.key, offer)

    def apply(self, tasks: list[PlannedTask]) -> list[PlannedTask]:
        """A task is not shared if it waits for another experiment's gate, which could hold it."""
        running = {task.label: task for task in tasks if task.action == "run"}
        shared = {task.key for task in running.values()} & self._offers.keys()
        # On a deployment, some of the offered tasks have finished by now, and so hold nothing up.
        done = {task.key for task in tasks if task.action == "reuse"} & self._offers.keys()
        while held := {key for key in shared if not self._offers[key][2] - done <= shared}:
            shared -= held
        return [self._shared(t) if t.label in running and t.key in shared else t for t in tasks]

    def _shared(self, task: PlannedTask) -> PlannedTask:
        owner, task_id, _ = self._offers[task.key]
        free: dict[str, Any] = {"hours": 0.0, "gpu_hours": 0.0, "cost_usd": 0.0, "basis": None}
        free |= {"lines": 0, "rate_from": None, "tokens": 0, "tokens_usd": 0.0}
        reason = f"shared with {owner}"
        return replace(
            task, action="reuse", reason=reason, task_id=task_id, shared_with=owner, **free
        )


@dataclass(frozen=True)
class Saving:
    """What would run more than once if each experiment were started alone, at the same time."""

    tasks: int
    hours: float
    gpu_hours: float
    cost_usd: float


@dataclass(frozen=True)
class SweepPlan:
    """The plans of several experiments. A shared task counts in the first that has it."""

    experiments: list[Plan]
    gpu_types: list[OnGpuType] = field(default_factory=list)

    @property
    def tasks(self) -> list[PlannedTask]:
        return [task for plan in self.experiments for task in plan.tasks]

    @property
    def estimate(self) -> Estimate:
        return total_of([plan.estimate for plan in self.experiments])

    @property
    def saved(self) -> Saving:
        owners = {task.key: task for task in reversed(self.tasks) if task.action == "run"}
        spared = [owners[task.key] for task in self.tasks if task.shared_with]
        figures = ("hours", "gpu_hours", "cost_usd")
        return Saving(len(spared), *(round(sum(getattr(t, f) for t in spared), 6) for f in figures))

    @property
    def warnings(self) -> list[Problem]:
        return list(dict.fromkeys(each for plan in self.experiments for each in plan.warnings))

    @property
    def unpriced_pools(self) -> list[str]:
        return sorted({pool for plan in self.experiments for pool in plan.unpriced_pools})

    def as_json(self) -> dict[str, Any]:
        experiments = [{"name": plan.experiment} | plan.as_json() for plan in self.experiments]
        whole = {"estimate": self.estimate, "saved": self.saved, "warnings": self.warnings}
        whole["gpu_types"] = self.gpu_types
        return {"experiments": experiments, **msgspec.to_builtins(whole)}


def plans_in(plan: Plan | SweepPlan) -> list[Plan]:
    return plan.experiments if isinstance(plan, SweepPlan) else [plan]


def total_of(estimates: list[Estimate]) -> Estimate:
    """Runs go side by side, so their critical paths do not add up."""
    total = {}
    for name in asdict(estimates[0]):
        combine = max if name.startswith(("critical_path", "hours")) else sum
        total[name] = round(combine([getattr(each, name) or 0.0 for each in estimates]), 6)
    return Estimate(**total)
