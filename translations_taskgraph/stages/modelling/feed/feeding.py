"""Feed Marian shuffled, mixed corpora in a seeded order that can be entered at any line."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path

import zstandard

from translations_taskgraph.stages.context import Context
from translations_taskgraph.stages.modelling.feed.piece_alignment import PieceAligner
from translations_taskgraph.stages.modelling.feed.prepared_feed import (
    BLOCK_LINES,
    PreparedBlocks,
    compress,
    write_frames,
)
from translations_taskgraph.stages.text.blocks import read_blocks

WINDOW_BLOCKS = 200
"""How many blocks, drawn from all over a corpus, are in memory and shuffled together."""
MIX_LINES = 20
"""Every run of about this many lines has each corpus in its right share."""


class CopiedBlocks:
    """The blocks of a corpus that has no prepared feed, which each attempt makes for itself."""

    def __init__(self, context: Context, file: Path, columns: Sequence[Path]) -> None:
        self.size, self.width, self.picked = 0, len(columns), range(len(columns))
        self._file = file
        self._offsets = write_frames(context, file, self._frames(columns))

    def _frames(self, columns: Sequence[Path]) -> Iterator[bytes]:
        for block in read_blocks(columns, BLOCK_LINES):
            self.size += block[0].count(b"\n")
            yield compress(block)

    def read(self, numbers: Sequence[int]) -> list[bytes]:
        texts = []
        with self._file.open("rb") as file:
            for number in numbers:
                start, end = self._offsets[number : number + 2]
                file.seek(start)
                texts.append(zstandard.decompress(file.read(end - start)))
        return texts


class ShuffledCorpus:
    """An endless series of passes over a corpus, each in another order, as TSV lines.

    `columns` are the source and the target. With `vocabs`, their words and the links between
    those follow, and become a third field of links between pieces.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        columns: Sequence[Path] | PreparedBlocks,
        seed: int,
        vocabs: Sequence[Path] = (),
    ) -> None:
        self._blocks = blocks = (
            columns
            if isinstance(columns, PreparedBlocks)
            else CopiedBlocks(context, context.work / f"{name}.blocks", columns)
        )
        self.size = blocks.size
        self._seed = f"{seed} {name}"
        self._decode = partial(_decode_blocks, blocks.width, blocks.picked, tuple(vocabs))
        # One core converts links fast enough for a CPU's training, but not for GPUs.
        self._workers = context.cpus // 2 if vocabs and context.gpus else 1
        self._whole: list[bytes] | None = None

    def lines(self, start: int) -> Iterator[bytes]:
        first, skip = divmod(start, self.size)
        for number in count(first):
            blocks = list(range(math.ceil(self.size / BLOCK_LINES)))
            random.Random(f"{self._seed} {number}").shuffle(blocks)
            for at in range(0, len(blocks), WINDOW_BLOCKS):
                window = sorted(blocks[at : at + WINDOW_BLOCKS])
                size = sum(min(BLOCK_LINES, self.size - block * BLOCK_LINES) for block in window)
                if skip < size:
                    yield from islice(self._shuffled(window, f"{number} {at}"), skip, None)
                skip = max(0, skip - size)

    def _shuffled(self, window: Sequence[int], occasion: str) -> list[bytes]:
        lines = self._load(window)
        random.Random(f"{self._seed} {occasion}").shuffle(lines)
        return lines

    def _load(self, window: Sequence[int]) -> list[bytes]:
        if self._whole:
            return list(self._whole)
        lines = self._decode_in_parallel(self._blocks.read(window))
        if len(lines) == self.size:
            self._whole = list(lines)
        return lines

    def _decode_in_parallel(self, texts: Sequence[bytes]) -> list[bytes]:
        if self._workers < 2:
            return self._decode(texts)
        each = math.ceil(len(texts) / self._workers)
        shares = [texts[at : at + each] for at in range(0, len(texts), each)]
        # Not forked: this runs on the thread that feeds Marian, while others hold locks and pipes.
        with ProcessPoolExecutor(len(shares), get_context("spawn")) as pool:
            return [line for lines in pool.map(self._decode, shares) for line in lines]


@dataclass
class Feed:
    """One round's text: exactly `lines` of each corpus, from `starts` on, evenly interleaved."""

    corpora: Mapping[str, ShuffledCorpus]
    starts: Mapping[str, int]
    lines: Mapping[str, int]

    def __iter__(self) -> Iterator[bytes]:
        sources = [
            (self.corpora[name].lines(self.starts.get(name, 0)), total)
            for name, total in self.lines.items()
        ]
        steps = math.ceil(sum(self.lines.values()) / MIX_LINES)
        for step in range(steps):
            for source, total in sources:
                yield b"".join(islice(source, total * (step + 1) // steps - total * step // steps))

    def check(self) -> None:
        """Raise what has gone wrong in making text that Marian has yet to ask for."""

    def close(self) -> None:
        """End the making of such text."""


def _decode_blocks(
    width: int, picked: Sequence[int], vocabs: Sequence[Path], texts: Sequence[bytes]
) -> list[bytes]:
    aligner = PieceAligner(*vocabs) if vocabs else None
    lines = []
    for text in texts:
        cells = text.split(b"\n")[:-1]
        size = len(cells) // width
        for row in zip(*(cells[at * size : (at + 1) * size] for at in picked), strict=True):
            if aligner:
                row = (*row[:2], aligner.convert(*map(bytes.decode, row)).encode())
            lines.append(b"\t".join(row) + b"\n")
    return lines
