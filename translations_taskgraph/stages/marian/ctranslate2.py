"""Translate with a Marian transformer in CTranslate2."""

import json
import re
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from sentencepiece import SentencePieceProcessor

from translations_taskgraph.config.marian import options as marian
from translations_taskgraph.config.marian.ctranslate2 import EQUIVALENTS, obstacles
from translations_taskgraph.stages.context import BadInput, Context, GpuLost, Input, OutOfMemory
from translations_taskgraph.stages.marian.cublas import load_cublas
from translations_taskgraph.stages.marian.files import (
    SETTINGS_ITEM,
    model_file,
    model_settings,
    vocab_files,
)
from translations_taskgraph.stages.marian.options import Options
from translations_taskgraph.stages.marian.output_lines import tidy

MOST_SORTED_LINES = 100_000
"""More would save little padding, and a stopped task loses the lines that it is sorting."""
POSITIONS = 2048
"""The most pieces of a sentence, since the converted model holds a table of positions."""
LAYER_NORM_EPSILON = 1e-6
"""Marian's. The converter leaves CTranslate2's own, which is larger."""
PATIENCE = 2
"""Marian follows its best beam to the end. At 1, CTranslate2 often stops before that ends."""
POLL_SECONDS = 0.002


class _Batch(NamedTuple):
    places: list[int]
    results: list[Any]


class CTranslate2Decoder:
    def __init__(
        self, context: Context, models: Sequence[Input], languages: Sequence[str], options: Options
    ) -> None:
        self._context, self._models, self._languages = context, models, languages
        given = marian.implied({}, "decode") | dict(options)
        self._options = {name: given[name] for name in EQUIVALENTS}
        self.step = min(MOST_SORTED_LINES, given["mini-batch"] * given["maxi-batch"])
        """This many lines are batched among themselves, and neighbours can sway a result."""

    def translate(
        self, sentences: Iterable[str], nbest: bool = False
    ) -> Generator[list[str], None, None]:
        """One line for each sentence, in order, in lists that may be empty."""
        if len(self._models) != 1:
            raise BadInput("ctranslate2 cannot decode an ensemble: use teacher-decoder: marian")
        files = vocab_files(self._models[0], self._languages)
        source, target = (SentencePieceProcessor(model_file=str(file)) for file in files)
        folder = convert(self._models[0], [source, target], self._context.work / "ctranslate2")
        try:
            search = _Search(self._load(folder), source, target, self._options, nbest)
            self._context.begin_work()
            remaining = iter(sentences)
            while window := list(islice(remaining, self.step)):
                yield from search.translate(window)
        except RuntimeError as error:
            raise failure(error) from error

    def _load(self, folder: Path) -> Any:
        is_half = self._options["fp16"] or "float16" in self._options["precision"]
        return load_translator(self._context, folder, ["float16"] if is_half else [])


def load_translator(context: Context, folder: Path, gpu_types: Sequence[str]) -> Any:
    """On GPUs it computes in the first of `gpu_types` that they offer, or else in float32."""
    import ctranslate2

    if not (gpus := context.gpus):
        # One thread for each batch, so that no result depends on the number of cores.
        return ctranslate2.Translator(str(folder), inter_threads=context.cpus, intra_threads=1)
    if (found := ctranslate2.get_cuda_device_count()) < gpus:
        raise GpuLost(f"CTranslate2 finds {found} of this task's {gpus} GPUs")
    if problem := load_cublas():
        raise BadInput(problem)
    offered = ctranslate2.get_supported_compute_types("cuda")
    chosen = next((each for each in gpu_types if each in offered), "float32")
    return ctranslate2.Translator(
        str(folder), "cuda", device_index=list(range(gpus)), compute_type=chosen
    )


def in_batches(lengths: Mapping[int, int], options: Options) -> Iterator[list[int]]:
    """Group sentences' places in order. As in Marian, `mini-batch-words` overrides `mini-batch`."""
    words, batch, size = options["mini-batch-words"], [], 0
    for place, length in lengths.items():
        batch.append(place)
        size += length if words else 1
        if size >= (words or options["mini-batch"]):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Search:
    def __init__(
        self, translator: Any, source: Any, target: Any, options: Options, nbest: bool
    ) -> None:
        self._translator, self._source, self._target = translator, source, target
        self._options = options
        self._source_names = _names(source)
        names = _names(target)
        self._target_ids = {name: number for number, name in enumerate(names)}
        controls = (target.piece_to_id(f"<0x{byte:02X}>") for byte in range(0x20))
        special = [[names[piece]] for piece in controls if target.is_byte(piece)]
        self._arguments = {
            "beam_size": options["beam-size"],
            "patience": PATIENCE,
            "num_hypotheses": options["beam-size"] if nbest else 1,
            "length_penalty": options["normalize"],
            "disable_unk": not options["allow-unk"],
            "suppress_sequences": None if options["allow-special"] else special or None,
            "max_input_length": min(POSITIONS, options["max-length"]),
        }

    def translate(self, sentences: list[str]) -> Iterator[list[str]]:
        """Empty lists while the work goes on, and then the lines."""
        longest = self._arguments["max_input_length"] - 1  # The end of the sentence counts too.
        sources = [pieces[:longest] for pieces in self._source.encode(sentences)]
        lines = [""] * len(sentences)
        running: deque[_Batch] = deque()
        for places in self._batches(sources):
            running.append(_Batch(places, self._start([sources[place] for place in places])))
            # Enough to keep each device busy, and few enough for a stop to be prompt.
            if len(running) > 2 * self._translator.num_translators:
                yield from self._finish(running.popleft(), lines)
        for batch in running:
            yield from self._finish(batch, lines)
        yield lines

    def _batches(self, sources: list[list[int]]) -> Iterator[list[int]]:
        places = [place for place, pieces in enumerate(sources) if pieces]
        if self._options["maxi-batch-sort"] != "none":
            places.sort(key=lambda place: -len(sources[place]))
        return in_batches({place: len(sources[place]) + 1 for place in places}, self._options)

    def _start(self, sources: list[list[int]]) -> list[Any]:
        limit = round(self._options["max-length-factor"] * (max(map(len, sources)) + 1))
        results: list[Any] = self._translator.translate_batch(
            [[self._source_names[piece] for piece in pieces] for pieces in sources],
            asynchronous=True,
            max_decoding_length=min(POSITIONS, max(1, limit)),
            **self._arguments,
        )
        return results

    def _finish(self, batch: _Batch, lines: list[str]) -> Iterator[list[str]]:
        yield []
        while not batch.results[0].done():
            time.sleep(POLL_SECONDS)
            yield []
        for place, result in zip(*batch, strict=True):
            lines[place] = "\t".join(
                tidy(self._target.decode([self._target_ids[name] for name in names]))
                for names in result.result().hypotheses
            )


def convert(model: Input, vocabs: Sequence[Any], folder: Path) -> Path:
    """Write `model` in CTranslate2's format, somewhere in `folder`."""
    from ctranslate2.converters.marian import MarianConverter

    settings = model_settings(model_file(model))
    if found := [obstacle for _, obstacle in obstacles(settings)]:
        raise BadInput(
            f"ctranslate2 cannot run {model.label}: {'; '.join(found)}. "
            "Set experiment.teacher-decoder to marian"
        )
    folder.mkdir(exist_ok=True)
    # The converter wants every setting, which older models lack, and exactly one NUL after them.
    text = yaml.safe_dump(marian.implied({}, "train") | settings).encode() + b"\0"
    ours = {SETTINGS_ITEM: np.frombuffer(text, np.int8), "Wpos": _positions(settings["dim-emb"])}
    with np.load(model_file(model)) as items:
        np.savez(folder / "model.npz", **{**items, **ours})
    listings = [folder / "source.yml", folder / "target.yml"]
    for listing, vocab in zip(listings, vocabs, strict=True):
        listing.write_text("".join(f"{name}: {n}\n" for n, name in enumerate(_names(vocab))))
    converted = folder / "converted"
    converter = MarianConverter(str(folder / "model.npz"), list(map(str, listings)))
    converter.convert(str(converted), force=True)
    (folder / "model.npz").unlink()
    config = json.loads((converted / "config.json").read_text())
    config["layer_norm_epsilon"] = LAYER_NORM_EPSILON
    (converted / "config.json").write_text(json.dumps(config))
    return converted


def _positions(dimension: int) -> Any:
    """Marian's encodings. The converter's own have other frequencies, which change translations."""
    half = dimension // 2
    angles = np.outer(np.arange(POSITIONS), np.exp(-np.arange(half) * np.log(1e4) / (half - 1)))
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def _names(vocab: Any) -> list[str]:
    """Pieces go by their numbers, since the converter misreads some spellings of real ones."""
    special = {vocab.eos_id(): "</s>", vocab.unk_id(): "<unk>"}
    return [special.get(number, f"p{number}") for number in range(vocab.get_piece_size())]


def failure(error: RuntimeError) -> Exception:
    message = f"CTranslate2 failed: {error}"
    if re.search("out of memory|ALLOC_FAILED|failed to allocate", str(error), re.I):
        return OutOfMemory(f"{message}. Lower `mini-batch-words` in marian-args")
    return GpuLost(message) if re.search("CUDA|cuBLAS", str(error)) else RuntimeError(message)
