"""What a trial changes in a config. All else, from model sizes to pools, stays the real run's."""

from typing import Any

from msgspec.structs import fields, replace

from translations_taskgraph.config.model import AnyConfig, MarianArgs
from translations_taskgraph.config.outside_models import outside_models
from translations_taskgraph.config.schema import strict_schema

TRIAL = "trial"
"""The config's key, and the field that marks a trial's export in its metadata."""
FROM_A_TRIAL = "comes from a trial, whose models have learnt nothing"
MOST_CHUNKS = 2
"""Two tasks show that work is split and joined. More would only pay for more start-ups."""
_REPORTS = 10
_LENGTH_FACTOR = 1.25
"""A trial's teachers and backward model never end a sentence. This gives them real lengths."""
_DECODING = {"train-teacher": "decoding_teacher", "train-backwards": "decoding_backward"}


def cut_down(config: AnyConfig) -> AnyConfig:
    """The config that a trial's tasks are made from. They cut the data as they import it."""
    sections = strict_schema()["properties"]["marian-args"]["properties"]
    marian = {}
    for section in fields(MarianArgs):
        options = {**getattr(config.marian_args, section.name), "max-length-factor": _LENGTH_FACTOR}
        trains = sections[section.encode_name]["means"] == "train"
        marian[section.name] = _brief(options, config.trial_size.updates) if trains else options
    for key, name in _DECODING.items():
        if key in outside_models(config):  # It is trained already, and would only be cut off.
            marian[name] = getattr(config.marian_args, name)
    # A trial trains the backward model itself, but an outside teacher may leave it no data to.
    reverse = config.experiment.backward_from if "train-teacher" in outside_models(config) else None
    chunks = min(config.taskcluster.split_chunks, MOST_CHUNKS)
    return replace(
        config,
        fresh=True,
        experiment=replace(config.experiment, backward_from=reverse),
        wandb_publication=False,
        marian_args=MarianArgs(**marian),
        taskcluster=replace(config.taskcluster, split_chunks=chunks),
    )


def _brief(options: dict[str, Any], updates: int) -> dict[str, Any]:
    """A training of just so many updates, which reports often enough to be timed."""
    kept = {name: value for name, value in options.items() if not name.startswith("after")}
    return kept | {"after": f"{updates}u", "disp-freq": f"{max(1, updates // _REPORTS)}u"}
