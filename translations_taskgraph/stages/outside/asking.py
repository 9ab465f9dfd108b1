"""Have a server translate many sentences, a few at a time, without paying for any twice."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from translations_taskgraph.stages.context import Context, Stopped
from translations_taskgraph.stages.outside.description import REPLIES, Description
from translations_taskgraph.stages.outside.server import Reply, Server
from translations_taskgraph.stages.text.corpus import concatenate, write_lines
from translations_taskgraph.stages.text.spreading import recompress

Sentences = Callable[[int], Iterator[str]]
"""Gives the sentences from a line number on."""

MOST_AHEAD = 2000
"""How many replies may wait for a slow one before them."""
GRACE_SECONDS = 5.0
"""How long a task that ends early waits for the replies in flight."""
SHORTEST_GAP = 10.0
"""Without a journal, checkpoints are this many seconds apart, or take a twentieth of the time."""
_HEARTBEAT_SECONDS = 1.0


def ask_for_all(
    context: Context,
    access: Mapping[str, Any],
    model: Description,
    sentences: Sentences,
    total: int,
) -> None:
    """Write the output REPLIES."""
    server, saved = Server(access, model, context.log), _SavedReplies(context)
    pool = _Pool(server, saved, access["concurrency"])
    numbered = enumerate(sentences(saved.lines), saved.lines)
    had = set(saved.ahead)
    wanted = (job for job in numbered if job[0] not in had)
    if saved.count:
        context.log(f"Resuming with {saved.count:,} of {total:,} replies")
    context.begin_work()
    try:
        while saved.count < total and not context.stopping.is_set():
            while pool.has_room() and (job := next(wanted, None)):
                pool.send(job)
            pool.receive(_HEARTBEAT_SECONDS)
            # This goes on during a wait that the server asked for, which is no stall.
            context.progress(done=saved.count, total=total)
            if saved.is_due() or context.checkpoint_due():
                saved.save()
    finally:
        pool.close()
        saved.save()
    if saved.count < total:
        raise Stopped
    recompress(saved.files(), context.out / REPLIES, context.cpus)
    context.report["tokens"] = saved.tokens
    if price := access.get("price"):
        context.report["tokens_usd"] = sum(saved.tokens[side] * price[side] for side in price) / 1e6
    context.log("The server counted {input:,} tokens in and {output:,} out.".format(**saved.tokens))


class _Pool:
    """Its threads are daemons, so that no slow reply delays the end of a stopped task."""

    def __init__(self, server: Server, saved: "_SavedReplies", size: int) -> None:
        self._server, self._saved, self._size = server, saved, size
        self._jobs: SimpleQueue[tuple[int, str] | None] = SimpleQueue()
        self._results: SimpleQueue[tuple[int, Reply | Exception]] = SimpleQueue()
        self._in_flight = 0
        for _ in range(size):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        for number, sentence in iter(self._jobs.get, None):
            try:
                self._results.put((number, self._server.translate(sentence)))
            except Exception as error:
                self._results.put((number, error))

    def has_room(self) -> bool:
        return self._in_flight < self._size and len(self._saved.ahead) < MOST_AHEAD

    def send(self, job: tuple[int, str]) -> None:
        self._in_flight += 1
        self._jobs.put(job)

    def receive(self, seconds: float) -> None:
        """Keep one reply, if one comes in that time, or raise its error."""
        with suppress(Empty):
            number, result = self._results.get(timeout=seconds)
            self._in_flight -= 1
            if isinstance(result, Exception):
                raise result
            self._saved.add(number, result)

    def close(self) -> None:
        self._server.closed.set()
        for _ in range(self._size):
            self._jobs.put(None)
        end = time.monotonic() + GRACE_SECONDS
        while self._in_flight and (left := end - time.monotonic()) > 0:
            with suppress(Exception):  # The first error is the one to report.
                self.receive(left)


class _SavedReplies:
    """The first `lines` replies are in order, and those `ahead` wait for an earlier one.

    Each file is named after the lines that it holds. Neighbours of a like size are joined, so
    that a checkpoint has few files however many came before it. The task's journal, if it has
    one, holds each reply since the last checkpoint.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._note = next(context.work.glob("replies-*.json"), None)
        state = json.loads(self._note.read_bytes()) if self._note else {}
        self._spans: list[list[int]] = state.get("spans", [])
        self.ahead = {int(number): line for number, line in state.get("ahead", {}).items()}
        self.tokens: dict[str, int] = state.get("tokens", {"input": 0, "output": 0})
        self.lines = self._spans[-1][1] if self._spans else 0
        self._unwritten: list[str] = []
        self._saved_count, self._saved_at, self._saving_seconds = self.count, time.monotonic(), 0.0
        self._journal = context.journal
        if self._journal:
            self._journal.parent.mkdir(parents=True, exist_ok=True)
            self._journal.touch()
            for entry in self._journal.read_bytes().splitlines():
                with suppress(ValueError):  # A kill may have cut an entry short.
                    number, *reply = json.loads(entry)
                    if number >= self.lines and number not in self.ahead:
                        self._take(number, Reply(*reply))

    @property
    def count(self) -> int:
        return self.lines + len(self.ahead)

    def files(self) -> list[Path]:
        return [self._file(*span) for span in self._spans]

    def add(self, number: int, reply: Reply) -> None:
        if self._journal:
            with self._journal.open("a") as journal:
                journal.write(f"\n{json.dumps([number, *reply])}")
        self._take(number, reply)

    def _take(self, number: int, reply: Reply) -> None:
        self.ahead[number] = reply.line
        self.tokens["input"] += reply.input_tokens
        self.tokens["output"] += reply.output_tokens
        while self.lines in self.ahead:
            self._unwritten.append(self.ahead.pop(self.lines))
            self.lines += 1

    def is_due(self) -> bool:
        gap = max(SHORTEST_GAP, 20 * self._saving_seconds)
        is_safe = self._journal and self._saved_count  # `gc` knows a journal by a checkpoint.
        return not is_safe and time.monotonic() - self._saved_at >= gap

    def save(self) -> None:
        if self.count == self._saved_count:
            return
        started = time.monotonic()
        if self._unwritten:
            self._spans.append([self.lines - len(self._unwritten), self.lines])
            write_lines(self._file(*self._spans[-1]), self._unwritten)
            self._unwritten = []
            self._join_last()
        if self._note:
            self._note.unlink()
        self._note = self._context.work / f"replies-{self.count}.json"
        state = {"spans": self._spans, "ahead": self.ahead, "tokens": self.tokens}
        self._note.write_text(json.dumps(state))
        self._context.checkpoint([*self.files(), self._note], f"{self.count:,} replies")
        if self._journal:
            self._journal.write_bytes(b"")
        self._saved_count, self._saved_at = self.count, time.monotonic()
        self._saving_seconds = self._saved_at - started

    def _join_last(self) -> None:
        while len(self._spans) > 1:
            (start, middle), (_, end) = self._spans[-2:]
            if middle - start > min(2 * (end - middle), 100_000):
                return
            concatenate(parts := self.files()[-2:], self._file(start, end))
            for part in parts:
                part.unlink()
            self._spans[-2:] = [[start, end]]

    def _file(self, start: int, end: int) -> Path:
        return self._context.work / f"replies-{start}-{end}.zst"
