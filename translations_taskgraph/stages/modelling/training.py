"""The four trainings: backward model, teacher, student, and the student's finetuning."""

import filecmp
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor

from translations_taskgraph.config.marian.owned import VOCABS
from translations_taskgraph.stages.context import BadInput, Context, Input
from translations_taskgraph.stages.marian.files import (
    START,
    forbid_ending,
    is_joint,
    model_file,
    model_settings,
    vocab_files,
)
from translations_taskgraph.stages.marian.names import model_name, vocab_name
from translations_taskgraph.stages.marian.options import DEFAULT_SEED, Options
from translations_taskgraph.stages.modelling.budgets import advice
from translations_taskgraph.stages.modelling.feed.curriculum import (
    ORIGINAL,
    Curriculum,
    Phase,
    budget_of,
)
from translations_taskgraph.stages.modelling.feed.feeding import Feed, ShuffledCorpus
from translations_taskgraph.stages.modelling.feed.opustrainer import Modifiers, OpusTrainerFeed
from translations_taskgraph.stages.modelling.feed.prepared_feed import columns_of, find_prepared
from translations_taskgraph.stages.modelling.round_trip import check_round_trip
from translations_taskgraph.stages.modelling.trainer import Trainer
from translations_taskgraph.stages.modelling.training_state import TrainingState
from translations_taskgraph.stages.text.corpus import (
    corpus_size,
    read_corpus,
)

LENGTH_SAMPLE = 2000
ONE_PHASE: Sequence[Phase] = [{"mix": {ORIGINAL: 1.0}}]


def train_backward(context: Context, metric: str, options: Options) -> None:
    training = _Training(context, [context.trg, context.src], context.input("vocab"), options)
    training.add(ORIGINAL, context.input("corpus"))
    training.run("training-backward", ONE_PHASE, metric, *_start(context))
    _lengthen_in_trial(context, metric)


def train_teacher(
    context: Context,
    member: int,
    curriculum: Sequence[Phase],
    metric: str,
    options: Options,
    modifiers: Modifiers | None = None,
) -> None:
    training = _Training(
        context, context.languages, context.input("vocab"), options, modifiers, member
    )

    def add(name: str, corpus: Input) -> None:
        training.add(name, corpus, context.optional(f"{name}-alignments") if modifiers else None)

    add(ORIGINAL, context.input("original"))
    backtranslated = context.optional("backtranslated")
    if backtranslated and any("backtranslated" in phase["mix"] for phase in curriculum):
        add("backtranslated", backtranslated)
    training.run("training-teacher", curriculum, metric, *_start(context))
    _lengthen_in_trial(context, metric)


def train_student(
    context: Context,
    curriculum: Sequence[Phase],
    metric: str,
    options: Options,
    modifiers: Modifiers | None = None,
    mode: str | None = None,
) -> None:
    """With `mode`, a finished student is adapted."""
    training = _Training(context, context.languages, context.input("vocab"), options, modifiers)
    training.add(ORIGINAL, context.input("corpus"), context.input("alignments"), guide=True)
    start = context.input("start") if mode else None
    training.run("training-student", curriculum, metric, start, mode or "")


def finetune_student(
    context: Context,
    curriculum: Sequence[Phase],
    metric: str,
    options: Options,
    modifiers: Modifiers | None = None,
) -> None:
    student = context.input("student")
    training = _Training(context, context.languages, student, options, modifiers)
    training.add(ORIGINAL, context.input("corpus"), context.input("alignments"), guide=True)
    training.run("training-student-finetuned", curriculum, metric, student, "init")


def _lengthen_in_trial(context: Context, metric: str) -> None:
    """After a few updates a model may write a word or two, and later stages would seem fast."""
    if context.trial_lines:
        forbid_ending(context.out / model_name(metric))


def _start(context: Context) -> tuple[Input | None, str]:
    start = context.optional("start")
    return start, json.loads(start.path(START).read_text())["mode"] if start else ""


class _Training:
    def __init__(
        self,
        context: Context,
        languages: Sequence[str],
        vocab: Input,
        options: Options,
        modifiers: Modifiers | None = None,
        member: int = 1,
    ) -> None:
        self.context, self.languages, self.modifiers = context, languages, modifiers
        self.vocabs = vocab_files(vocab, languages)
        self.seed = int(options.get("seed") or DEFAULT_SEED) + member - 1
        self.budget = budget_of(options)
        self.options: dict[str, Any] = {**options, "seed": self.seed}
        self.options.pop("guided-alignment", None)
        self.corpora: dict[str, ShuffledCorpus] = {}

    def add(
        self, name: str, corpus: Input, alignments: Input | None = None, guide: bool = False
    ) -> None:
        """`alignments` place inline noise and, with `guide`, guide the model's attention."""
        if not corpus_size(corpus, self.languages):
            if name == ORIGINAL:
                raise BadInput(f"{corpus.label} is empty, so there is nothing to train on")
            self.context.warn(f"{corpus.label} is empty, and is left out of the training")
            return
        guide = guide and self.options.get("guided-alignment-weight") != 0
        columns = columns_of(
            corpus, alignments if guide or self.modifiers else None, self.languages
        )
        blocks = find_prepared(self.context, columns) or [each.path(file) for each, file in columns]
        if guide:
            self.options["guided-alignment"] = "2"
        # OpusTrainer changes the text, so links between pieces are then made after it.
        vocabs = self.vocabs if guide and not self.modifiers else ()
        self.corpora[name] = ShuffledCorpus(self.context, name, blocks, self.seed, vocabs)

    def run(
        self,
        section: str,
        phases: Sequence[Phase],
        metric: str,
        start: Input | None = None,
        mode: str = "",
    ) -> None:
        """`section` is the one of `marian-args` that the options come from."""
        context = self.context
        self._check_text()
        # Early stopping follows the first metric.
        metrics = list(dict.fromkeys([metric, *_as_list(self.options.get("valid-metrics", []))]))
        options = {**self.options, "valid-metrics": metrics, **self._architecture(start)}
        files = {"devset.tsv": self._write_devset()}
        files |= zip(VOCABS, self.vocabs, strict=True)
        sizes = {name: corpus.size for name, corpus in self.corpora.items()}
        curriculum = Curriculum(phases, sizes, self.budget)
        state = TrainingState(context, metrics)
        if context.extends and not state.progress:
            state.extend(*context.extends, phase=len(curriculum.phases) - 1)
        if start and mode == "init":
            options["pretrained-model"] = "start.npz"
            files["start.npz"] = model_file(start)
        elif start and not state.progress:
            state.inherit(start)
        trainer = Trainer(context, state, curriculum, self.corpora, options, files, self._feed())
        trainer.train()
        state.write_model()
        for language, vocab in zip(self.languages, self.vocabs, strict=True):
            context.pass_on(vocab, vocab_name(language))
        best = (state.progress.get("validators") or {}).get(metric)
        context.report |= {"updates": state.update, "lines": state.position.fed}
        context.report["validation"] = {metric: float(best["last-best"])} if best else {}
        if context.extends:
            shorter, ending = context.extends
            if filecmp.cmp(model_file(shorter), context.out / model_name(metric), shallow=False):
                context.report["validation"] = ending["validation"]
        context.report["ending"] = trainer.ending
        if trainer.was_improving and not context.trial_lines:
            context.warn(advice(section, self.options, trainer.ending["phases"]))

    def _feed(self) -> Callable[..., Feed]:
        if not self.modifiers:
            return Feed
        vocabs = self.vocabs if "guided-alignment" in self.options else ()
        return partial(OpusTrainerFeed, self.context, self.modifiers, self.seed, vocabs)

    def _check_text(self) -> None:
        vocabs = [SentencePieceProcessor(model_file=str(vocab)) for vocab in self.vocabs]
        corpus = self.corpora[ORIGINAL]
        lines = islice(corpus.lines(0), min(corpus.size, LENGTH_SAMPLE))
        sample = [line.decode().rstrip("\n").split("\t") for line in lines]
        # A vocabulary that the config gives, or that comes with a model, first meets the text here.
        check_round_trip(self.context, vocabs[1], self.languages[1], [row[1] for row in sample])
        self._check_lengths(vocabs, sample)

    def _check_lengths(self, vocabs: list[SentencePieceProcessor], sample: list[list[str]]) -> None:
        """Marian skips long pairs in silence, and would wait for a short one without end."""
        if self.options.get("max-length-crop"):
            return
        limit = int(self.options.get("max-length", 100 if "task" in self.options else 50))
        long = sum(
            any(
                len(vocab.encode(text)) >= limit
                for vocab, text in zip(vocabs, fields, strict=False)
            )
            for fields in sample
        )
        message = (
            f"{long / len(sample):.0%} of the training pairs have more than {limit} pieces, "
            "and Marian skips those: raise `max-length` in marian-args"
        )
        if long == len(sample):
            raise BadInput(message)
        if long > len(sample) / 10:
            self.context.warn(message)

    def _architecture(self, start: Input | None) -> Mapping[str, Any]:
        """The options that the vocabulary or the starting model dictate."""
        if start:
            settings = model_settings(model_file(start))
            return {name: value for name, value in settings.items() if name != "version"}
        # A small corpus may not have filled the vocabulary's size, so Marian counts for itself.
        shape: dict[str, Any] = {"dim-vocabs": [0, 0]}
        if not is_joint(self.vocabs):
            shape |= {"tied-embeddings-all": False, "tied-embeddings-src": False}
            if self.options.get("tied-embeddings-all", "task" in self.options):
                shape["tied-embeddings"] = True
        return shape

    def _write_devset(self) -> Path:
        devset, file = self.context.input("devset"), self.context.work / "devset.tsv"
        if not corpus_size(devset, self.languages):
            raise BadInput(f"{devset.label} is empty: a training needs sets in datasets.devtest")
        with file.open("w", encoding="utf-8") as stream:
            stream.writelines("\t".join(row) + "\n" for row in read_corpus(devset, self.languages))
        return file


def _as_list(value: str | Sequence[str]) -> Sequence[str]:
    return value.split() if isinstance(value, str) else value
