"""Drop what an outside model got wrong: on a sample before any long work, and in the corpus."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import Any

import regex
from msgspec.structs import replace

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.outside_models import licence_warning
from translations_taskgraph.stages.context import BadInput, Context, Input
from translations_taskgraph.stages.data.chunking import chunk_sizes
from translations_taskgraph.stages.data.cleaners.identification import identifier
from translations_taskgraph.stages.data.cleaners.rules import OTHER_CHINESE, Rules
from translations_taskgraph.stages.outside.description import (
    DESCRIPTION,
    REPLIES,
    Description,
    reply_text,
)
from translations_taskgraph.stages.outside.tokens import with_languages
from translations_taskgraph.stages.outside.translating import Access, replies_to
from translations_taskgraph.stages.text.blocks import (
    BLOCK_LINES,
    Block,
    decode,
    encode,
    map_in_order,
)
from translations_taskgraph.stages.text.corpus import (
    corpus_name,
    corpus_size,
    read_lines,
    uneven,
)
from translations_taskgraph.stages.text.faults import loops
from translations_taskgraph.stages.text.funnel import DROPPED, Funnel
from translations_taskgraph.stages.text.rounds import write_kept

TRIED_SENTENCES = 32
UNUSUAL_SHARE = 0.1
_RULES = ("untranslated", "length ratio", "wrong script", OTHER_CHINESE, "wrong language")
_TRANSLATION = "translat|übersetz|tradu[ckiz]|vertal|tłumacz|перев[ое]д|翻[译譯訳]|번역|ترجم"
_REMARK = regex.compile(
    r"^(sure|certainly|of course|okay)\W+here\b.*translat|[(\[]note\b|\bas an ai\b|```", regex.I
)
_QUOTES = regex.compile(r"[\"\p{Pi}\p{Pf}„「」]")


def _is_about_wording(text: str) -> bool:
    """Whether it quotes two phrases, as if to say that one translates the other."""
    return len(_QUOTES.findall(text)) >= 4 and bool(regex.search(_TRANSLATION, text, regex.I))


class Screen:
    """Judges replies. `languages` are those that the model reads and writes."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._rules = Rules(languages, _RULES, has_source=False)
        locale = import_module("icu").Locale
        target = locale(Language.parse(languages[1]).code)
        names = [regex.escape(target.getDisplayLanguage(each)) for each in (locale("en"), target)]
        self._label = regex.compile(
            rf"({_TRANSLATION})[^.:：]{{0,60}}[:：]|^\W*(in )?({'|'.join(names)})\W*[:：]", regex.I
        )

    def __call__(self, block: Block) -> tuple[Block, Funnel]:
        """The sources and translations to keep, from a column of sources and one of replies."""
        kept, funnel = [], Funnel()
        for source, reply in zip(*map(decode, block), strict=True):
            if reason := self._fault(source, *reply.split("\t")):
                funnel.lines_in += 1
                funnel.drop(reason, 1, [(source, reply_text(reply))])
            else:
                kept.append((source, reply_text(reply)))
        if not kept:
            return [b"", b""], funnel
        columns, counts = self._rules.clean([encode(side) for side in zip(*kept, strict=True)])
        funnel.add(counts)
        return columns, funnel

    def _fault(self, source: str, fault: str, text: str = "", *more_lines: str) -> str:
        if fault or not text:
            return fault or "empty"
        if text in more_lines or (loops(text) and not loops(source)):
            return "repeated"
        return "chatty" if more_lines or self._is_chatty(source, text) else ""

    def _is_chatty(self, source: str, text: str) -> bool:
        """Whether the text has a remark, a label, quotation marks or its source added to it."""
        return bool(
            (_REMARK.search(text) and not regex.search(r"[(\[（`]|\b(AI|KI|IA)\b", source))
            or (self._label.search(text) and not regex.search("[:：]", source))
            or (_is_about_wording(text) and not _QUOTES.search(source))
            or (_QUOTES.match(text) and _QUOTES.match(text[-1]) and not _QUOTES.search(source))
            or (source.count(" ") >= 3 and source in text and len(text) > len(source) + 10)
        )


def try_model(
    context: Context,
    model: Mapping[str, Any],
    server: Access,
    max_dropped: float,
    backward: bool | None = None,
    parameters: int | None = None,
) -> None:
    """Describe the model for later tasks, and fail unless it translates a few sentences.

    `parameters` is the model's stated size, which plans read from this task.
    """
    languages = context.languages[::-1] if backward else context.languages
    if converted := context.optional("converted"):
        described = with_languages(
            converted, replace(Description.of(converted), **model), languages
        )
        size = converted.path("model.bin").stat().st_size  # A weight takes one byte.
        if parameters and not size / 2 < parameters < size * 2:
            context.warn(f"the plan's hours are off, since `parameters` should be about {size:,}")
        for name in set(converted.names) - {DESCRIPTION}:
            context.pass_on(converted.path(name), name)
    else:
        described = Description(**model)
    described.write(context.out)
    if warning := licence_warning(described.licence):
        context.warn(f"{described.name} {warning}")
    names = [file.name for file in context.out.iterdir()]
    own = Input(described.name, names, context.out.joinpath, lambda _: 0)
    devset = context.input("devset").path(corpus_name(languages[0]))
    sources = list(islice(read_lines(devset), TRIED_SENTENCES))
    replies = replies_to(context, own, server, sources)
    (_, kept), funnel = Screen(languages)([encode(sources), encode(replies)])
    if found := identifier().other_language(decode(kept), Language.parse(languages[1])):
        context.warn(f"{described.name} seems to write {found[0]}, and not {languages[1]}")
    context.log(f"Tried {described.name} on the validation set, and {funnel}.")
    _require(funnel, max_dropped, f"{described.name} does not translate {' to '.join(languages)}")


def screen(context: Context, max_dropped: float, backward: bool = False) -> None:
    """Pair each sentence of a corpus with its reply, and keep the pairs that pass."""
    languages = context.languages[::-1] if backward else context.languages
    corpus, chunks = context.input("corpus"), context.inputs("replies")
    total = corpus_size(corpus, languages[:1])
    for chunk, size in zip(chunks, chunk_sizes(total, len(chunks)), strict=True):
        if (found := chunk.lines(REPLIES)) != size:
            raise uneven({f"the chunk of {corpus.label}": size, chunk.label: found})
    sources = read_lines(corpus.path(corpus_name(languages[0])))
    replies = chain.from_iterable(read_lines(chunk.path(REPLIES)) for chunk in chunks)

    def blocks() -> Iterator[Block]:
        while column := encode(islice(sources, BLOCK_LINES)):
            yield [column, encode(islice(replies, BLOCK_LINES))]

    screened = partial(map_in_order, Screen(languages), cpus=context.cpus)
    targets = [context.out / corpus_name(language) for language in languages]
    funnel = write_kept(context, "screening", blocks(), total, screened, targets)
    funnel.publish(dataclasses.replace(context, languages=languages))
    _require(funnel, max_dropped, "too few of the model's translations are usable")
    if funnel.dropped.total() > UNUSUAL_SHARE * total:
        context.warn(f"many of the model's translations are unusable: {funnel}. See {DROPPED}")


def _require(funnel: Funnel, max_dropped: float, problem: str) -> None:
    if funnel.dropped.total() > max_dropped * funnel.lines_in:
        examples = "".join(
            f"\n  {reason}: " + rows[0].replace("\t", "  ->  ")
            for reason, rows in funnel.samples.items()
        )
        raise BadInput(
            f"{problem}: {funnel}. Check the model's languages, their direction and `prompt`, "
            f"or raise `max-dropped` above {max_dropped:g} to go on{examples}"
        )
