"""The kinds' loaders. A pipeline kind declares, and these transforms derive the rest."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from taskgraph.loader.transform import loader as load_tasks

from translations_taskgraph.config.places import place_named
from translations_taskgraph.target_tasks import CHECKS, CHECKS_AND_PIPELINE

DRAFTING = [
    "translations_taskgraph.transforms.fan_out",
    "translations_taskgraph.transforms.settings",
    "translations_taskgraph.transforms.wiring",
]
OUTLINING = ["translations_taskgraph.transforms.payload:outline"]
DEFINING = [
    "translations_taskgraph.transforms.payload",
    "taskgraph.transforms.task",
    "translations_taskgraph.transforms.retries",
]
ON_TASKCLUSTER = [
    "translations_taskgraph.transforms.hosting",
    "translations_taskgraph.transforms.treeherder",
]


def loader(
    kind: str, path: str, config: dict[str, Any], parameters: Any, loaded_tasks: Any
) -> Iterator[Any]:
    is_hosted = place_named(parameters["run_on"]).is_hosted
    defining = DEFINING + (ON_TASKCLUSTER if is_hosted else [])
    config["transforms"] = DRAFTING + (OUTLINING if parameters.get("outline") else defining)
    if "declarations" not in config:
        raise ValueError("the kinds are ordered while they are verified; leave out --no-verify")
    return iter(list(config["declarations"]))


def image_loader(
    kind: str, path: str, config: dict[str, Any], parameters: Any, loaded_tasks: Any
) -> Iterator[dict[str, Any]]:
    """An installed package has no Dockerfiles. It plans for Taskcluster, but creates no tasks."""
    wanted = (
        place_named(parameters["run_on"]).is_hosted and (Path(path).parents[1] / "docker").is_dir()
    )
    return _load(wanted, kind, path, config, parameters, loaded_tasks)


def check_loader(
    kind: str, path: str, config: dict[str, Any], parameters: Any, loaded_tasks: Any
) -> Iterator[dict[str, Any]]:
    wanted = parameters["target_tasks_method"] in (CHECKS, CHECKS_AND_PIPELINE)
    return _load(wanted, kind, path, config, parameters, loaded_tasks)


def _load(
    wanted: bool, kind: str, path: str, config: dict[str, Any], parameters: Any, loaded_tasks: Any
) -> Iterator[dict[str, Any]]:
    if not wanted:
        config["transforms"] = []
        return iter(())
    tasks: Iterator[dict[str, Any]] = load_tasks(
        kind, path, config, parameters, loaded_tasks, False
    )
    return tasks
