"""The task graph as planning sees it: built by taskgraph from the kinds, with nothing reused."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from msgspec import Struct
from taskgraph.generator import TaskGraphGenerator
from taskgraph.parameters import Parameters
from taskgraph.util.time import value_of

from translations_taskgraph.parameters import config_of
from translations_taskgraph.protocol.spec import Spec, spec_of
from translations_taskgraph.target_tasks import targets
from translations_taskgraph.transforms.routes import IndexPaths


class Node(Struct, frozen=True):
    spec: Spec
    # The other fields are the task's attributes of these names.
    pool: str
    edges: list[str]
    after: list[str]
    pairs_with: list[str]
    gathers: bool
    reports_on: list[str]
    spare: list[str]

    @property
    def dependencies(self) -> list[str]:
        """Its inputs, and the tasks that merely come first."""
        return self.edges + self.after


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, Node]
    """The target and its ancestors by label, each after its inputs."""
    targets: list[str]
    all_stages: dict[str, str]
    """The stage of every task, wanted or not, by label."""
    index: IndexPaths
    deadline_seconds: float
    run_on: str
    parameters: Mapping[str, Any]
    root: str
    """The graph was built from these two."""

    def with_descendants(self, labels: Iterable[str]) -> set[str]:
        found = set(labels)
        for label, node in self.nodes.items():
            if not found.isdisjoint(node.edges):
                found.add(label)
        return found

    def of_stages(self, stages: Iterable[str | None]) -> list[str]:
        wanted = set(stages)
        return [label for label, node in self.nodes.items() if node.spec.stage in wanted]


def build_graph(parameters: Mapping[str, Any], root: str, outline: bool = False) -> Graph:
    """With `outline`, taskgraph neither writes nor checks the definitions, which is quicker."""
    generator = TaskGraphGenerator(root, Parameters(**{**parameters, "outline": outline}))
    with serial_taskgraph():
        tasks = generator.full_task_set.tasks
    tasks = {label: task for label, task in tasks.items() if "stage" in task.attributes}
    wanted = targets(tasks.values(), config_of(parameters).target_stage)
    edges: dict[str, list[str]] = {}
    waiting = list(wanted)
    while waiting:
        if (label := waiting.pop()) not in edges:
            edges[label] = tasks[label].attributes["edges"] + tasks[label].attributes["after"]
            waiting += edges[label]
    deadline = next(iter(tasks.values())).task["deadline"]["relative-datestamp"]
    return Graph(
        nodes={label: _node(tasks[label]) for label in TopologicalSorter(edges).static_order()},
        targets=wanted,
        all_stages={label: task.attributes["stage"] for label, task in tasks.items()},
        index=IndexPaths(generator.graph_config["trust-domain"], parameters["level"]),
        deadline_seconds=value_of(deadline).total_seconds(),
        run_on=parameters["run_on"],
        parameters=parameters,
        root=root,
    )


def _node(task: Any) -> Node:
    spec = task.attributes.get("spec") or spec_of(task.task)
    assert spec
    return Node(spec, *(task.attributes[name] for name in Node.__struct_fields__[1:]))


@contextmanager
def serial_taskgraph() -> Iterator[None]:
    """taskgraph forks for each kind, which is slower at our size, and unsafe beside threads."""
    was_set = "TASKGRAPH_SERIAL" in os.environ
    os.environ.setdefault("TASKGRAPH_SERIAL", "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("TASKGRAPH_SERIAL", None)
