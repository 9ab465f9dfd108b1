"""Split a corpus into chunks to translate, and join their translations in order."""

from collections.abc import Sequence
from pathlib import Path

from translations_taskgraph.stages.context import BadInput, Context
from translations_taskgraph.stages.text.corpus import (
    BUFFER,
    chunk_name,
    corpus_name,
    corpus_size,
    create_bytes,
    open_bytes,
    read_lines,
    uneven,
    write_lines,
)
from translations_taskgraph.stages.text.spreading import span


def chunk_sizes(lines: int, count: int) -> list[int]:
    """Divide `lines` among `count` chunks, whose sizes differ by one at most."""
    return [len(span((number, count), lines)) for number in range(1, count + 1)]


def split(context: Context, sides: Sequence[str], count: int) -> None:
    corpus = context.input("corpus")
    languages = [_language(context, side) for side in sides]
    lines = corpus_size(corpus, languages)
    for language in languages:
        chunks = [context.out / chunk_name(n, language) for n in range(1, count + 1)]
        path = corpus.path(corpus_name(language))
        _split_file(path, chunks, chunk_sizes(lines, count), context.cpus)
    context.report.update(lines_in=lines, lines_out=lines)


def _split_file(path: Path, chunks: Sequence[Path], sizes: Sequence[int], threads: int) -> None:
    with open_bytes(path) as stream:
        held = b""
        for chunk, size in zip(chunks, sizes, strict=True):
            with create_bytes(chunk, threads) as out:
                while size and (data := held or stream.read(BUFFER)):
                    found = data.count(b"\n")
                    held = data.split(b"\n", size)[-1] if found >= size else b""
                    out.write(data[: len(data) - len(held)])
                    size -= min(found, size)
            if size:
                raise BadInput(f"{path.name} has fewer than the {sum(sizes):,} lines it should")


def join(context: Context, original: str) -> None:
    corpus, translations = context.input("corpus"), context.inputs("translations")
    kept = _language(context, original)
    name = corpus_name(context.trg if original == "src" else context.src)
    lines = corpus_size(corpus, [kept])
    # Chunk by chunk: a line lost in one and gained in another would shift all between them.
    for chunk, size in zip(translations, chunk_sizes(lines, len(translations)), strict=True):
        if (found := chunk.lines(name)) != size:
            raise uneven({f"the chunk of {corpus.label}": size, f"{name} of {chunk.label}": found})
    with create_bytes(context.out / name, context.cpus) as out:
        for number, chunk in enumerate(translations, 1):
            with open_bytes(chunk.path(name)) as stream:
                while data := stream.read(BUFFER):
                    out.write(data)
            context.progress(done=number, total=len(translations))
    if context.trial_lines:
        _fill_blanks(context.out / name, corpus.path(corpus_name(kept)))
    context.pass_on(corpus.path(corpus_name(kept)), corpus_name(kept))
    context.report.update(lines_in=lines, lines_out=lines)


def _fill_blanks(translations: Path, originals: Path) -> None:
    """A trial's model may write nothing at all, which would leave the later stages no text."""
    pairs = list(zip(read_lines(translations), read_lines(originals), strict=True))
    write_lines(translations, (new.strip() or old for new, old in pairs))


def _language(context: Context, side: str) -> str:
    """The language of a side. A monolingual task has the same one on both sides."""
    return context.languages[{"src": 0, "trg": -1}[side]]
