"""Drive Marian through the rounds of a curriculum, keeping a state that it can resume from."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from translations_taskgraph.stages.context import BadInput, Context, Stopped
from translations_taskgraph.stages.marian.options import Options
from translations_taskgraph.stages.marian.process import Marian, place
from translations_taskgraph.stages.modelling.budgets import PATIENCE
from translations_taskgraph.stages.modelling.divergence import LossWatch, check_weights
from translations_taskgraph.stages.modelling.feed.curriculum import Curriculum, Round, parse_amount
from translations_taskgraph.stages.modelling.feed.feeding import Feed, ShuffledCorpus
from translations_taskgraph.stages.modelling.training_state import (
    MODEL,
    ROUND_START,
    Progress,
    TrainingState,
    discard,
    is_whole,
    periodic_saves,
    read_progress,
    worst_score,
)

REREAD_LINES = 2_000_000
"""Marian resumes by reading its round again. Beyond this many lines, the feed seeks instead."""
_UPDATE = re.compile(r"Up\. (\d+) : Sen\. [\d,]+ : Cost (\S+) .* ([\d.]+) words/s")
_VALIDATION = re.compile(r"\[valid\] Ep\. \S+ : Up\. (\d+) : (\S+) : (\S+) : ")
_STALLED = re.compile(r"stalled (\d+) times \(last best: (\S+)\)")
_END_OF_INPUT = re.compile(r"\] Seen [\d,]+ samples")
_NOT_CARRIED = ("seed-", "cost-", "disp-")
_COUNTERS = {"u": "batches", "t": "labels-total"}


class Trainer:
    """`files` maps each file name that Marian's options use to the file itself."""

    def __init__(
        self,
        context: Context,
        state: TrainingState,
        curriculum: Curriculum,
        corpora: Mapping[str, ShuffledCorpus],
        options: Options,
        files: Mapping[str, Path],
        feed: Callable[..., Feed],
    ) -> None:
        self._context, self._state, self._curriculum = context, state, curriculum
        self._corpora, self._options, self._files = corpora, options, files
        self._feed = feed
        self._folder = context.work / "marian"
        self._valid_freq = _frequency(options, "valid-freq", 10_000)
        self._loss = LossWatch(options)
        self._validators: dict[str, list[dict[str, float]]] = {}
        """For each metric, its state at this round's start and after each validation since."""
        self.ending: dict[str, Any] = {}
        """Once trained: what ended each phase, and where a longer training would carry on."""
        self.was_improving = False
        updates = curriculum.budget.get("u")
        self._total = {"total": state.position.inherited.get("u", 0) + updates} if updates else {}

    def train(self) -> None:
        state = self._state
        self._context.progress(update=state.update, **self._total)
        self._seek()
        while state.position.phase < len(self._curriculum.phases):
            self._checkpoint()
            current = self._curriculum.round_at(state.position)
            self._finish(current, read_all=self._run(current))

    def _seek(self) -> None:
        """Begin a new round where a resumed one had got to.

        Marian sorts a `maxi-batch` of lines at a time, so some of those are seen twice or missed.
        """
        state = self._state
        if (read := state.progress.get("samples", 0)) > REREAD_LINES:
            current = self._curriculum.round_at(state.position)
            fed = {name: n * read // current.size for name, n in current.lines.items()}
            state.move_on(state.position.after(fed), new_phase=False)

    def _run(self, current: Round) -> bool:
        """Run Marian once, and say whether it came to the end of its input."""
        position = self._state.position
        self._context.log(f"Phase {position.phase + 1}: feeding up to {dict(current.lines)} lines")
        self._state.hand_out(self._folder, self._options)
        place(self._folder, self._files)
        validators = self._state.progress.get("validators") or {}
        self._validators = {metric: [each] for metric, each in validators.items()}
        feed = self._feed(self._corpora, position.fed, current.lines)
        read_all = signalled = False
        with (
            Marian(
                self._context, "train", self._options_for(current), self._folder, feed
            ) as marian,
            closing(feed),
        ):
            for event in marian.events():
                for line in event.log:
                    self._report(line, signalled)
                    read_all = read_all or bool(_END_OF_INPUT.search(line))
                if signalled:
                    continue
                self._take_periodic_save(current)
                if signalled := self._context.stopping.is_set():
                    marian.ask_to_stop()
                else:
                    feed.check()
                # After a signal too: the machine may be gone before Marian has saved again.
                if self._state.unpublished and self._context.checkpoint_due():
                    self._state.publish()
            if signalled:
                if marian.stopped_cleanly:
                    self._take(self._folder / MODEL, current)
                self._checkpoint()
            marian.check()
        return read_all

    def _finish(self, current: Round, read_all: bool) -> None:
        state, before = self._state, self._state.position
        if not state.take(self._folder / MODEL):
            raise RuntimeError("Marian ended without writing a whole model. Is the disk full?")
        progress = state.progress
        check_weights(self._context.work / MODEL, state.update)
        self._loss.see_end(progress)
        part = 1 if read_all else progress["samples"] / current.size
        position = before.after({name: int(part * n) for name, n in current.lines.items()})
        # Marian leaves input unread when it has stalled, or has used up the phase's budget.
        new_phase = current.ends_phase or not read_all
        ending = current.ending if read_all else _limit_reached(progress, current) or PATIENCE
        if not (new_phase or self._is_validation_due(progress)):
            state.forgive_last_validation()
        state.move_on(position.next_phase(ending) if new_phase else position, new_phase)
        self.was_improving = ending != PATIENCE and not progress["stalled"]
        carried = progress | (ROUND_START if read_all else self._before_extra_validation(progress))
        self.ending = {
            "phases": list(state.position.endings),
            "position": asdict(position if read_all else before),
            "progress": {k: v for k, v in carried.items() if not k.startswith(_NOT_CARRIED)},
        }

    def _before_extra_validation(self, progress: Progress) -> Progress:
        """Marian validates when it stops. A longer training would not have done so there."""
        if self._is_validation_due(progress):
            return {}
        validators = dict(progress.get("validators") or {})
        for metric, states in self._validators.items():
            if len(states) > 1:
                best, exact = states[-2]["last-best"], validators[metric]["last-best"]
                is_same = math.isclose(float(best), float(exact), rel_tol=1e-5)  # The log rounds.
                validators[metric] = states[-2] | {"last-best": exact if is_same else best}
        first = validators.get(self._options["valid-metrics"][0], {})
        return {"validators": validators, "stalled": first.get("stalled", 0)}

    def _checkpoint(self) -> None:
        if self._state.unpublished and self._context.checkpoint_due():
            self._state.publish()
        if self._context.stopping.is_set():
            self._state.publish()
            raise Stopped

    def _take_periodic_save(self, current: Round) -> None:
        """Make the newest usable save the state, and delete the others."""
        saves = periodic_saves(self._folder)
        for save in reversed(saves):
            if self._take(save, current):
                break
        for save in saves:
            discard(save)

    def _take(self, save: Path, current: Round) -> bool:
        return (
            is_whole(save)
            and (progress := read_progress(save))["batches"] > self._state.update
            and not self._owes_validation(progress, current)
            and self._state.take(save)
        )

    def _owes_validation(self, progress: Progress, current: Round) -> bool:
        """Whether a validation belongs to the update of this save, making it unfit to resume.

        Marian saves before it validates, scores half a devset when it is signalled meanwhile,
        and never makes up for either after a restart.
        """
        return bool(
            self._is_validation_due(progress)
            or progress["epochs"] > 1
            or progress["samples"] >= current.size
            or _limit_reached(progress, current)
        )

    def _is_validation_due(self, progress: Progress) -> bool:
        period, unit = self._valid_freq
        now, before = progress[_COUNTERS[unit]], progress[f"prev-{_COUNTERS[unit]}"]
        return bool(period and now // period != before // period)

    def _options_for(self, current: Round) -> dict[str, Any]:
        limits = ",".join(f"{limit}{unit}" for unit, limit in sorted(current.limits.items()))
        return {
            **self._options,
            "after": limits or "0e",
            "after-batches": 0,
            "after-epochs": 0,
            "disp-label-counts": True,  # Or a summed cost would be shown for each batch.
            # Each round gets its own order of batches and its own dropout.
            "seed": self._options["seed"] + 1000 * self._state.position.round,
            "maxi-batch": self._maxi_batch(current),
            "save-freq": self._save_freq(),
        }

    def _maxi_batch(self, current: Round) -> int:
        """Sorting several passes over a small corpus would fill a batch with one pair's copies."""
        distinct = sum(self._corpora[name].size for name in current.lines)
        most = max(1, distinct // max(1, int(self._options.get("mini-batch", 64))))
        return min(most, int(self._options.get("maxi-batch", 100)))

    def _save_freq(self) -> str:
        """Choose a period near the configured one, whose saves seldom fall on a validation."""
        period, unit = _frequency(self._options, "save-freq", 1000)
        valid_period, valid_unit = self._valid_freq
        if period and valid_period and unit == valid_unit == "u":
            while math.gcd(period, valid_period) > 1:
                period += 1
        return f"{period}{unit}"

    def _report(self, line: str, signalled: bool) -> None:
        if match := _UPDATE.search(line):
            self._loss.see(int(match[1]), cost := float(match[2]))
            speed = float(match[3])
            self._context.progress(
                update=int(match[1]), cost=cost, words_per_second=speed, **self._total
            )
        match = None if signalled else _VALIDATION.search(line)
        if match and math.isfinite(score := float(match[3])):
            self._context.progress(update=int(match[1]), validation={match[2]: score})
            unscored = {"last-best": worst_score(match[2]), "stalled": 0}
            stalled = _STALLED.search(line)
            times, best = stalled.groups() if stalled else (0, score)
            state = {"last-best": float(best), "stalled": int(times)}
            self._validators.setdefault(match[2], [unscored]).append(state)


def _limit_reached(progress: Progress, current: Round) -> str | None:
    limits = current.limits.items()
    return next((unit for unit, limit in limits if progress[_COUNTERS[unit]] >= limit), None)


def _frequency(options: Options, name: str, default: int) -> tuple[int, str]:
    period, unit = parse_amount(options.get(name, default), name)
    if unit not in _COUNTERS:
        raise BadInput(f"Marian cannot count `{name}` in epochs: give it in updates, like 3000u")
    return period, unit
