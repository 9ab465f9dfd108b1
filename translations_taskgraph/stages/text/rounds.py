"""Long work on a corpus in rounds of a fixed size, of which a later attempt keeps the finished.

Each round writes a zstd file for each column. Where rounds end depends on the input alone, so the
joined files have the same bytes however often the work was stopped.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Generic, TypeVar

from translations_taskgraph.stages.context import Context, Stopped, link_or_copy
from translations_taskgraph.stages.text.blocks import BLOCK_LINES, Block, create_blocks
from translations_taskgraph.stages.text.corpus import concatenate
from translations_taskgraph.stages.text.funnel import Funnel

ROUND_BLOCKS = 512
"""Four million lines: minutes of the slowest such work."""

Item = TypeVar("Item")
State = TypeVar("State")


def blocks_in(lines: int) -> int:
    return ceil(lines / BLOCK_LINES)


class Rounds(Generic[State]):
    """The work has `items`, which are blocks unless `size` says how many make a round.

    `state` is what the work adds up as it goes. After a resume, it is that of the last round kept.
    A task may have several `Rounds`, one after the other, under different names.
    """

    def __init__(
        self, context: Context, name: str, items: int, state: State, size: int | None = None
    ) -> None:
        self._context, self._name = context, name
        self.size = size or ROUND_BLOCKS
        self.count = max(1, ceil(items / self.size))
        self.done, self.state = 0, state
        self._state_file = context.work / f"round-{name}.pickle"
        if self._state_file.exists():
            self.done, self.state = pickle.loads(self._state_file.read_bytes())
        self._saved = self.done
        self.skipped = self.done * self.size
        """How many items an earlier attempt has finished."""

    @property
    def left(self) -> bool:
        return self.done < self.count

    @contextmanager
    def next(self, columns: int) -> Iterator[Callable[[Block], None]]:
        """Do one round, which takes the next `size` items and writes with the given function."""
        context = self._context
        drafts = [context.work / f"draft-{column}.zst" for column in range(columns)]
        if context.checkpoint_due():
            self._save()
        try:
            with create_blocks(drafts, context.cpus) as append:

                def write(block: Block) -> None:
                    if context.stopping.is_set():
                        raise Stopped
                    append(block)

                yield write
        except Stopped:
            self._save()
            raise
        for column, draft in enumerate(drafts):
            draft.rename(self._file(self.done, column))
        self.done += 1
        if self.count > 1:
            self._state_file.unlink(missing_ok=True)  # A checkpoint may be a link to it.
            self._state_file.write_bytes(pickle.dumps((self.done, self.state)))

    def take(self, items: Iterator[Item]) -> Iterator[Item]:
        """This round's items. The last round reads to the end, so that nothing goes unchecked."""
        return islice(items, self.size if self.done + 1 < self.count else None)

    def files(self, column: int = 0) -> list[Path]:
        return [self._file(number, column) for number in range(self.done)]

    def join(self, targets: Sequence[Path]) -> None:
        for column, target in enumerate(targets):
            if self.count == 1:
                link_or_copy(self._file(0, column), target)
            else:
                concatenate(self.files(column), target)

    def _file(self, number: int, column: int) -> Path:
        return self._context.work / f"round-{self._name}-{number}-{column}.zst"

    def _save(self) -> None:
        if self.done > self._saved:
            self._saved = self.done
            position = f"{self._name}, round {self.done} of {self.count}"
            self._context.checkpoint(sorted(self._context.work.glob("round-*")), position)


def write_kept(
    context: Context,
    name: str,
    blocks: Iterable[Item],
    total: int,
    sift: Callable[[Iterator[Item]], Iterable[tuple[Block, Funnel]]],
    targets: Sequence[Path],
) -> Funnel:
    """Write what `sift` keeps of the `total` lines in `blocks`, and add up what it drops."""
    rounds = Rounds(context, name, blocks_in(total), Funnel())
    funnel, left = rounds.state, islice(blocks, rounds.skipped, None)
    while rounds.left:
        with rounds.next(len(targets)) as write:
            for block, counts in sift(rounds.take(left)):
                write(block)
                funnel.add(counts)
                context.progress(done=funnel.lines_in, total=total)
    rounds.join(targets)
    return funnel
