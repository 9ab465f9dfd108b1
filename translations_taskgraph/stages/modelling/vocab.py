"""Train the SentencePiece vocabulary that every model of a run shares."""

import io
import re
import string
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby

from sentencepiece import (
    SentencePieceNormalizer,
    SentencePieceProcessor,
    SentencePieceTrainer,
    set_min_log_level,
)

from translations_taskgraph.config.languages import Language
from translations_taskgraph.stages.context import BadInput, Context, Input
from translations_taskgraph.stages.marian.names import vocab_name
from translations_taskgraph.stages.modelling.round_trip import check_round_trip
from translations_taskgraph.stages.text.blocks import BLOCK_LINES, read_blocks, split_lines
from translations_taskgraph.stages.text.corpus import corpus_paths, corpus_size

MULTIPLE = 8
"""Firefox's engine multiplies matrices eight columns at a time."""
BYTE_FALLBACK_FROM = 1000
"""In a smaller vocabulary, the 256 bytes would crowd out the pieces."""
THREADS = 16
"""Fixed, because the order in which threads' sums are added shows in the pieces' scores."""
MEASURED_PAIRS = 10_000
OWN_RULE = "nmt_nfc"

_COMMON = string.digits + ".,:;!?'\"()-%/"
_COMMON_IN_SCRIPTS = {
    "Arab": "،؛؟",
    "Armn": "։՝՞",
    "Beng Deva Guru Orya": "।",
    "Ethi": "።፣፤",
    "Hani Hans Hant Jpan": "、。，！？：；（）「」",
    "Khmr": "។",
    "Mymr": "၊။",
    "Tibt": "་།",
}
# The soft hyphen, the byte order mark and the word joiner. The other joiners are spelling.
_INVISIBLE = "\xad\ufeff\u2060"

Sample = Callable[[], Iterator[str]]


@dataclass(frozen=True)
class _Recipe:
    size: int
    norm_rule: str
    required: str
    """Characters that get a piece, however rare they are in the text."""
    byte_fallback: bool
    coverage: float = 0.9995
    """The share of the text whose characters get pieces, where bytes spell the rest."""
    padding: int = 0


def build_vocab(
    context: Context, size: int, split: bool, sample_size: int, norm_rule: str | None = None
) -> None:
    corpus = context.input("corpus")
    if not corpus_size(corpus, context.languages):
        raise BadInput(f"{corpus.label} is empty, so there is no text to build a vocabulary from")
    groups = [[context.src], [context.trg]] if split else [[context.src, context.trg]]
    for languages in groups:
        wanted = _Recipe(
            size, norm_rule or OWN_RULE, _common_characters(languages), size >= BYTE_FALLBACK_FROM
        )
        sample = partial(_sample, corpus, languages, sample_size)
        # A trial's few lines cannot fill the vocabulary, but its models must have their real size.
        model, recipe = _train_nearest(sample, wanted, keep_size=bool(context.trial_lines))
        _warn_of_shortfalls(context, " and ".join(languages), wanted, recipe)
        first = context.out / vocab_name(languages[0])
        first.write_bytes(model)
        for language in languages[1:]:
            context.pass_on(first, vocab_name(language))
        context.report.setdefault("pieces", {}).update(dict.fromkeys(languages, recipe.size))
        vocab = SentencePieceProcessor(model_proto=model)
        for language in languages:
            lines = list(_sample(corpus, [language], MEASURED_PAIRS))
            share = check_round_trip(context, vocab, language, lines)
            context.report.setdefault("unchanged", {})[language] = round(share, 4)


def _common_characters(languages: Sequence[str]) -> str:
    scripts = {Language.parse(language).script for language in languages}
    return _COMMON + "".join(
        marks for names, marks in _COMMON_IN_SCRIPTS.items() if scripts & set(names.split())
    )


def _warn_of_shortfalls(context: Context, names: str, wanted: _Recipe, made: _Recipe) -> None:
    if made.size < wanted.size:
        context.warn(
            f"the {names} text fills a vocabulary of {made.size:,} pieces, "
            f"not the {wanted.size:,} of spm-vocab-size"
        )
    if made.coverage < wanted.coverage or made.required != wanted.required:
        context.warn(
            f"{wanted.size:,} pieces are too few for the characters of the {names} text, its "
            "digits and its punctuation: raise experiment.spm-vocab-size"
        )


def _sample(corpus: Input, languages: Sequence[str], sentences: int) -> Iterator[str]:
    """Sample at most `sentences` in all, spread evenly over the corpus and its sides."""
    total = corpus_size(corpus, languages)
    wanted = min(total, max(1, sentences // len(languages)))
    # The sample's row k is the corpus's line k * total / wanted, rounded up.
    lines = (-(-k * total // wanted) for k in range(wanted))
    blocks = enumerate(read_blocks(corpus_paths(corpus, languages)))
    for number, chosen in groupby(lines, lambda line: line // BLOCK_LINES):
        columns = list(map(split_lines, next(block for n, block in blocks if n == number)))
        yield from (each[line % BLOCK_LINES].decode() for line in chosen for each in columns)


def _train_nearest(sample: Sample, recipe: _Recipe, keep_size: bool) -> tuple[bytes, _Recipe]:
    """Train by `recipe`, or by the nearest one that the text allows.

    With `keep_size`, unused pieces make up for all those that the text does not give.
    """
    recipe = replace(recipe, size=recipe.size - recipe.size % MULTIPLE)
    while True:
        try:
            return _train(sample, recipe), recipe
        except (RuntimeError, OSError, ValueError) as error:
            most = re.search(r"set it to a value <= (\d+)", str(error))
            least = re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error))
            if most and int(most[1]) < recipe.size and not recipe.padding:
                padding = recipe.size - int(most[1]) if keep_size else -int(most[1]) % MULTIPLE
                recipe = replace(recipe, size=int(most[1]) + padding, padding=padding)
            elif least and recipe.byte_fallback and recipe.coverage > 0.98:
                recipe = replace(recipe, coverage=0.98)  # The least that SentencePiece takes.
            elif least and recipe.required and not recipe.byte_fallback:
                recipe = replace(recipe, required="")
            elif least:
                raise BadInput(
                    f"a vocabulary of {recipe.size} pieces cannot hold the text's {least[1]} "
                    "characters: raise experiment.spm-vocab-size, or add training data"
                ) from error
            else:
                raise BadInput(f"SentencePiece cannot build the vocabulary: {error}") from error


def _train(sample: Sample, recipe: _Recipe) -> bytes:
    set_min_log_level(1)
    if recipe.norm_rule == OWN_RULE:
        normalizer = SentencePieceNormalizer(norm_map=_own_rule())
    else:
        normalizer = SentencePieceNormalizer(rule_name=recipe.norm_rule)
    # A model that is written to a file has that file's name inside it.
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=sample(),
        model_writer=model,
        vocab_size=recipe.size,
        bos_id=-1,
        eos_id=0,
        unk_id=1,
        control_symbols=[f"<unused{number}>" for number in range(recipe.padding)],
        byte_fallback=recipe.byte_fallback,
        # Without bytes to fall back on, a character that is left out can never be translated.
        character_coverage=recipe.coverage if recipe.byte_fallback else 1.0,
        required_chars=normalizer.normalize(recipe.required).strip("▁"),
        normalizer=normalizer,
        split_digits=True,
        num_threads=THREADS,
    )
    return model.getvalue()


@cache
def _own_rule() -> list[tuple[str, str]]:
    """Make a model's input look like cleaned text, and leave cleaned text as it is.

    SentencePiece's own rules either change nothing, or apply NFKC, which respells most lines of
    Chinese, Persian and Thai. This one composes letters (NFC), makes all white space plain, and
    removes invisible marks. It travels inside the vocabulary, so every engine applies it.
    """
    rule = dict.fromkeys(_INVISIBLE, "")
    for character in map(chr, range(sys.maxunicode + 1)):
        if character.isspace():
            rule[character] = " "
        elif not unicodedata.is_normalized("NFD", character):
            parts = unicodedata.normalize("NFD", character)
            last_apart = unicodedata.normalize("NFC", parts[:-1]) + parts[-1]
            rule |= {
                each: unicodedata.normalize("NFC", each) for each in (character, parts, last_apart)
            }
    return sorted((old, new) for old, new in rule.items() if old != new)
