"""Have OpusTrainer mix, shuffle and augment a round's lines, in one run for each block of them.

A block's output depends on its lines and its seed alone. So a resumed training is fed the same
text without OpusTrainer's own state file, and blocks can be made side by side on any number of
cores. OpusTrainer's pool of workers is not used, since it waits for ever for one that has died.
"""

import json
import shutil
import signal
import subprocess
import sys
import threading
import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from translations_taskgraph.config.languages import Language
from translations_taskgraph.stages import environments
from translations_taskgraph.stages.context import Context, OutOfMemory, Stopped, Transient
from translations_taskgraph.stages.modelling.feed import opustrainer_main, piece_alignment
from translations_taskgraph.stages.modelling.feed.feeding import Feed, ShuffledCorpus

TOOL = "opustrainer"
FIRST_BLOCK_LINES = 10_000
MOST_BLOCK_LINES = 100_000
"""Blocks double up to this size, so that Marian starts soon and OpusTrainer starts seldom."""

Modifiers = Sequence[Mapping[str, Any]]

# One batch is the whole block, since each corpus's weight is its number of lines.
_ARGUMENTS = "--sync --do-not-resume --workers 0 --batch-size 1 --chunk-size 1000".split()


class OpusTrainerFeed(Feed):
    """With `vocabs`, each line ends in links between their pieces, for guided alignment."""

    def __init__(
        self,
        context: Context,
        modifiers: Modifiers,
        seed: int,
        vocabs: Sequence[Path],
        corpora: Mapping[str, ShuffledCorpus],
        starts: Mapping[str, int],
        lines: Mapping[str, int],
    ) -> None:
        super().__init__(corpora, starts, lines)
        self._folder = context.work / TOOL
        self._seed = f"{seed} {sorted(starts.items())}"
        self._modifiers = [
            {each["name"]: each["probability"], **each.get("options", {})} for each in modifiers
        ]
        self._python = environments.program(TOOL, "python")
        capitals = {
            name: [Language.parse(tag).capitals(whole_words) for tag in context.languages]
            for name, whole_words in (("UpperCase", True), ("TitleCase", False))
        }
        self._variables = environments.variables(TOOL)
        self._variables[opustrainer_main.CAPITALS] = json.dumps(capitals)
        self._reader = ["cut", "-f", "1,2"]
        if vocabs:
            self._reader = [sys.executable, "-P", piece_alignment.__file__, *map(str, vocabs)]
        self._ahead = max(1, context.cpus // 2) if context.gpus else 1
        self._blocks: deque[_Block] = deque()
        # Marian is fed on one thread, and watched on another.
        self._lock = threading.Lock()
        self._closed = False

    def __iter__(self) -> Iterator[bytes]:
        sources = {name: self.corpora[name].lines(self.starts.get(name, 0)) for name in self.lines}
        for number, counts in enumerate(_block_sizes(self.lines)):
            self._start(number, {name: islice(sources[name], n) for name, n in counts.items()})
            if number >= self._ahead:
                yield from self._oldest()
        while self._blocks:
            yield from self._oldest()
        if self._closed:
            raise Stopped

    def check(self) -> None:
        with self._lock:
            for block in self._blocks:
                block.check()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for block in self._blocks:
                block.discard()

    def _start(self, number: int, corpora: Mapping[str, Iterator[bytes]]) -> None:
        texts = {name: list(map(_no_empty_field, lines)) for name, lines in corpora.items()}
        mix = [f"{name} {len(lines)}" for name, lines in texts.items()]
        config = {
            "datasets": {name: f"{name}.tsv" for name in texts},
            "stages": ["block"],
            "block": [*mix, f"until {next(iter(texts))} 1"],
            "modifiers": self._modifiers,
            "seed": zlib.crc32(f"{self._seed} {number}".encode()),
        }
        with self._lock:
            if self._closed:
                raise Stopped
            folder = self._folder / str(number)
            self._blocks.append(
                _Block(folder, self._python, self._variables, config, texts, self._reader)
            )

    def _oldest(self) -> Iterator[bytes]:
        block = self._blocks[0]
        yield from block.output()
        with self._lock:
            self._blocks.popleft().discard()


class _Block:
    """One run of OpusTrainer, which feeds `reader`, which writes Marian's lines to a file."""

    def __init__(
        self,
        folder: Path,
        python: Path,
        variables: Mapping[str, str],
        config: Mapping[str, Any],
        texts: Mapping[str, list[bytes]],
        reader: Sequence[str],
    ) -> None:
        self._folder, self._output, self._log = folder, folder / "output", folder / "log"
        folder.mkdir(parents=True, exist_ok=True)
        for name, lines in texts.items():
            with (folder / f"{name}.tsv").open("wb") as file:
                file.writelines(lines)
        # A modifier's name must come before its options.
        (folder / "config.yml").write_text(yaml.safe_dump(config, sort_keys=False))
        command = [str(python), "-P", opustrainer_main.__file__, *_ARGUMENTS]
        command += ["--log-level", "WARNING", "--temporary-directory", str(folder)]
        with self._output.open("wb") as output, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, "--config", str(folder / "config.yml"), *reader],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
            )

    def output(self) -> Iterator[bytes]:
        self._process.wait()
        self.check()
        with self._output.open("rb") as file:
            yield from iter(lambda: file.read(1 << 16), b"")

    def check(self) -> None:
        if not (status := self._process.poll()):
            return
        # OpusTrainer exits with its reader's status, which wraps around if it is a signal.
        if -status % 256 == signal.SIGKILL:
            raise OutOfMemory("OpusTrainer was killed, as the system does when memory is out")
        if -status % 256 == signal.SIGTERM:
            raise Transient("OpusTrainer was told to stop, as when its machine shuts down")
        said = "\n".join(self._log.read_text(errors="replace").strip().splitlines()[-8:])
        raise RuntimeError(f"OpusTrainer failed (exit status {status}):\n{said}")

    def discard(self) -> None:
        self._process.kill()  # Its reader ends with its input.
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


def _block_sizes(lines: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """Each block has the corpora in the round's shares, and they add up to exactly `lines`."""
    total, start, size = sum(lines.values()), 0, FIRST_BLOCK_LINES
    while start < total:
        end = min(total, start + size)
        counts = {name: n * end // total - n * start // total for name, n in lines.items()}
        yield {name: n for name, n in counts.items() if n}
        start, size = end, min(2 * size, MOST_BLOCK_LINES)


def _no_empty_field(line: bytes) -> bytes:
    """OpusTrainer would skip the line, and a pair without links has such a field."""
    return b"\t".join([field or b" " for field in line[:-1].split(b"\t")]) + b"\n"
