"""Check and plan a config on the caller's side, as the `train` action will."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from translations_taskgraph.config.loading import Config, with_overrides
from translations_taskgraph.config.places import LOCAL
from translations_taskgraph.config.pools import GPU_TYPES
from translations_taskgraph.config.problems import Findings, Problem, in_order
from translations_taskgraph.config.sweeps import ConfigLike, Written, load_experiments
from translations_taskgraph.parameters import for_config
from translations_taskgraph.planning.checks import check_graph
from translations_taskgraph.planning.graph import build_graph
from translations_taskgraph.planning.plan import OnGpuType, Plan, PlannedTask, findings_of
from translations_taskgraph.planning.sweeps import SweepPlan
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runs.decision import ROOT
from translations_taskgraph.runs.places import (
    may_have_runs,
    open_place,
    request_for,
    site_parameters,
)
from translations_taskgraph.runs.request import RunRequest
from translations_taskgraph.runs.sweeps import plan_of, sweep_request

Configs = ConfigLike | Sequence[ConfigLike]
Assignments = Mapping[str, Any] | Iterable[str]
"""Values by dotted key, or texts as `--set` takes them."""
_GPU_TYPES = "taskcluster.gpu-types"


def prepare(
    config: Configs,
    on: str,
    target_stage: str | None,
    start_stage: str | None,
    previous_groups: Iterable[str],
    force: Iterable[str],
    fresh: bool,
    revision: str | None = None,
    upgrade: bool = False,
    assignments: Assignments = (),
    trial: bool = False,
) -> RunRequest:
    choices = {
        "target-stage": target_stage,
        "start-stage": start_stage,
        "previous_group_ids": [] if fresh or trial else _run_ids(on, _listed(previous_groups)),
        "force": _listed(force),
        "fresh": fresh,
        "upgrade": upgrade,
        "trial": trial,
    }
    overrides = {key: value for key, value in choices.items() if value}
    if start_stage == "":
        overrides["start-stage"] = ""
    if isinstance(config, Config) and not assignments:
        return request_for(with_overrides(config, overrides), on, revision)
    loaded = load_experiments(_written(config), overrides, _texts(assignments))
    if loaded.is_sweep:
        return sweep_request(loaded.configs, on, revision)
    return request_for(loaded.configs[0], on, revision)


def _run_ids(on: str, names: list[str]) -> list[str]:
    from translations_taskgraph.runs.finding import run_ids  # Slow to import.

    return run_ids(on, names)


def _written(configs: Configs) -> list[Written]:
    if isinstance(configs, str) or not isinstance(configs, Sequence):
        return [Written.of(configs)]
    return list(map(Written.of, configs))


def _texts(assignments: Assignments) -> list[str]:
    if isinstance(assignments, Mapping):
        return [f"{key}={json.dumps(value, default=str)}" for key, value in assignments.items()]
    return _listed(assignments)


def _listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values or ())


def check(configs: Configs, online: bool = False, assignments: Assignments = ()) -> list[Problem]:
    """The warnings about config files. Raises ConfigError if any has errors.

    `online` also asks each source whether it has what the config names.
    """
    loaded = load_experiments(_written(configs), None, _texts(assignments))
    return check_loaded(loaded.configs, online)


def check_loaded(configs: Iterable[Config], online: bool = False) -> list[Problem]:
    together = Findings()
    for config in configs:
        findings = _check(config, online)
        together.errors += findings.errors
        together.warnings += findings.warnings
    together.raise_errors()
    return in_order(together.warnings)


def _check(config: Config, online: bool) -> Findings:
    unread = {name: {"path": str(file), "sha256": ""} for name, file in config.origin.files.items()}
    graph = build_graph(for_config(site_parameters(LOCAL.name), config, unread), str(ROOT))
    findings = findings_of(config)
    check_graph(config, graph, findings)
    if online:
        from translations_taskgraph.planning.online import check_online  # Slow to import.

        check_online(config, Home.locate().site().mirrors, findings)
    return findings


def plan(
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
    gpu_types: bool = False,
) -> Plan | SweepPlan:
    """Say what `train` with the same arguments would run and reuse, why, and at what cost.

    `config` is a loaded config or the path of one, or a list of those. Several experiments
    give a `SweepPlan`. `gpu_types` fills the plan's field of that name, by planning once more for
    each type of GPU. Raises ConfigError for bad input.
    """
    choices = target_stage, start_stage, _listed(previous_groups), _listed(force), fresh
    written = _texts(set)

    def planned(*more: str) -> Plan | SweepPlan:
        request = prepare(config, on, *choices, revision, upgrade, [*written, *more], trial)
        site = Home.locate().site()
        if all(each.config.fresh for each in request.members or [request]) or not may_have_runs(on):
            return plan_of(request, None, site)
        with open_place(on) as place:
            return plan_of(request, place.services, site)

    def on_type(name: str) -> OnGpuType:
        other = planned(f"{_GPU_TYPES}=null", f"{_GPU_TYPES}.default={name}")
        bases = [task.basis for task in _gpu_tasks(other)]
        is_measured = all(basis == "measured" for basis in bases)
        return OnGpuType(name, other.estimate, other.unpriced_pools, is_measured)

    result = planned()
    if gpu_types and _gpu_tasks(result):
        return replace(result, gpu_types=list(map(on_type, GPU_TYPES)))
    return result


def _gpu_tasks(result: Plan | SweepPlan) -> list[PlannedTask]:
    return [task for task in result.tasks if task.gpus and task.action == "run"]
