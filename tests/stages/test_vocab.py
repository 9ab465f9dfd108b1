import random
import string
import unicodedata

import pytest
from sentencepiece import SentencePieceProcessor

from tests.stages.harness import corpus_folder, make_context
from tests.stages.marian_toys import contents, pairs
from translations_taskgraph.config.presets import with_preset
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.stages.modelling.vocab import _sample, build_vocab

SPELLINGS = {
    "zh": ["下雨了，所以我们待在家里。", "你要去哪里？", "她说：早上好！"],
    "fa": ["من به خانه می\u200cروم.", "بچه\u200cها نمی\u200cخوابند."],
    "th": ["ฉันดื่มน้ำทุกเช้า", "คำนี้สำคัญ"],
    "de": ["Die Wohnung misst 80 m².", "Gib 1½ Tassen dazu …", "Es sind 10⁶ Zellen™."],
    "si": ["ශ්\u200dරී ලංකාව"],
    "km": ["ខ្ញុំ\u200bទៅ\u200bផ្ទះ"],
    "ko": ["ㅋㅋ 좋아요"],
}


def build(tmp_path, rows, cpus=1, languages=("de", "en"), **settings):
    corpus = corpus_folder(tmp_path, rows, languages)
    context = make_context(tmp_path, {"corpus": corpus}, languages, cpus=cpus)
    build_vocab(context, **{"split": False, "sample_size": 10_000, **settings})
    return context


def load(context, language):
    return SentencePieceProcessor(model_file=str(context.out / f"vocab.{language}.spm"))


def test_a_joint_vocabulary_repeats_and_spells_unseen_characters(tmp_path):
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(900)]
    rows = [[" ".join(chance.choices(words, k=5)) for _ in "st"] for _ in range(800)]
    first, second = (build(tmp_path, rows, cpus, size=1000) for cpus in (1, 2))

    assert contents(first.out) == contents(second.out)
    assert len(set(contents(first.out).values())) == 1
    vocab = load(first, "en")
    assert (vocab.vocab_size(), vocab.eos_id(), vocab.unk_id()) == (1000, 0, 1)
    assert vocab.decode(vocab.encode("猫")) == "猫"


def test_a_small_corpus_gets_a_multiple_of_eight(tmp_path):
    context = build(tmp_path, pairs(100), size=32_000, split=True)

    german, english = load(context, "de"), load(context, "en")
    assert german.vocab_size() % 8 == english.vocab_size() % 8 == 0
    assert german.piece_to_id("z") != german.unk_id() == english.piece_to_id("z")
    assert "not the 32,000" in context.report["warnings"][0]


@pytest.mark.parametrize("wanted", [1, 2, 7, 8193, 19_999, 20_000])
def test_the_sample_has_the_lines_that_the_first_release_took(tmp_path, wanted):
    rows = [(f"ä\r{n}", f"b\u2028{n}") for n in range(20_000)]
    corpus = make_context(tmp_path, {"corpus": corpus_folder(tmp_path, rows)}).input("corpus")
    taken = [text for n, row in enumerate(rows) if n * wanted % len(rows) < wanted for text in row]
    assert list(_sample(corpus, ["de", "en"], 2 * wanted)) == taken


def test_the_sample_reaches_the_end_of_the_corpus(tmp_path):
    context = build(tmp_path, pairs(500) + [("ñandú", "rhea")] * 500, size=64, sample_size=100)
    vocab = load(context, "de")
    assert vocab.unk_id() not in vocab.encode("ñandú hund")


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (pairs(50), {"size": 8}, "raise experiment.spm-vocab-size"),
        (pairs(50), {"size": 32, "norm_rule": "nfkz"}, "nfkz"),
        ([], {"size": 32}, "is empty"),
    ],
)
def test_bad_input_is_named(tmp_path, rows, settings, message):
    with pytest.raises(BadInput, match=message):
        build(tmp_path, rows, **settings)


def defaults(src, trg, preset="laptop"):
    experiment = with_preset({"experiment": {"src": src, "trg": trg, "preset": preset}})[
        "experiment"
    ]
    return {"size": experiment["spm-vocab-size"], "split": experiment.get("spm-vocab-split", False)}


def build_for(tmp_path, language, **settings):
    rows = [("Some English text.", line) for line in SPELLINGS[language]]
    return build(tmp_path, rows, languages=("en", language), **defaults("en", language), **settings)


@pytest.mark.parametrize("language", SPELLINGS)
def test_a_cleaned_line_comes_back_unchanged(tmp_path, language):
    context = build_for(tmp_path, language)
    vocab = load(context, language)

    assert vocab.decode(vocab.encode(SPELLINGS[language])) == SPELLINGS[language]
    assert context.report["unchanged"] == {"en": 1, language: 1}
    assert len(vocab) % 8 == 0


def test_raw_input_is_cut_like_cleaned_text(tmp_path):
    vocab, clean = load(build_for(tmp_path, "de"), "de"), "Việt Käse 한국 Wohnung"
    decomposed = unicodedata.normalize("NFD", clean)
    for raw in (decomposed, "\ufeff Vie\u0323\u0302t\xa0Käse\t\u3000한국  Woh\xadnung\r"):
        assert vocab.encode(raw) == vocab.encode(clean)


def test_a_rule_that_respells_the_text_is_shown_up(tmp_path):
    context = build_for(tmp_path, "de", norm_rule="nmt_nfkc")

    warning = context.report["warnings"][-1]
    assert "changes 100.0% of 3 sampled de lines" in warning
    assert "'Es sind 10⁶ Zellen™.' becomes 'Es sind 106 ZellenTM.' (U+2076)" in warning


@pytest.mark.parametrize("size", [128, 2000])
def test_digits_and_punctuation_have_pieces_that_the_text_lacks(tmp_path, size):
    vocab = load(build(tmp_path, pairs(50), languages=("en", "ja"), size=size), "ja")
    assert vocab.unk_id() not in vocab.piece_to_id(list("0123456789.,?!%()。、"))


def test_too_many_characters_are_spelled_in_bytes(tmp_path):
    rare = [("cat", chr(0x4E00 + number)) for number in range(900)]
    context = build(tmp_path, rare + [("a common line of text", "一二三")] * 2000, size=1000)

    assert context.report["unchanged"] == {"de": 1, "en": 1}
    assert "raise experiment.spm-vocab-size" in context.report["warnings"][-1]


@pytest.mark.parametrize(
    ("pair", "size", "split"),
    [
        ("de en", 2000, False),
        ("en ru", 4000, False),
        ("en ja", 8000, True),
        ("ko en", 8000, True),
        ("yue en", 8000, True),
        ("zh ja", 8000, False),
        ("en zh_latn", 2000, False),
    ],
)
def test_the_defaults_suit_the_scripts(pair, size, split):
    assert defaults(*pair.split()) == {"size": size, "split": split}
    assert defaults(*pair.split(), "production") == {"size": 32_000, "split": split}
