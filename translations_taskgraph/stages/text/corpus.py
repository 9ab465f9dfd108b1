"""Corpora as stages exchange them: UTF-8 in zstd, one sentence a line, ended by LF alone.

Importers turn tabs and every other line-breaking or control character into spaces, so a line
is safe in a TSV column and in any tool.
"""

import io
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO

import zstandard

from translations_taskgraph.stages.context import BadInput, Input

BUFFER = 1 << 20
MOST_THREADS = 8
# The names of the files that stages hand to one another.
SCORES, ALIGNMENTS, METRICS = "scores.zst", "alignments.zst", "metrics.json"


def corpus_name(language: str) -> str:
    return f"corpus.{language}.zst"


def tokens_name(language: str) -> str:
    return f"tokens.{language}.zst"


def translations_name(language: str) -> str:
    return f"translations.{language}.txt"


def chunk_name(chunk: int, language: str) -> str:
    return f"chunk-{chunk}.{language}.zst"


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Read a `.zst` file, which may be several files joined end to end."""
    with path.open("rb") as raw:
        reader = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
        yield io.BufferedReader(reader, BUFFER)


@contextmanager
def create_bytes(path: Path, threads: int = 1) -> Iterator[IO[bytes]]:
    """Write a `.zst` file. The same content always gives the same bytes.

    zstd's output is the same for any number of worker threads, but differs with none.
    """
    compressor = zstandard.ZstdCompressor(level=3, threads=min(max(threads, 1), MOST_THREADS))
    with path.open("wb") as raw, compressor.stream_writer(raw) as writer:
        yield writer


def concatenate(parts: Iterable[Path], target: Path) -> None:
    """zstd files joined end to end are one zstd file, so nothing is compressed again."""
    with target.open("wb") as whole:
        for part in parts:
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole, BUFFER)


def read_lines(path: Path) -> Iterator[str]:
    with open_bytes(path) as stream:
        for line in io.TextIOWrapper(stream, encoding="utf-8", newline="\n"):
            yield line.removesuffix("\n")


def write_lines(path: Path, lines: Iterable[str]) -> int:
    return write_rows([path], ((line,) for line in lines))


def read_rows(paths: Sequence[Path]) -> Iterator[tuple[str, ...]]:
    """Read line-aligned files side by side, failing with the counts if they differ."""
    for row in zip_longest(*map(read_lines, paths)):
        if None in row:
            raise uneven({path.name: sum(1 for _ in read_lines(path)) for path in paths})
        yield row


def write_rows(paths: Sequence[Path], rows: Iterable[Sequence[str]]) -> int:
    """Write each column to its own file, and return the number of rows."""
    count = 0
    with ExitStack() as stack:
        streams = [stack.enter_context(create_bytes(path)) for path in paths]
        for row in rows:
            for stream, text in zip(streams, row, strict=True):
                stream.write(f"{text}\n".encode())
            count += 1
    return count


def read_corpus(corpus: Input, languages: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The sentences of a corpus, a column for each of `languages`."""
    return read_rows(corpus_paths(corpus, languages))


def corpus_paths(corpus: Input, languages: Sequence[str]) -> list[Path]:
    """The files of a corpus, whose sides must agree."""
    corpus_size(corpus, languages)
    return [corpus.path(corpus_name(language)) for language in languages]


def write_corpus(folder: Path, languages: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    return write_rows([folder / corpus_name(language) for language in languages], rows)


def corpus_size(corpus: Input, languages: Sequence[str]) -> int:
    """The number of lines of a corpus, whose sides must agree."""
    counts = {name: corpus.lines(name) for name in map(corpus_name, languages)}
    if len(set(counts.values())) > 1:
        raise uneven({f"{name} of {corpus.label}": count for name, count in counts.items()})
    return next(iter(counts.values()))


def uneven(counts: dict[str, int]) -> BadInput:
    sides = " but ".join(f"{name} has {count:,} lines" for name, count in counts.items())
    return BadInput(f"these files must have the same number of lines: {sides}")
