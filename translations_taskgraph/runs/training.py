"""Start a run and see it through."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from translations_taskgraph.config.loading import with_overrides
from translations_taskgraph.config.places import LOCAL, place_named
from translations_taskgraph.config.problems import ConfigError, Outage
from translations_taskgraph.config.stages import stages_making
from translations_taskgraph.launchers.rehearsal import Rehearsal
from translations_taskgraph.planning.plan import Plan
from translations_taskgraph.planning.sweeps import SweepPlan
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runs.places import Place, open_place, request_for
from translations_taskgraph.runs.planning import Assignments, Configs, prepare
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.runs.reading.sweeps import group_status, tasks_in
from translations_taskgraph.runs.request import RunRequest
from translations_taskgraph.runs.state import BROKEN, OnProgress, Run, Sweep
from translations_taskgraph.runs.stopping import SpendingLimit, require_prices
from translations_taskgraph.runs.sweeps import plan_of, sweep_request


def train(
    config: Configs,
    *,
    on: str = LOCAL.name,
    revision: str | None = None,
    target_stage: str | None = None,
    start_stage: str | None = None,
    previous_groups: Iterable[str] = (),
    force: Iterable[str] = (),
    fresh: bool = False,
    upgrade: bool = False,
    trial: bool = False,
    set: Assignments = (),
    max_cost: float | None = None,
    max_spend: float | None = None,
    rehearse_preemption: int | None = None,
    preempt_every: float = Rehearsal.mean_seconds,
    on_plan: Callable[[Any], None] | None = None,
    on_progress: OnProgress | None = None,
) -> Run:
    """Run what `config` asks for, and wait. A failed task shows in the result's `state`.

    The same call carries on a run that was cut short. Raises ConfigError for bad input, before
    anything runs. `on_progress` is called at most once a second, possibly from another thread.
    `rehearse_preemption` is a seed for killing tasks, about every `preempt_every` seconds.
    `max_cost` refuses a dearer plan, and `max_spend` cancels the run once it has spent more.
    Several experiments give a `Sweep`, and `on_plan` then gets a `SweepPlan` in place of a `Plan`.
    `trial` runs every stage on a few lines and updates; the result's `trial` has the findings.
    """
    choices = target_stage, start_stage, previous_groups, force, fresh
    request = prepare(config, on, *choices, revision, upgrade, set, trial)
    site = Home.locate().site()
    rehearsal = (
        None if rehearse_preemption is None else Rehearsal(rehearse_preemption, preempt_every)
    )
    limit = SpendingLimit.of(max_spend, on)
    damaged: frozenset[str] = frozenset()
    with open_place(on, rehearsal) as place:
        while True:
            plan = plan_of(request, place.services, site)
            if max_cost is not None or limit:
                option = "--max-spend" if limit else "--max-cost"
                require_prices(option, plan.unpriced_pools, plan.tasks)
            if max_cost is not None and plan.estimate.cost_usd > max_cost:
                raise ConfigError.of(
                    f"the estimated cost of ${plan.estimate.cost_usd:,.4g} is above --max-cost "
                    f"${max_cost:,g}; `translations plan` shows where it goes"
                )
            plan = _checked(plan, request, place)
            if on_plan:
                on_plan(plan)
            group_id, carried_on = place.start(request)
            if carried_on:
                tasks = tasks_in(reader := Reader(place), group_id)
                resume(reader, group_id, {each.id for each in tasks if each.status.state in BROKEN})
            run = see_through(place, group_id, on_progress, limit)
            if run.is_cancelled or not (found := _met_damage(run)):
                return run
            if found <= damaged:
                if run.state == "completed":
                    raise Outage.of(f"the export of run {group_id} was lost again; see its log")
                return run
            # The damaged file is withdrawn by now, so a new plan computes it again.
            damaged |= found
            if limit:
                limit.spent_before = limit.spent(Reader(place), group_id)
            # Only a task may withdraw a file from a deployment, and none need read the export.
            is_kept = run.state == "completed" and place_named(on).is_hosted
            forced = list(stages_making("export")) if is_kept else []
            again = [
                with_overrides(each.config, {"force": forced, "fresh": False})
                for each in request.members or [request]
            ]
            request = (
                sweep_request(again, on, revision)
                if request.members
                else request_for(again[0], on, revision)
            )


def _checked(plan: Plan | SweepPlan, request: RunRequest, place: Place) -> Plan | SweepPlan:
    """The plan with the place's own warnings. Raises ConfigError for what would fail there."""

    def checked(one: Plan, asked: RunRequest) -> Plan:
        return replace(one, warnings=one.warnings + place.check(one, asked))

    if isinstance(plan, SweepPlan):
        return SweepPlan(list(map(checked, plan.experiments, request.members)))
    return checked(plan, request)


def resume(reader: Reader, group_id: str, task_ids: Iterable[str]) -> str:
    """Resume each task in its own group, which in a sweep may be another run's.

    Returns the id to follow, which is new where the group's own action had to be started anew.
    """
    by_group: dict[str, list[str]] = {group_id: []}
    for task_id, status in reader.place.services.statuses(task_ids).items():
        by_group.setdefault(status["taskGroupId"], []).append(task_id)
    followed = {each: reader.place.resume(each, own) for each, own in by_group.items()}
    return followed[group_id]


def _met_damage(run: Run) -> set[str]:
    """The labels of the tasks that found an input damaged, and of an export that is."""
    if isinstance(run, Sweep):
        return {
            f"{each.experiment}: {name}" for each in run.experiments for name in _met_damage(each)
        }
    return {
        task.label
        for task in run.tasks
        if (task.failure or {}).get("kind") == "damaged-input"
        or (task.stage in stages_making("export") and task.state == "completed" and not run.export)
    }


def see_through(
    place: Place, group_id: str, on_progress: OnProgress | None, limit: SpendingLimit | None = None
) -> Run:
    reader = Reader(place)
    with limit.enforced(place, group_id) if limit else nullcontext():
        run = place.wait(group_id, lambda: group_status(reader, group_id), on_progress)
    if limit and limit.notice and run.state != "completed":
        return replace(run, warnings=[*run.warnings, limit.notice])
    return _compared(run, reader) if isinstance(run, Sweep) else run


def _compared(sweep: Sweep, reader: Reader) -> Sweep:
    """Compare the scored exports of each pair with its first. Failing to is only a warning."""
    by_pair = defaultdict(list)
    for run in sweep.experiments:
        if run.export and run.metrics:
            by_pair[reader.submission(run.task_group_id).experiment[1:]].append(run.task_group_id)
    comparisons, warnings = [], list(sweep.warnings)
    for base, *others in (ids for ids in by_pair.values() if ids[1:]):
        try:
            from translations_taskgraph.runs.judging.scoring import compare  # Slow to import.

            comparisons.append(compare(base, *others, reader=reader))
        except (ConfigError, ImportError) as error:
            warnings.append(f"the runs were not compared: {error}")
    return replace(sweep, comparisons=comparisons, warnings=warnings)
