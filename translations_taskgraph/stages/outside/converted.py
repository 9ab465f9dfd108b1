"""Translate and score with a converted model, in CTranslate2."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any

from translations_taskgraph.stages.context import Context, Input, link_or_copy
from translations_taskgraph.stages.marian.ctranslate2 import (
    POLL_SECONDS,
    failure,
    in_batches,
    load_translator,
)
from translations_taskgraph.stages.outside.description import CUT_OFF, Description, reply_line
from translations_taskgraph.stages.outside.tokens import Tokenizer

STEP = 4096
"""This many lines are sorted into batches among themselves, and a stopped task loses them."""
LENGTH_SLACK = 10
"""Tokens that a translation may have beyond `max-length-factor`, for one-word sources."""


class ConvertedModel:
    def __init__(self, context: Context, model: Input) -> None:
        self._context, self._model = context, model
        self._options = (described := Description.of(model)).options
        self._tokenizer = Tokenizer(model, described)
        # Positions beyond a model's table of them are an error, on either side.
        self._positions = (self._tokenizer.positions or 1024) - 2
        self._longest = min(self._options["max-length"], self._positions)

    @cached_property
    def _translator(self) -> Any:
        translator = self._load()
        self._context.begin_work()
        return translator

    def _load(self) -> Any:
        folder = self._context.work / "ctranslate2"
        folder.mkdir(exist_ok=True)
        for name in self._model.names:
            if not (folder / name).exists():
                link_or_copy(self._model.path(name), folder / name)
        # The activations of T5 and its relatives overflow in float16.
        half = [] if "t5" in self._tokenizer.family else ["float16"]
        return load_translator(self._context, folder, ["bfloat16", *half])

    def translate(self, sentences: Iterable[str]) -> Generator[list[str], None, None]:
        """A reply for each sentence, in order, in lists that are empty while the work goes on."""
        remaining = iter(sentences)
        try:
            while window := list(islice(remaining, STEP)):
                yield from self._translate(self._tokenizer.sources(window))
        except RuntimeError as error:
            raise failure(error) from error

    def _translate(self, sources: list[list[str]]) -> Iterator[list[str]]:
        replies = [""] * len(sources)
        running: deque[tuple[list[int], int, list[Any]]] = deque()
        order = sorted(range(len(sources)), key=lambda place: -len(sources[place]))
        batches = deque(in_batches({place: len(sources[place]) for place in order}, self._options))
        while batches or running:
            # Enough to keep each device busy, and few enough for a stop to be prompt.
            while batches and len(running) <= 2 * self._translator.num_translators:
                places = batches.popleft()
                running.append((places, *self._start([sources[place] for place in places])))
            places, limit, results = running.popleft()
            while not results[0].done():
                time.sleep(POLL_SECONDS)
                yield []
            for place, result in zip(places, results, strict=True):
                tokens = result.result().hypotheses[0]
                is_cut = len(tokens) >= limit - 1 or len(sources[place]) > self._longest
                replies[place] = reply_line(self._tokenizer.text(tokens), CUT_OFF * is_cut)
        yield replies

    def _start(self, sources: list[list[str]]) -> tuple[int, list[Any]]:
        options, start = self._options, self._tokenizer.start
        longest = min(self._longest, max(map(len, sources)))
        limit = min(self._positions, round(options["max-length-factor"] * longest) + LENGTH_SLACK)
        return limit, self._translator.translate_batch(
            sources,
            [start] * len(sources) if start else None,
            asynchronous=True,
            beam_size=options["beam-size"],
            length_penalty=options["normalize"],
            max_input_length=self._longest,
            max_decoding_length=limit,
        )

    def score(self, pairs: Sequence[Sequence[str]]) -> list[float]:
        """The mean log-probability of each target's tokens, given its source."""
        sources, targets = zip(*pairs, strict=True)
        try:
            results = self._translator.score_batch(
                self._tokenizer.sources(sources),
                self._tokenizer.targets(targets),
                max_batch_size=self._options["mini-batch-words"] or 500,
                batch_type="tokens",
                max_input_length=self._longest,
            )
        except RuntimeError as error:
            raise failure(error) from error
        start = self._tokenizer.start
        return [
            fmean(each.log_probs[len(start) if each.tokens[:1] == start else 0 :])
            for each in results
        ]
