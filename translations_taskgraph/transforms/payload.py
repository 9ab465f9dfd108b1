"""Write the task description that taskgraph's own `task` transform takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.pools import (
    CHECK_POOL,
    MACHINES,
    machine_for,
    pool_name,
    split_pool,
)
from translations_taskgraph.config.stages import FUNCTIONS, STAGES, holds
from translations_taskgraph.parameters import config_of
from translations_taskgraph.protocol.exit_status import RETRY
from translations_taskgraph.protocol.spec import EXTRA, Extension, Reverse, Spec
from translations_taskgraph.target_tasks import CHECKS_AND_PIPELINE
from translations_taskgraph.transforms.draft import (
    Description,
    Descriptions,
    Draft,
    Drafts,
    sequence,
)
from translations_taskgraph.transforms.routes import IndexPaths

COMMAND = ["python3", "-m", "translations_taskgraph.runner"]
_SYSTEM_GB = 60
"""What a worker's system and images take of its disk."""
MAX_RUN_SECONDS = 14 * 24 * 3600
# The embedded queue has no cap on deadlines, and its results stay until their owner frees them.
EMBEDDED_LIFETIME = {"deadline-after": "1 year", "expires-after": "100 years"}


def choose_pool(config: Any, tasks: Drafts) -> Iterator[Draft]:
    training = config_of(config.params)
    classes, types = training.taskcluster.worker_classes, training.taskcluster.gpu_types
    place = place_named(config.params["run_on"])
    is_check = config.params["target_tasks_method"] == CHECKS_AND_PIPELINE
    for task in tasks:
        gpu_type = place.pool_gpu(types.get(task.declared.stage, types.get("default", "")))
        machine = machine_for(task.declared.worker, training.experiment.preset, gpu_type)
        # A task that only joins the results of its parts needs no GPU.
        if task.parts > 1 or (
            task.declared.gpu_if and not holds(task.declared.gpu_if, task.arguments)
        ):
            machine = MACHINES[machine].on_cpu
        if task.arguments.get("server"):  # Another machine does the work.
            machine = "cpu"
        if machine == "cpu" and task.disk_gb > MACHINES[machine].disk_gb - _SYSTEM_GB:
            machine = "cpu-large"
        pool = pool_name(machine, classes.get(task.declared.stage, classes["default"]))
        if is_check:
            pool = CHECK_POOL
        task.attributes |= {"pool": pool, "gpus": MACHINES[split_pool(pool)[0]].gpus}
        yield task


def write_spec(config: Any, tasks: Drafts) -> Iterator[tuple[Draft, Spec]]:
    training = config_of(config.params)
    is_tracked = training.wandb_publication and not STAGES[training.target_stage].untracked_target
    reverse = [training.experiment.trg, training.experiment.src]
    index_root = _index_of(config).root
    kept_trainings = config.params.get("kept_trainings", {})
    extensions = config.params.get("extensions", {})
    for task in tasks:
        labels = task.attributes["reverse_labels"]
        spec = Spec(
            experiment=training.experiment.name,
            preset=training.experiment.preset,
            label=task.label,
            stage=task.declared.stage,
            dataset=task.attributes.get("dataset"),
            member=task.attributes.get("member"),
            recipe=task.recipe,
            chunking=task.chunking,
            keys=task.keys,
            arguments=task.arguments,
            inputs=task.sources,
            paths=task.paths,
            gpus=task.attributes["gpus"],
            resumable=task.declared.resumable,
            always=task.declared.always,
            fresh=training.fresh,
            forced=task.attributes["forced"],
            index_root=index_root,
            reverse=Reverse(pair=reverse, labels=labels) if labels else None,
            tracking=FUNCTIONS[task.declared.run].tracking if is_tracked else None,
        )
        if kept := kept_trainings.get(task.label):
            spec = spec.resuming(msgspec.convert(kept, Spec))
        if extension := extensions.get(task.label):
            spec = msgspec.structs.replace(spec, extends=msgspec.convert(extension, Extension))
        yield task, spec


def describe(config: Any, tasks: Iterable[tuple[Draft, Spec]]) -> Iterator[Description]:
    index, place = _index_of(config), config.params["run_on"]
    lifetime = _lifetime(config)
    for task, spec in tasks:
        yield {
            "label": spec.label,
            "description": STAGES[spec.stage].title,
            "attributes": task.attributes,
            "dependencies": {
                label: label for each in ("edges", "after") for label in task.attributes[each]
            },
            "routes": _routes(spec, task.attributes["pool"], index, place),
            "extra": {
                EXTRA: msgspec.to_builtins(spec),
                "index": {"data": {"salt": spec.keys.salt}},
            },
            "tags": {"stage": spec.stage, "experiment": spec.experiment},
            "worker-type": task.attributes["pool"],
            "worker": {
                "docker-image": "translations-taskgraph",
                "command": COMMAND,
                "max-run-time": MAX_RUN_SECONDS,
                "retry-exit-status": [RETRY],
                "taskcluster-proxy": True,
                "artifacts": [
                    {"name": "public", "path": "/builds/worker/artifacts", "type": "directory"}
                ],
            },
        } | lifetime


def _lifetime(config: Any) -> dict[str, str]:
    return {} if place_named(config.params["run_on"]).is_hosted else EMBEDDED_LIFETIME


def _index_of(config: Any) -> IndexPaths:
    return IndexPaths(config.graph_config["trust-domain"], config.params["level"])


def _routes(spec: Spec, pool: str, index: IndexPaths, place: str) -> list[str]:
    if spec.recipe.trial_lines:
        return [f"index.{path}" for path in index.of_trial(spec, place, pool)]
    paths = [
        index.of_key(spec.keys.key),
        index.of_stage(spec),
        index.of_label(spec.label),
        index.of_label(spec.label, spec.experiment),
    ]
    if spec.keys.salt:
        paths.append(index.of_salt(spec.keys.base))
    return [f"index.{path}" for path in paths]


def cut_reused_edges(config: Any, tasks: Descriptions) -> Iterator[Description]:
    """The optimizer replaces no task that has a live dependency. `edges` keeps the originals."""
    reused, kept = config.params["existing_tasks"], config.params.get("kept_trainings", {})
    for task in tasks:
        if task["label"] in reused:
            task["dependencies"] = {}
        elif task["label"] in kept:
            task["dependencies"] = {label: label for label in task["attributes"]["gates"]}
        elif any(label in reused for label in task["attributes"]["edges"]):
            # A reused task waits for nothing, so what follows it waits for its gates itself.
            task["dependencies"] |= {label: label for label in task["attributes"]["gates"]}
        yield task


def outline_of(config: Any, tasks: Iterable[tuple[Draft, Spec]]) -> Iterator[Description]:
    """Of a task's definition, a plan reads only the spec and the deadline."""
    deadline = _lifetime(config).get("deadline-after") or config.graph_config["task-deadline-after"]
    for task, spec in tasks:
        yield {
            "label": spec.label,
            "description": "",
            "attributes": task.attributes | {"spec": spec},
            "task": {"deadline": {"relative-datestamp": deadline}},
        }


transforms = sequence(choose_pool, write_spec, describe, cut_reused_edges)
outline = sequence(choose_pool, write_spec, outline_of)
