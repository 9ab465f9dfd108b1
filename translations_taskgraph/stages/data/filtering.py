"""Drop the worst-scored share of a corpus, keeping the order of the rest."""

from collections.abc import Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from translations_taskgraph.stages.context import Context
from translations_taskgraph.stages.text.blocks import (
    BLOCK_LINES,
    Block,
    join_lines,
    map_in_order,
    output_paths,
    read_blocks,
    split_lines,
)
from translations_taskgraph.stages.text.corpus import corpus_paths, corpus_size
from translations_taskgraph.stages.text.funnel import Funnel
from translations_taskgraph.stages.text.rounds import write_kept
from translations_taskgraph.stages.text.scores import parse_scores, scores_path

Ranks = NDArray[np.uint32]


def drop_worst(context: Context, fraction: float) -> None:
    corpus = context.input("corpus")
    lines = corpus_size(corpus, context.languages)
    scores = scores_path(context.input("scores"), corpus, lines)
    ranks = context.work / "ranks"
    with ranks.open("wb") as file:
        file.writelines(map_in_order(_ranks, read_blocks([scores]), context.cpus))
    limit, ties = _cut(ranks, int(lines * fraction + 1e-6))

    def marked(ties: int) -> Iterator[tuple[Block, NDArray[np.bool_]]]:
        blocks = read_blocks(corpus_paths(corpus, context.languages))
        for block, some in zip(blocks, _read(ranks), strict=True):
            keep = some >= limit
            tied = np.flatnonzero(some == limit)[:ties]
            keep[tied] = False
            ties -= len(tied)
            yield block, keep

    select = partial(map_in_order, _select, cpus=context.cpus)
    funnel = write_kept(context, "filtering", marked(ties), lines, select, output_paths(context))
    funnel.publish(context)


def _ranks(block: Block) -> bytes:
    """Whole numbers in the order of the scores. A score that is not a number is the worst."""
    scores = np.nan_to_num(parse_scores(block[0]).astype(np.float32), nan=-np.inf)
    bits = scores.view(np.uint32)
    return np.where(np.signbit(scores), ~bits, bits | np.uint32(1 << 31)).tobytes()


def _read(path: Path) -> Iterator[Ranks]:
    with path.open("rb") as file:
        while data := file.read(4 * BLOCK_LINES):
            yield np.frombuffer(data, np.uint32)


def _cut(path: Path, count: int) -> tuple[int, int]:
    """To drop `count` lines: the rank below which all go, and how many of that rank go too.

    Two histograms, of the high 16 bits and then the low, find it exactly in fixed memory.
    """
    limit = 0
    for shift in (16, 0):
        histogram = np.zeros(1 << 16, np.int64)
        for ranks in _read(path):
            np.add.at(histogram, ranks >> 16 if shift else ranks[ranks >> 16 == limit] & 0xFFFF, 1)
        found = int(histogram.cumsum().searchsorted(count))
        count -= int(histogram[:found].sum())
        limit = limit << 16 | found
    return limit, count


def _select(item: tuple[Block, NDArray[np.bool_]]) -> tuple[Block, Funnel]:
    block, keep = item
    columns, funnel = [split_lines(column) for column in block], Funnel(len(keep))
    worst = np.flatnonzero(~keep)
    funnel.drop("worst scores", len(worst), ([each[n].decode() for each in columns] for n in worst))
    return [join_lines(compress(column, keep.tolist())) for column in columns], funnel
