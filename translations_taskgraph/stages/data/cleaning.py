"""Normalise a dataset, drop the lines that break a rule, and warn if the result is suspect."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from translations_taskgraph.config.languages import Language
from translations_taskgraph.stages.context import Context
from translations_taskgraph.stages.data.cleaners import monocleaner
from translations_taskgraph.stages.data.cleaners.fluency import write_fluency
from translations_taskgraph.stages.data.cleaners.identification import identifier
from translations_taskgraph.stages.data.cleaners.rules import Rules
from translations_taskgraph.stages.text.blocks import (
    map_in_order,
    output_paths,
    read_blocks,
)
from translations_taskgraph.stages.text.corpus import SCORES, corpus_paths, corpus_size
from translations_taskgraph.stages.text.funnel import DROPPED, Funnel
from translations_taskgraph.stages.text.rounds import write_kept
from translations_taskgraph.stages.text.sampling import sample_rows

UNUSUAL_SHARE, UNUSUAL_LINES = 0.1, 5
"""One filter should not take more than this share of a dataset, unless those are very few lines."""
IDENTIFIED_LINES = 2000


def clean_parallel(context: Context, opuscleaner: object, trusted: bool | None = None) -> None:
    """`opuscleaner` is None for our own rules, "defaults", or the dataset's own pipeline."""
    _clean(context, opuscleaner, trusted, has_source=True)


def clean_mono(
    context: Context, scorer: str | None, trusted: bool | None = None, convert: bool | None = None
) -> None:
    """`convert` is set for Chinese source text, whose lines in the other script are converted."""
    command = monocleaner.prepare(context) if scorer == "monocleaner" else None
    kept, (text,) = _clean(context, None, trusted, bool(convert)), output_paths(context)
    if command:
        monocleaner.write_scores(context, command, text, kept)
    elif scorer:
        write_fluency(text, kept, context.out / SCORES, context.cpus)


def _clean(context: Context, opuscleaner: object, trusted: bool | None, has_source: bool) -> int:
    corpus = context.input("corpus")
    total = corpus_size(corpus, context.languages)
    paths = corpus_paths(corpus, context.languages)
    if trusted or opuscleaner is None:
        rules = Rules(context.languages, {"empty"} if trusted else None, has_source)
        cleaned = partial(map_in_order, rules.clean, cpus=context.cpus)
    else:
        from translations_taskgraph.stages.data.cleaners.opuscleaner import clean

        cleaned = partial(clean, context, given=opuscleaner)
    blocks = read_blocks(paths)
    funnel = write_kept(context, "cleaning", blocks, total, cleaned, output_paths(context))
    funnel.publish(context)
    _warn_of_losses(context, funnel)
    _warn_of_other_languages(context, paths, total)
    return funnel.lines_out


def _warn_of_losses(context: Context, funnel: Funnel) -> None:
    if not funnel.lines_out:
        context.warn(f"cleaning left nothing of this dataset: {funnel}")
    elif funnel.lines_out < funnel.lines_in / 2:
        context.warn(f"cleaning dropped most of this dataset: {funnel}. Check its languages")
    else:
        for reason, count in funnel.dropped.most_common():
            if count >= UNUSUAL_LINES and count > UNUSUAL_SHARE * funnel.lines_in:
                context.warn(
                    f'the filter "{reason}" dropped {count / funnel.lines_in:.0%} of this dataset,'
                    f" which is unusual. Read the task's {DROPPED}, and if those lines are good,"
                    " list the dataset under experiment.trusted-datasets"
                )


def _warn_of_other_languages(context: Context, paths: Sequence[Path], total: int) -> None:
    """The rules let a language's relatives pass, so a dataset that is all in one would be kept."""
    columns = zip(*sample_rows(paths, total, IDENTIFIED_LINES), strict=True)
    for tag, lines in zip(context.languages, columns, strict=False):
        if found := identifier().other_language(lines, Language.parse(tag)):
            context.warn(
                f"{found[1]:.0%} of this dataset's {tag} text looks like another language,"
                f" {_named(found[0])}. Check that the dataset is in {_named(tag)}"
            )


def _named(tag: str) -> str:
    locale = import_module("icu").Locale
    return f"{locale(tag).getDisplayLanguage(locale('en'))} ({tag})"
