"""A corpus in blocks that a training can read in any order, without fetching the rest.

A block is one zstd frame, with a checksum, that holds the same lines of each column in turn.
`blocks-<n>.zst` holds a run of blocks, and `blocks-<n>.offsets` says where each starts.
`feed.json` names each column by the SHA-256 of the file that it was made from, so a training
never takes a feed that does not hold exactly its corpus.
"""

import json
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import zstandard

from translations_taskgraph.stages.context import Context, Input, Stopped
from translations_taskgraph.stages.text.blocks import Block, map_in_order, read_blocks
from translations_taskgraph.stages.text.corpus import (
    ALIGNMENTS,
    corpus_name,
    corpus_size,
    tokens_name,
)

BLOCK_LINES = 1000
FILE_BLOCKS = 16_384
"""About a minute of work, which is what a stop loses."""
_DESCRIPTION = "feed.json"
_READERS = 8

Column = tuple[Input, str]
"""A file of an input."""


def columns_of(corpus: Input, alignments: Input | None, languages: Sequence[str]) -> list[Column]:
    """The two sides, and with `alignments`, the words of each and the links between those."""
    columns = [(corpus, corpus_name(language)) for language in languages]
    if alignments:
        columns += [(alignments, name) for name in (*map(tokens_name, languages), ALIGNMENTS)]
    return columns


def prepare_feed(context: Context) -> None:
    corpus = context.input("corpus")
    alignments = context.optional("alignments") if "alignments" in context.given else None
    columns = columns_of(corpus, alignments, context.languages)
    lines = corpus_size(corpus, context.languages)
    done = len(list(context.work.glob("blocks-*.offsets")))
    blocks = read_blocks([source.path(name) for source, name in columns], BLOCK_LINES)
    frames = map_in_order(compress, islice(blocks, done * FILE_BLOCKS, None), context.cpus)
    for number in range(done, math.ceil(lines / BLOCK_LINES / FILE_BLOCKS)):
        line, files = number * FILE_BLOCKS * BLOCK_LINES, sorted(context.work.glob("blocks-*"))
        context.progress(done=line, total=lines)
        try:
            offsets = write_frames(context, context.work / "next", islice(frames, FILE_BLOCKS))
        except Stopped:
            if files:
                context.checkpoint(files, f"line {line:,}")
            raise
        if files and context.checkpoint_due():
            context.checkpoint(files, f"line {line:,}")
        (context.work / "next").rename(context.work / _text(number))
        (context.work / _offsets(number)).write_bytes(offsets.tobytes())
    for file in context.work.glob("blocks-*"):
        context.pass_on(file, file.name)
    about = {"lines": lines, "file_blocks": FILE_BLOCKS, "columns": _hashes(columns)}
    (context.out / _DESCRIPTION).write_text(json.dumps(about))
    context.report["pairs"] = lines


def compress(block: Block) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(b"".join(block))


def write_frames(context: Context, path: Path, frames: Iterable[bytes]) -> "array[int]":
    """Return where each frame starts, and where the last one ends."""
    offsets = array("q", [0])
    with path.open("wb") as file:
        for frame in frames:
            if context.stopping.is_set():
                raise Stopped
            file.write(frame)
            offsets.append(file.tell())
    return offsets


@dataclass(frozen=True)
class PreparedBlocks:
    feed: Input
    size: int
    file_blocks: int
    width: int
    picked: Sequence[int]
    """The stored columns that the training takes, in its order."""

    def read(self, numbers: Sequence[int]) -> list[bytes]:
        """The text of these blocks."""
        files = {number // self.file_blocks for number in numbers}
        offsets = {n: array("q", self.feed.path(_offsets(n)).read_bytes()) for n in files}

        def read(number: int) -> bytes | None:
            file, at = divmod(number, self.file_blocks)
            try:
                return zstandard.decompress(
                    self.feed.span(_text(file), *offsets[file][at : at + 2])
                )
            except zstandard.ZstdError:
                return None

        def read_verified(number: int) -> bytes:
            """Fetching the whole file mends a bad transfer, or reports the file as damaged."""
            file, at = divmod(number, self.file_blocks)
            start, end = offsets[file][at : at + 2]
            with self.feed.path(_text(file)).open("rb") as whole:
                whole.seek(start)
                return zstandard.decompress(whole.read(end - start))

        with ThreadPoolExecutor(_READERS) as pool:
            texts = list(pool.map(read, numbers))
        return [text or read_verified(n) for n, text in zip(numbers, texts, strict=True)]


def find_prepared(context: Context, columns: Sequence[Column]) -> PreparedBlocks | None:
    """The feed among the task's inputs that holds these very files, if there is one."""
    for feed in _feeds(context):
        about, wanted = json.loads(feed.path(_DESCRIPTION).read_bytes()), _hashes(columns)
        if set(wanted) <= set(stored := about["columns"]):
            picked = [stored.index(each) for each in wanted]
            return PreparedBlocks(feed, about["lines"], about["file_blocks"], len(stored), picked)
    return None


def _feeds(context: Context) -> Iterator[Input]:
    return (feed for name, each in context.given.items() if name.endswith("feed") for feed in each)


def _hashes(columns: Sequence[Column]) -> list[str]:
    return [source.sha256(name) for source, name in columns]


def _text(number: int) -> str:
    return f"blocks-{number:05d}.zst"


def _offsets(number: int) -> str:
    return f"blocks-{number:05d}.offsets"
