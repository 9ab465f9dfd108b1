"""Where a model's files are among a task's outputs, and what a Marian model file holds."""

import filecmp
import zipfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from translations_taskgraph.stages.context import BadInput, Input
from translations_taskgraph.stages.marian.names import model_name, vocab_name

SETTINGS_ITEM = "special:model.yml"
START = "start.json"
"""This file says whether a training starts from an imported model's weights or continues it."""
_OUTPUT_BIASES = {"decoder_ff_logit_out_b", "decoder_ff_logit_l2_b"}
"""Those of a transformer and of a recurrent model."""


def model_file(model: Input) -> Path:
    """The weights of a trained or imported model."""
    names = [name for name in model.names if fnmatchcase(name, model_name("*"))]
    if len(names) != 1:
        raise BadInput(f"{model.label} must have one {model_name('*')}, and has {len(names)}")
    return model.path(names[0])


def vocab_files(holder: Input, languages: Sequence[str]) -> list[Path]:
    """The SentencePiece model of each language, from a vocabulary's or a model's task."""
    return [holder.path(vocab_name(language)) for language in languages]


def is_joint(vocabs: Sequence[Path]) -> bool:
    return filecmp.cmp(vocabs[0], vocabs[1], shallow=False)


def model_settings(model: Path) -> dict[str, Any]:
    """The architecture that Marian stores inside a model file, as Marian options."""
    try:
        with np.load(model) as items:
            text = items[SETTINGS_ITEM].tobytes()
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise BadInput(f"{model.name} is not a whole Marian model: {error}") from error
    settings: dict[str, Any] = yaml.safe_load(text.rstrip(b"\0").decode())
    return settings


def forbid_ending(model: Path) -> None:
    """Rewrite a model so that it writes as many pieces as it may, whatever it has learnt."""
    with np.load(model) as items:
        weights = dict(items)
    for name in weights.keys() & _OUTPUT_BIASES:
        weights[name][0, 0] = -100  # The first piece of a vocabulary ends a sentence.
    model.unlink()  # A checkpoint may link to the same bytes.
    np.savez(model, **weights)
