"""Undo the rounding in Marian's `progress.yml`, so that a resumed training is the very same one.

Marian writes its float32 numbers there with seven digits, which is two too few.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from translations_taskgraph.stages.marian.names import LOWER_IS_BETTER
from translations_taskgraph.stages.modelling.feed.curriculum import parse_amount

_COUNTERS = {"u": "batches", "t": "labels-total", "e": "epochs"}
_DIGITS = 7


def unrounded(progress: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    restored = dict(progress)
    rate = _learning_rate(progress, options)
    if math.isclose(rate, float(progress["eta"]), rel_tol=10 ** (1 - _DIGITS)):
        restored["eta"] = rate
    if validators := progress.get("validators"):
        restored["validators"] = {
            metric: {**state, "last-best": _unbeaten_by_a_tie(metric, float(state["last-best"]))}
            for metric, state in validators.items()
        }
    return restored


def _learning_rate(progress: Mapping[str, Any], options: Mapping[str, Any]) -> float:
    """Compute the next update's learning rate, by Marian's schedule and in its precision."""
    single = np.float32
    warm = single(1)
    length, unit = parse_amount(options.get("lr-warmup", 0), "lr-warmup")
    if length:
        began, _ = parse_amount(progress["warmup-start"], "warmup-start")
        warm = min(warm, single(progress[_COUNTERS[unit]] - began) / single(length))
    first = single(options.get("lr-warmup-start-rate", 0))
    rate = first + (single(options.get("learn-rate", 0.0001)) - first) * warm
    decay = [
        parse_amount(each, "lr-decay-inv-sqrt") for each in options.get("lr-decay-inv-sqrt", [0])
    ]
    (length, unit), (start, _) = decay[0], decay[-1]
    if length and (done := progress[_COUNTERS[unit]]) > start:
        rate *= single(math.sqrt(length / (done - start + length)))
    return float(rate * single(progress["eta-factor"]))


def _unbeaten_by_a_tie(metric: str, best: float) -> float:
    """The best score that could have been rounded to `best`."""
    if not 0 < abs(best) < 1e30:  # There is none yet.
        return best
    margin = 0.499 * 10.0 ** (math.floor(math.log10(abs(best))) + 1 - _DIGITS)
    return best - margin if metric.startswith(LOWER_IS_BETTER) else best + margin
