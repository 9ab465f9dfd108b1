"""A training's last consistent state, kept apart from the files that Marian is writing.

The state lives in `work`, where a resumed task finds it. Its files are only ever replaced,
because published checkpoints are links to them; Marian works on copies in a folder of its own.
"""

import json
import re
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from translations_taskgraph.stages.context import BadInput, Context, Input
from translations_taskgraph.stages.marian.names import CHECKPOINT, LOWER_IS_BETTER, model_name
from translations_taskgraph.stages.modelling.divergence import check_weights
from translations_taskgraph.stages.modelling.feed.curriculum import Position
from translations_taskgraph.stages.modelling.rounding import unrounded

MODEL, OPTIMIZER, OPTIONS, PROGRESS = CHECKPOINT
POSITION = "position.json"

Progress = dict[str, Any]
"""The content of Marian's `progress.yml`."""

ROUND_START = {"epochs": 1, "prev-epochs": 1, "batches-epoch": 0, "samples": 0}
_DISPLAY_COUNTERS = ("cost-sum", "cost-count", "disp-updates", "disp-samples", "disp-words")
_HARMLESS = re.compile("cpu-threads|data-threads|devices|disp-|log|quiet|save-freq|workspace")
_RUNNING_AVERAGE = re.compile("-(avg|var)")
_LARGEST_FLOAT = 3.4e38


class TrainingState:
    def __init__(self, context: Context, metrics: list[str]) -> None:
        self._context, self._work, self._metrics = context, context.work, metrics
        self._best = f"{MODEL}.best-{metrics[0]}.npz"
        self.unpublished = False
        saved = self._work / POSITION
        self.position = Position(**json.loads(saved.read_text())) if saved.exists() else Position()
        if saved.exists():
            context.log(f"Resuming from update {self.update}")
            context.report["resumed_from_update"] = self.update

    @property
    def progress(self) -> Progress:
        return read_progress(self._work / MODEL) if (self._work / MODEL).exists() else {}

    @property
    def update(self) -> int:
        return int(self.progress.get("batches", 0))

    def inherit(self, model: Input) -> None:
        """Begin from another training's last checkpoint, whose scores were on other text."""
        for name in CHECKPOINT:
            shutil.copyfile(model.path(name), self._work / name)
        progress = self.progress
        if not isinstance(progress, dict) or not {"batches", "labels-total"} <= set(progress):
            raise BadInput(f"{PROGRESS} of {model.label} is not Marian's record of a training")
        worst = {metric: {"last-best": worst_score(metric)} for metric in self._metrics}
        self._write(PROGRESS, yaml.safe_dump({**progress, "validators": worst}))
        inherited = {"u": progress["batches"], "t": progress["labels-total"]}
        self.move_on(Position(inherited=inherited), new_phase=True)

    def extend(self, model: Input, ending: Mapping[str, Any], phase: int) -> None:
        """Begin where a shorter training of the same model ended, which was in `phase`."""
        for name in CHECKPOINT:
            shutil.copyfile(model.path(name), self._work / name)
        shutil.copyfile(model.path(model_name(self._metrics[0])), self._work / self._best)
        self._write(PROGRESS, yaml.safe_dump(self.progress | ending["progress"]))
        self.position = Position(**ending["position"] | {"phase": phase})
        self._context.log(f"Carrying on from update {self.update} of a shorter training")

    def hand_out(self, folder: Path, options: Mapping[str, Any]) -> None:
        """Give Marian its copies, in an otherwise empty `folder`."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name in CHECKPOINT:
            if (self._work / name).exists():
                shutil.copyfile(self._work / name, folder / name)
        if progress := self.progress:
            (folder / PROGRESS).write_text(yaml.safe_dump(unrounded(progress, options)))

    def take(self, model: Path) -> bool:
        """Make the save at `model` the state, unless a file of it is still being written."""
        if not (is_whole(model) and self._take_best(model.parent / self._best)):
            return False
        for name in CHECKPOINT:
            beside(model, name).replace(self._work / name)
        self.unpublished = True
        return True

    def forgive_last_validation(self) -> None:
        """Marian validates at the end of its input too, which must not use up `early-stopping`."""
        progress = self.progress
        for counts in (progress, *(progress.get("validators") or {}).values()):
            counts["stalled"] = max(0, counts.get("stalled", 0) - 1)
        self._write(PROGRESS, yaml.safe_dump(progress))

    def move_on(self, position: Position, new_phase: bool) -> None:
        """Put the state at the start of another round, whose input Marian reads from line 1."""
        progress = self.progress
        progress |= ROUND_START
        progress |= {"seed-batch": "", "seed-corpus": "", **dict.fromkeys(_DISPLAY_COUNTERS, 0)}
        if new_phase:
            progress |= {"stalled": 0, "stalled-max": 0}
            for validator in (progress.get("validators") or {}).values():
                validator["stalled"] = 0
        self._write(PROGRESS, yaml.safe_dump(progress))
        self.position = position
        self.unpublished = True

    def publish(self) -> None:
        if self.unpublished:
            self._write(POSITION, json.dumps(asdict(self.position)))
            files = [self._work / name for name in (*CHECKPOINT, self._best, POSITION)]
            self._context.checkpoint(list(filter(Path.exists, files)), f"update {self.update}")
            self.unpublished = False

    def write_model(self) -> None:
        """Write the stage's outputs: the best model, and the checkpoint to continue from."""
        best = self._best if (self._work / self._best).exists() else MODEL
        check_weights(self._work / best, self.update)
        self._context.pass_on(self._work / best, model_name(self._metrics[0]))
        options = yaml.safe_load((self._work / OPTIONS).read_text())
        kept = {key: value for key, value in options.items() if not _HARMLESS.match(key)}
        self._write(OPTIONS, yaml.safe_dump(kept))
        # Marian rounds its running averages when it saves, so their last digits show each resume.
        progress = self.progress
        for name in filter(_RUNNING_AVERAGE.search, progress):
            progress[name] = float(f"{float(progress[name]):.2g}")
        self._write(PROGRESS, yaml.safe_dump(progress))
        for name in CHECKPOINT:
            self._context.pass_on(self._work / name, name)

    def _take_best(self, best: Path) -> bool:
        # It may be of a later update than the save. That does no harm: a resumed training
        # comes to that update again, and no best model is ever worse than the recorded one.
        if not best.exists():
            return True
        copy, before = self._work / "best.partial", best.stat()
        shutil.copyfile(best, copy)
        if best.stat().st_mtime_ns != before.st_mtime_ns or not zipfile.is_zipfile(copy):
            return False
        copy.replace(self._work / self._best)
        return True

    def _write(self, name: str, text: str) -> None:
        (self._work / name).unlink(missing_ok=True)
        (self._work / name).write_text(text)


def beside(model: Path, name: str) -> Path:
    """The file of the save at `model` that is called `name` in a checkpoint."""
    return model.with_name(name.replace(MODEL, model.name))


def is_whole(model: Path) -> bool:
    """Marian writes the optimizer last, and an npz file's table of contents is at its end."""
    return zipfile.is_zipfile(beside(model, OPTIMIZER)) and zipfile.is_zipfile(model)


def read_progress(model: Path) -> Progress:
    progress: Progress = yaml.safe_load(beside(model, PROGRESS).read_text())
    return progress


def periodic_saves(folder: Path) -> list[Path]:
    """The numbered saves that Marian has finished, oldest first."""
    saves = folder.glob("model.iter*[0-9].npz")
    return sorted(filter(is_whole, saves), key=lambda save: (len(save.name), save.name))


def discard(model: Path) -> None:
    for file in [model, *model.parent.glob(f"{model.name}.*")]:
        file.unlink(missing_ok=True)


def worst_score(metric: str) -> float:
    return _LARGEST_FLOAT if metric.startswith(LOWER_IS_BETTER) else -_LARGEST_FLOAT
