"""Connect each task to the producers of its inputs' roles, and derive its keys from theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from itertools import chain
from typing import Any

from translations_taskgraph.parameters import config_of
from translations_taskgraph.protocol.keys import derive_keys
from translations_taskgraph.protocol.spec import PART, PARTS, Source
from translations_taskgraph.transforms.declaration import as_list
from translations_taskgraph.transforms.draft import Draft, Drafts, sequence

Attributes = Mapping[str, Any]
_AXES = {"side", "member", "chunk", "outside"}


class Producers:
    """The tasks so far, by role and dataset."""

    def __init__(self) -> None:
        self.attributes: dict[str, Attributes] = {}
        self.replaced: set[str] = set()
        self._by_role: dict[str, dict[str | None, list[str]]] = defaultdict(dict)

    def add(self, label: str, attributes: Attributes) -> None:
        self.attributes[label] = attributes
        self.replaced.update(attributes["replaces"])
        for role in attributes["provides"]:
            self._by_role[role].setdefault(attributes.get("dataset"), []).append(label)

    def of(self, role: str, axes: Attributes) -> list[str]:
        by_dataset = self._by_role[role]
        datasets = (axes["dataset"], None) if "dataset" in axes else by_dataset
        labels = [label for dataset in datasets for label in by_dataset.get(dataset, [])]
        for axis in _AXES & axes.keys():
            labels = [x for x in labels if self.attributes[x].get(axis, axes[axis]) == axes[axis]]
        return labels

    def with_ancestors(self, labels: Iterable[str]) -> set[str]:
        ancestors, waiting = set(), list(labels)
        while waiting:
            if (label := waiting.pop()) not in ancestors:
                ancestors.add(label)
                waiting += self.attributes[label]["edges"]
        return ancestors

    def reports_on_ancestors(self, labels: Iterable[str]) -> list[str]:
        # What another task only gathered is not what anything is made from.
        ancestors = self.with_ancestors(
            label for label in labels if not self.attributes[label]["gathers"]
        )
        return sorted(
            label
            for label, attributes in self.attributes.items()
            if attributes["reports_on"] and ancestors.issuperset(attributes["reports_on"])
        )

    def source(self, label: str, keyed: bool = True) -> Source:
        attributes = self.attributes[label]
        return Source(
            label=label,
            task={"task-reference": f"<{label}>"},
            result=attributes["result"],
            dataset=attributes.get("dataset"),
            member=attributes.get("member"),
            chunk=attributes.get("chunk"),
            keyed=keyed,
        )


def wire(config: Any, tasks: Drafts) -> Iterator[Draft]:
    producers, forced = Producers(), config_of(config.params).force
    salts, reused = config.params["salts"], config.params["reused_results"]
    for label, dependency in config.kind_dependencies_tasks.items():
        producers.add(label, dependency.attributes)
    for task in tasks:
        declared, variant = task.declared, task.variant
        if not task.replaces and producers.replaced.intersection(task.provides):
            continue
        if (inputs := _find_inputs(task, producers)) is None:
            continue
        for name in declared.spare:
            inputs[name] = [
                x for x in inputs[name] if x not in config.params.get("lost_spares", ())
            ]
        task.sources = {
            name: [producers.source(label, name not in declared.unkeyed) for label in labels]
            for name, labels in inputs.items()
        }
        keys = derive_keys(task.recipe, task.chunking, task.sources, salts)
        task.keys = keys
        task.attributes = variant.axes | {
            "stage": declared.stage,
            "variant": "-".join(filter(None, (variant.slug, variant.language, variant.suffix))),
            "key": keys.key,
            # What is built on a reused task is keyed by what that task really is.
            "result": reused.get(task.label, keys.result),
            "provides": task.provides,
            "replaces": task.replaces,
            "edges": sorted({label for labels in inputs.values() for label in labels}),
            "forced": declared.stage in forced
            or any(producers.attributes[label]["forced"] for label in chain(*inputs.values())),
            "after": producers.of(declared.after, {}) if declared.after else [],
            "pairs_with": [
                label for name in as_list(declared.pairs_with) for label in inputs[name]
            ],
            "spare": [label for name in declared.spare for label in inputs[name]],
            "reports_on": inputs[declared.reports_on] if declared.reports_on else [],
            "gathers": bool(declared.gathers),
        }
        behind = (producers.attributes[label]["gates"] for label in task.attributes["edges"])
        task.attributes["gates"] = sorted({*task.attributes["after"], *chain(*behind)})
        task.attributes["reverse_labels"] = _reverse_labels(task, producers)
        parts = [_part(task, n, salts) for n in range(1, task.parts + 1) if task.parts > 1]
        for each in (*parts, task):
            producers.add(each.label, each.attributes)
        if parts:
            task.sources[PARTS] = [producers.source(part.label, keyed=False) for part in parts]
            task.attributes["edges"] = sorted(task.attributes["edges"] + [p.label for p in parts])
        yield from (*parts, task)


def _reverse_labels(task: Draft, producers: Producers) -> dict[str, str]:
    """The other direction's labels for a task and its inputs; none unless it can share them all."""
    labels = {task.label: task.reverse_label}
    for label in task.attributes["edges"]:
        labels[label] = producers.attributes[label]["reverse_labels"].get(label, "")
    return labels if all(labels.values()) else {}


def _part(whole: Draft, number: int, salts: Mapping[str, str]) -> Draft:
    """A task that does a part of the work of `whole`, which keeps its label and its keys."""
    part, suffix = copy(whole), f"{number}/{whole.parts}"
    part.label, part.parts, part.sources = f"{whole.label}-{suffix}", 1, dict(whole.sources)
    part.arguments = whole.arguments | {PART: [number, whole.parts]}
    part.chunking = {"chunk": number, "count": whole.parts}
    part.keys = derive_keys(part.recipe, part.chunking, part.sources, salts)
    part.attributes = whole.attributes | {
        "variant": f"{whole.attributes['variant']}-{suffix}".lstrip("-"),
        "chunk": number,
        "is_part": True,
        "key": part.keys.key,
        "result": part.keys.result,
        "provides": [],
        "reverse_labels": {},
    }
    return part


def _find_inputs(task: Draft, producers: Producers) -> dict[str, list[str]] | None:
    inputs = {}
    for name, roles in task.inputs.items():
        found = (producers.of(role, task.variant.axes) for role in roles.rstrip("?").split("|"))
        inputs[name] = next(filter(None, found), [])
        if not inputs[name] and not roles.endswith("?"):
            return None
    if task.declared.ancestors:
        ancestors = producers.with_ancestors(chain(*inputs.values()))
        for name, roles in task.declared.ancestors.items():
            found = (producers.of(role, task.variant.axes) for role in roles.split("|"))
            inputs[name] = sorted(next(filter(None, map(ancestors.intersection, found)), ()))
    if task.declared.gathers:
        inputs["reports"] = [
            label
            for label in producers.reports_on_ancestors(chain(*inputs.values()))
            if task.declared.takes_report(producers.attributes[label]["stage"])
        ]
    return inputs


transforms = sequence(wire)
