"""Say why a task runs or is reused, by comparing the ingredients of keys."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from translations_taskgraph.planning.history import Earlier, History
from translations_taskgraph.planning.requested import Requested
from translations_taskgraph.planning.reuse import Choice, Resolution
from translations_taskgraph.protocol.spec import Spec
from translations_taskgraph.transforms.values import as_shown
from translations_taskgraph.transforms.variants import MONO_KEY_NAMES

_SHOWN = 3
_NEW = "no earlier result"


def own_changes(old: Spec, new: Spec) -> list[str]:
    """How two tasks differ, apart from what their inputs hold."""
    before, after = old.recipe, new.recipe
    compared: list[tuple[Mapping[str, Any], Mapping[str, Any]]] = [
        ({"the stage's version": before.version}, {"the stage's version": after.version}),
        (before.tools, after.tools),
        (as_shown(before.settings), as_shown(after.settings)),
        ({"chunks": old.chunking}, {"chunks": new.chunking}),
    ]
    # A table by dataset gains or loses a row with the dataset, although nobody edited it.
    sets = [{each.dataset for each in spec.sources()} for spec in (old, new)]
    come_or_gone = tuple(f".{name}" for name in sets[0] ^ sets[1])
    changes = [
        f"{name} {change}"
        for pair in compared
        for name, change in differences(*pair)
        if not name.endswith(come_or_gone)
    ]
    changes += [
        f"the content of {name} changed"
        for name in after.files
        if before.files.get(name, after.files[name]) != after.files[name]
    ]
    had, has = (
        {each.label for each in spec.sources() if each.keyed and not each.chunk}
        for spec in (old, new)
    )
    return [
        *changes,
        *(f"now reads {label}" for label in sorted(has - had)),
        *(f"no longer reads {label}" for label in sorted(had - has)),
    ]


def with_side(text: str, spec: Spec, src: str) -> str:
    """Cache keys leave the side out of a monolingual setting's name, but users edit it by that."""
    if "*" not in text:
        return text
    side = "src" if spec.recipe.languages == [src] else "trg"
    for name in MONO_KEY_NAMES.values():
        text = text.replace(name.format("*"), name.format(side))
    return text


def changed_inputs(old: Spec, new: Spec) -> list[str]:
    consumed = {source.label: source.result for source in old.sources()}
    results = set(consumed.values())
    return [
        source.label
        for source in new.sources()
        if source.keyed
        and source.result not in results
        and (source.label in consumed or source.chunk)
    ]


def differences(
    old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """The dotted name of each value that differs, and the change in words."""
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from differences(before, after, f"{prefix}{name}.")
        elif before != after:
            yield f"{prefix}{name}", f"{_text(before)} → {_text(after)}"


def _text(value: Any) -> str:
    if value is None:
        return "(not set)"
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _some(items: list[str], shown: int = _SHOWN) -> str:
    more = f" and {len(items) - shown} more" if len(items) > shown else ""
    return "; ".join(items[:shown]) + more


def why_it_runs(choice: Choice, last: Earlier | None, is_own: bool, resolution: Resolution) -> str:
    """`last` is the task to compare with, and `is_own` whether this experiment has used it."""
    reason = _why_it_runs(choice, last, is_own, resolution)
    if extends := choice.spec.extends:
        if extends.rest == 0:
            return f"{reason}; another limit ended task {extends.task}, whose model it takes"
        return f"{reason}; it carries on from update {extends.updates:,} of task {extends.task}"
    if choice.starts_anew and not reason.startswith(("follows", _NEW)):
        return f"{reason}; it starts from zero, since {choice.starts_anew}"
    return reason


def _why_it_runs(choice: Choice, last: Earlier | None, is_own: bool, resolution: Resolution) -> str:
    spec = choice.spec
    running = [source.label for source in spec.sources() if resolution.runs(source.label)]
    if spec.kept and not spec.extends:
        return "it resumes its checkpoint from before the upgrade"
    if spec.fresh:
        return "a trial" if spec.recipe.trial_lines else "a fresh run"
    if spec.label in resolution.forced:
        forced = [label for label in running if label in resolution.forced]
        return f"follows {_some(forced, 1)}" if forced else "forced"
    if spec.always:
        return "it always runs, and adds only what is missing"
    if choice.passed_over:
        return choice.passed_over
    is_another = last is not None and not is_own
    # Another experiment's task explains this one only if they start from the same.
    if last is None or (is_another and (running or changed_inputs(last.spec, spec))):
        return _NEW
    if changes := own_changes(last.spec, spec):
        return _some(changes) + f" (against experiment {last.spec.experiment})" * is_another
    if inputs := changed_inputs(last.spec, spec) or running:
        return f"follows {_some(inputs, 1)}"
    if last.state != "completed":
        return f"it did not finish in group {last.group_id}"
    return "its stage was forced in an earlier run" if spec.keys.salt else _NEW


def why_it_is_reused(choice: Choice, requested: Requested) -> str:
    assert choice.taken
    if choice.kept:
        return f"kept through the upgrade, from group {choice.taken.group_id}"
    if choice.offer is None:
        return f"same key, from group {choice.taken.group_id}"
    losers = [
        offer
        for offer in requested.offers[choice.spec.label]
        if offer.task.task_id != choice.taken.task_id
    ]
    reason = f"from {choice.offer.origin}"
    if choice.offer.origin == "existing_tasks":
        reason += f" (task {choice.taken.task_id})"
    if losers:
        reason += f", which wins over task {losers[-1].task.task_id} of {losers[-1].origin}"
    return reason


def changed_datasets(resolution: Resolution, history: History) -> str | None:
    """A warning, if another experiment has fetched a shared dataset again and got other text."""
    changed, later = [], history.tasks(resolution.repeated.values())
    for label, task_id in resolution.repeated.items():
        own, other = resolution.choices[label].taken, later.get(task_id)
        is_newer = own and other and not own.spec.sources() and other.expires > own.expires
        if own and other and is_newer and not history.same_outputs(own.task_id, task_id):
            changed.append(other.spec)
    if not changed:
        return None
    names = _some(list(dict.fromkeys(spec.dataset or spec.label for spec in changed)))
    return (
        f"{names} turned out different when experiment {changed[0].experiment} fetched it again. "
        f"This experiment keeps its copy and its models; --force {changed[0].stage} fetches anew"
    )


def overridden(choice: Choice) -> str | None:
    """A warning, if a task is taken by label although it is not what the config describes."""
    if not (choice.taken and choice.offer) or choice.taken.spec.keys.key == choice.spec.keys.key:
        return None
    if choice.offer.key:  # A stand-in never has the key of the task that it stands for.
        return None
    old, new = choice.taken.spec, choice.spec
    changes = own_changes(old, new) + [f"{label} differs" for label in changed_inputs(old, new)]
    unseen = "a later forced run" if old.keys.salt != new.keys.salt else "what an upgrade changed"
    return (
        f"{new.label} is taken from {choice.offer.origin} although its key differs, so these do "
        f"not apply: {_some(changes, 20) or unseen}. "
        f"To apply them, start at {new.stage} or before"
    )
