"""Let a training whose budget was raised carry on from the finished, shorter one."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from translations_taskgraph.planning.graph import Graph
from translations_taskgraph.planning.history import Earlier, History
from translations_taskgraph.planning.reuse import Resolution
from translations_taskgraph.protocol.keys import derive_keys, keyed
from translations_taskgraph.protocol.spec import Extension, Recipe, Spec
from translations_taskgraph.runner.services import Json, Missing
from translations_taskgraph.stages.modelling import budgets
from translations_taskgraph.stages.modelling.feed.curriculum import ORIGINAL, UNTIL, parse_amount


class NoPrefix(Exception):
    """Why a training is not the start of a longer one."""


def differs_only_in_budget(old: Spec, new: Spec) -> bool:
    """Their inputs are not compared."""
    return old.recipe != new.recipe and _without_budget(old.recipe) == _without_budget(new.recipe)


def _without_budget(recipe: Recipe) -> Recipe:
    return _with_options(recipe, dict.fromkeys(budgets.OPTIONS))


def _with_options(recipe: Recipe, edits: Mapping[str, Any]) -> Recipe:
    settings = {
        name: _edited(value, edits) if name.startswith("marian-args.") else value
        for name, value in recipe.settings.items()
    }
    return replace(recipe, settings=settings)


def _edited(options: Mapping[str, Any], edits: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in {**options, **edits}.items() if value is not None}


def with_raised_budget(kept: Spec, before: Spec, after: Spec) -> Spec:
    """An earlier release's training, with the edit that turned `before` into `after`."""
    old, new = before.arguments["options"], after.arguments["options"]
    edits = {name: new.get(name) for name in budgets.OPTIONS if old.get(name) != new.get(name)}
    recipe = _with_options(kept.recipe, edits)
    return replace(
        kept,
        recipe=recipe,
        arguments=kept.arguments | {"options": _edited(kept.arguments["options"], edits)},
        keys=derive_keys(recipe, kept.chunking, kept.inputs, {}),
    )


def extend(
    resolution: Resolution, earlier: Mapping[str, list[Earlier]], graph: Graph, history: History
) -> None:
    """Give each training that runs the longest of `earlier` to carry on from, or else a reason.

    `earlier` has the tasks of each training's label, newest first.
    """
    for label, tasks in earlier.items():
        choice, found = resolution.choices[label], []
        for task in () if label in resolution.forced else tasks:
            if task.state == "completed" and differs_only_in_budget(task.spec, choice.spec):
                try:
                    _check_inputs(task, choice.spec, resolution, history)
                    found.append(extension(task, choice.spec, graph, history))
                except NoPrefix as error:
                    choice.starts_anew = choice.starts_anew or str(error)
            if task.state == "completed" and (task.spec.forced or task.spec.fresh):
                break  # It was trained again on purpose, and replaces those before it.
        if found:
            choice.spec = replace(choice.spec, extends=max(found, key=lambda each: each.updates))


def _check_inputs(task: Earlier, spec: Spec, resolution: Resolution, history: History) -> None:
    for name in sorted(keyed(task.spec.inputs).keys() | keyed(spec.inputs).keys()):
        had, has = task.spec.inputs.get(name, []), spec.inputs.get(name, [])
        if len(had) != len(has):
            raise NoPrefix("it reads other inputs")
        for old, new in zip(had, has, strict=True):
            taken = None if spec.kept else resolution.choices[new.label].taken
            now = new.task if spec.kept else taken and taken.task_id
            if not (now and history.same_outputs(now, old.task)):
                raise NoPrefix(f"it follows {new.label}")


def extension(task: Earlier, spec: Spec, graph: Graph, history: History) -> Extension:
    """How `spec` carries on from `task`, which differs only in its budget. Raises NoPrefix."""
    options = task.spec.arguments["options"], spec.arguments["options"]
    old, new = map(budgets.limits_of, options)
    if lowered := [limit for limit in old if new[limit] < old[limit]]:
        raise NoPrefix(f"`{budgets.option_for(lowered[0], options[1])}` may end it sooner")
    if problem := history.unusable(task, graph.deadline_seconds):
        raise NoPrefix(problem)
    if lacking := history.lacking([task.task_id], graph.index.root, whole=True):
        raise NoPrefix(f"its earlier task {task.task_id} lacks {lacking[task.task_id]}")
    assert history.services
    report = history.services.manifest(task.task_id).report
    ending = report.get("ending")
    if not ending or len(ending["phases"]) < ending["position"]["phase"] + 1:
        ending = _inferred_ending(task.spec, report, old, history)
    *first, last = ending["phases"]
    raised = {limit for limit in old if new[limit] > old[limit]}
    for limit in raised.intersection(first):
        option = budgets.option_for(limit, options[0])
        raise NoPrefix(f"`{option}` also ended the curriculum's first phase, which is now longer")
    rest = _rest(report["updates"], last, old, new, options[1]) if last in raised else 0
    return Extension(
        task=task.task_id,
        updates=report["updates"],
        rest=rest,
        ending=ending | {"validation": report.get("validation", {})},
    )


def _rest(
    done: int, last: str, old: Mapping[str, float], new: Mapping[str, float], options: Json
) -> int | None:
    """The updates still to do, as far as the limits tell."""
    if last == budgets.PATIENCE:
        period, unit = parse_amount(options.get("valid-freq", 10_000), "valid-freq")
        more = (new[last] - old[last]) * period if unit == "u" else math.inf
    else:
        more = new["u"] - old["u"] if last == "u" else done * (new[last] / old[last] - 1)
    more = min(more, max(1, new["u"] - min(done, old["u"])))
    return math.ceil(more) if math.isfinite(more) else None


def _inferred_ending(
    spec: Spec, report: Json, limits: Mapping[str, float], history: History
) -> Json:
    """The first release did not record how a training ended, but its counts tell most of it."""
    if spec.inputs.get("start") or not {"updates", "lines"} <= report.keys():
        raise NoPrefix("the earlier training did not record how it ended")
    fed, phases = report["lines"], []
    for phase in spec.arguments.get("curriculum", [])[:-1]:
        for name, passes in phase["until"].items():
            if fed.get(name, 0) + 1 < passes * _lines(spec, name, history):
                raise NoPrefix("the earlier training cut the curriculum's first phase short")
        phases.append(UNTIL)
    last = "t" if math.isfinite(limits["t"]) else budgets.PATIENCE
    if report["updates"] >= limits["u"]:
        last = "u"
    elif fed[ORIGINAL] + 1 >= limits["e"] * _lines(spec, ORIGINAL, history):
        last = "e"
    position = {"round": len(phases) + 1, "fed": fed, "endings": phases}
    return {"phases": [*phases, last], "position": position, "progress": {}}


def _lines(spec: Spec, corpus: str, history: History) -> int:
    assert history.services
    try:
        files = [
            info
            for source in spec.inputs.get(corpus, spec.inputs.get("corpus", []))
            for info in history.services.manifest(source.task).files.values()
        ]
    except Missing:
        raise NoPrefix("the earlier training's corpus is gone") from None
    return max((info.lines or 0 for info in files), default=0)
