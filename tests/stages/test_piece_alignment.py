import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from tests.stages.toy_student import toy_pairs
from translations_taskgraph.stages.modelling.feed.piece_alignment import PieceAligner
from translations_taskgraph.stages.text.words import split_words


@pytest.fixture(scope="module", params=[True, False], ids=["bytes", "unknown"])
def vocab(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("vocab") / "vocab.spm"
    with path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=(f"{src}, {trg}." for src, trg in toy_pairs(300)),
            model_writer=file,
            vocab_size=1000,
            hard_vocab_limit=False,
            byte_fallback=request.param,
            minloglevel=2,
        )
    return path


def as_pairs(links):
    return [tuple(map(int, link.split("-"))) for link in links.split()]


@pytest.mark.parametrize(
    ("word", "spelled"), [(0, "bandon"), (1, ","), (2, "mon"), (3, "..."), (4, "kan")]
)
def test_a_word_is_linked_through_exactly_its_pieces(vocab, word, spelled):
    # Normalisation drops spaces, narrows letters and expands the ellipsis, so offsets shift.
    text = "  bandon,  ｍｏｎ… kan"
    tokens = " ".join(split_words(text))
    processor = SentencePieceProcessor(str(vocab))

    links = as_pairs(PieceAligner(vocab, vocab).convert(text, text, tokens, tokens, f"{word}-4"))

    ids = processor.encode(text)
    assert processor.decode([ids[i] for i, _ in links]) == spelled
    assert {j for _, j in links} == {len(ids) - 1}


def test_every_piece_of_an_unknown_character_is_linked(vocab):
    pieces = SentencePieceProcessor(str(vocab)).encode("ban北 kan")
    links = PieceAligner(vocab, vocab).convert("ban北 kan", "MOT", "ban 北 kan", "MOT", "1-0")
    assert as_pairs(links) == [(i, 0) for i in range(1, len(pieces) - 1)]


@pytest.mark.slow
def test_links_stay_in_range_whatever_the_text(vocab):
    aligner, processor = PieceAligner(vocab, vocab), SentencePieceProcessor(str(vocab))
    texts = st.text() | st.text("ban ▁\u200b\u0301…ﷺ𠮷")
    every_link = " ".join(f"{i}-{j}" for i in range(8) for j in range(8))

    @settings(derandomize=True, deadline=None, database=None)
    @given(texts, texts, texts)
    def check(src, trg, other):
        for tokens in (" ".join(split_words(src)), other):
            links = aligner.convert(src, trg, tokens, " ".join(split_words(trg)), every_link)
            sizes = len(processor.encode(src)), len(processor.encode(trg))
            assert all(i < sizes[0] and j < sizes[1] for i, j in as_pairs(links))

    check()
