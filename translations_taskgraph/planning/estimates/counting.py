"""Tell a dataset's size cheaply: from the start of a local file, or from a download's length."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from translations_taskgraph.config.encoding import encoding_of

LINE_BYTES = 100
"""The length of a sentence wherever it is not known, and that for which rates are stated."""
SAMPLE_BYTES = 1 << 24
_PACKED = re.compile(r"\.(gz|xz|zst|bz2|zip)$", re.IGNORECASE)
_PACKING = 2.6
"""How many times gzip shrinks prose."""
_OPENERS = {b"\x1f\x8b": gzip, b"\xfd7zXZ\0": lzma, b"BZh": bz2}
# By a file's ending: what each of its records has once, and its bytes for each byte of one side.
_RECORDS = {
    r"tmx": (b"</tu>", 4),
    r"xlf|(sdl|mq)?xliff": (b"</target>", 4),
    r"po": (b"\nmsgstr", 4),
    r"xml|sgm": (b"</seg>", 2),
    r"tsv|csv|jsonl|ndjson": (b"\n", 2),
}


class Count(Struct, frozen=True):
    lines: float
    line_bytes: float
    is_whole: bool
    """False if only the file's start was read, and the rest is taken to be like it."""


def count_file(path: Path) -> Count | None:
    """None for a file that cannot be read so. Its import will say what is wrong with it."""
    try:
        with _opened(path) as (name, stream, share_read):
            marker, sides = _record_of(name)
            sample = stream.read(SAMPLE_BYTES)
            text = sample.decode(encoding_of(sample), "replace").encode()
            is_whole = not stream.read(1)
            share = 1 if is_whole else share_read()
    except Exception:  # Each way of packing has errors of its own, and zstandard may be absent.
        return None
    lines = text.count(marker)
    if marker == b"\n":
        lines = (lines or text.count(b"\r")) + (is_whole and text[-1:] not in b"\r\n")
    return Count(lines / share, len(text) / lines / sides, is_whole) if lines else None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[str, IO[bytes], Any]]:
    """Yield the text's name, the text, and a function that gives the share of it read so far."""
    with path.open("rb") as raw:
        head = raw.peek(8)
        if head.startswith(b"PK\3\4"):
            archive = zipfile.ZipFile(raw)
            texts = [each for each in archive.infolist() if not each.filename.endswith(".xml")]
            largest = max(texts or archive.infolist(), key=lambda each: each.file_size)
            with archive.open(largest) as member:
                yield largest.filename, member, lambda: member.tell() / largest.file_size
            return
        module = next((each for magic, each in _OPENERS.items() if head.startswith(magic)), None)
        if head.startswith(b"\x28\xb5\x2f\xfd"):
            unpacker = import_module("zstandard").ZstdDecompressor(max_window_size=1 << 31)
            stream = unpacker.stream_reader(raw, read_across_frames=True)
        else:
            stream = module.open(raw) if module else raw
        yield path.name, stream, lambda: raw.tell() / path.stat().st_size


def _record_of(name: str) -> tuple[bytes, int]:
    ending = _PACKED.sub("", name).rpartition(".")[2].lower()
    found = (record for endings, record in _RECORDS.items() if re.fullmatch(endings, ending))
    return next(found, (b"\n", 1))


def lines_in_downloads(lengths: Sequence[tuple[str, int]], languages: int) -> float:
    """The likely lines of a set, from the name and the length of each file that holds it."""
    text = sum(size * (_PACKING if _PACKED.search(name) else 1) for name, size in lengths)
    return text / (LINE_BYTES * max(languages, _record_of(lengths[0][0])[1]))
