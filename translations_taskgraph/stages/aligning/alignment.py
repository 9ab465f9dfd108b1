"""Find which words of each sentence pair translate one another.

Writes `tokens.<language>.zst`, the words of each line with spaces between them, and
`alignments.zst`, the links between those words (`0-0 1-2`), both with a line for every pair.
`priors.zst` lists a source word, a target word and how often they were linked.
"""

from collections.abc import Iterable
from pathlib import Path

from translations_taskgraph.stages.aligning.parts import PartAligner
from translations_taskgraph.stages.aligning.worker import LINKS, PRIORS, TOKENS, WordJob
from translations_taskgraph.stages.context import Context
from translations_taskgraph.stages.text.corpus import (
    ALIGNMENTS,
    concatenate,
    corpus_size,
    tokens_name,
    write_lines,
)
from translations_taskgraph.stages.text.spreading import WHOLE, Part, check_parts, finished_parts

PRIOR_PARTS = 4
"""Priors come from this many parts. The corpus is shuffled, and every later part reads them."""


def align(context: Context, write_priors: bool = False, part: Part = WHOLE) -> None:
    if finished_parts(context):
        _join_tasks(context)
        return
    earlier = context.optional("priors") if "priors" in context.given else None
    priors = earlier.path(PRIORS) if earlier else None
    aligner = PartAligner(
        context,
        context.input("corpus"),
        lambda number: WordJob(priors, write_priors and number < PRIOR_PARTS),
        part,
    )
    aligner.run()
    for language, name in zip(context.languages, TOKENS, strict=True):
        _join(aligner.results(name), context.out / tokens_name(language))
    _join(aligner.results(LINKS), context.out / ALIGNMENTS)
    if write_priors:
        _join(aligner.results(PRIORS), context.out / PRIORS)
    context.report["pairs"] = aligner.pairs


def _join_tasks(context: Context) -> None:
    corpus, parts = context.input("corpus"), finished_parts(context)
    pairs = context.report["pairs"] = corpus_size(corpus, context.languages)
    check_parts(context, ALIGNMENTS, pairs, corpus)
    for name in parts[0].names:
        _join((part.path(name) for part in parts if part.lines(name)), context.out / name)


def _join(parts: Iterable[Path], target: Path) -> None:
    concatenate(parts, target)
    if not target.stat().st_size:
        write_lines(target, [])
