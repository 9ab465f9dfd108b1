"""Turn links between words into links between SentencePiece pieces, for guided alignment.

OpusTrainer runs this file as a program, so it imports nothing of this package.
"""

import sys
from bisect import bisect_left, bisect_right
from functools import lru_cache
from pathlib import Path

from sentencepiece import SentencePieceProcessor


class PieceAligner:
    """Links every piece of a source word to every piece of the target words it is linked to.

    Marian aborts on a link beyond the end of a sentence, so indices come only from encoding the
    very text that Marian will read. A word that is not found in that text is left unlinked.
    """

    def __init__(self, src_vocab_path: Path, trg_vocab_path: Path) -> None:
        self._src = SentencePieceProcessor(model_file=str(src_vocab_path))
        self._trg = SentencePieceProcessor(model_file=str(trg_vocab_path))

    def convert(
        self,
        src_text: str,
        trg_text: str,
        src_tokens_line: str,
        trg_tokens_line: str,
        links_line: str,
    ) -> str:
        """Pharaoh links (`0-0 1-2`) over pieces, sorted; empty if there are none."""
        if not links_line:
            return ""
        src = _pieces_of_words(self._src, src_text, src_tokens_line)
        trg = _pieces_of_words(self._trg, trg_text, trg_tokens_line)
        links = {
            (a, b)
            for i, j in map(_parse, links_line.split())
            if i < len(src) and j < len(trg)
            for a in src[i]
            for b in trg[j]
        }
        return " ".join(map(_format, sorted(links)))


def _pieces_of_words(vocab: SentencePieceProcessor, text: str, tokens_line: str) -> list[range]:
    """For each word, the pieces that overlap it. Offsets count characters before normalisation."""
    offsets = vocab.encode(text, return_type="offset_mapping")["offsets"]
    starts = [start for start, _ in offsets]
    # All but the last of the pieces that spell one character, such as its bytes, have no width.
    ends = [end if end > start else start + 1 for start, end in offsets]
    pieces, position = [], 0
    for word in tokens_line.split():
        start = text.find(word, position)
        if start < 0:
            pieces.append(range(0))
            continue
        position = start + len(word)
        pieces.append(range(bisect_right(ends, start), bisect_left(starts, position)))
    return pieces


@lru_cache(maxsize=1 << 16)
def _parse(link: str) -> tuple[int, int]:
    i, j = link.split("-")
    return int(i), int(j)


@lru_cache(maxsize=1 << 16)
def _format(link: tuple[int, int]) -> str:
    return f"{link[0]}-{link[1]}"


def main() -> None:
    """With the two vocabularies as arguments, turn lines of `convert`'s fields into Marian's."""
    aligner = PieceAligner(*map(Path, sys.argv[1:]))
    for line in sys.stdin.buffer:
        fields = line[:-1].decode().split("\t")
        sys.stdout.buffer.write(f"{fields[0]}\t{fields[1]}\t{aligner.convert(*fields)}\n".encode())


if __name__ == "__main__":
    main()
