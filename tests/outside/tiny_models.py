"""Run in the environment of transformers: python tiny_models.py FOLDER CONVERTER TEXTS.json

For each family that uses language tokens, it trains a tiny model to translate a few sentences
between three languages, with that family's own tokenizer and conventions. The model is left in
FOLDER/<family>, and converted in FOLDER/<family>-converted.
"""

import io
import json
import runpy
import sys
from pathlib import Path

import sentencepiece
import torch
import transformers

root, convert = Path(sys.argv[1]), runpy.run_path(sys.argv[2])["convert"]
TEXTS = json.loads(Path(sys.argv[3]).read_bytes())
DIRECTIONS = [("en", "de"), ("en", "ru"), ("de", "en")]
SHAPE = {"d_model": 32, "max_position_embeddings": 128, "dropout": 0, "attention_dropout": 0}
for side in ("encoder", "decoder"):
    SHAPE |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 64}
    SHAPE[f"{side}_layerdrop"] = 0


def pieces(file, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([line for lines in TEXTS.values() for line in lines] * 5),
        model_writer=model,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
        **options,
    )
    file.write_bytes(model.getvalue())
    loaded = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [loaded.id_to_piece(number) for number in range(loaded.vocab_size())]


def write_vocab(folder, tokens):
    numbers = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    (folder / "vocab.json").write_text(json.dumps(numbers))
    return str(folder / "vocab.json")


def forcing(tokenizer, codes):
    def encode(src, trg, source, target):
        tokenizer.src_lang, tokenizer.tgt_lang = codes[src], codes[trg]
        return tokenizer(source, text_target=target)

    return encode


def tagging(tokenizer, tags):
    return lambda src, trg, source, target: tokenizer(f"{tags[trg]} {source}", text_target=target)


def nllb(folder):
    pieces(folder / "sentencepiece.bpe.model", model_type="bpe")
    codes = {"en": "eng_Latn", "de": "deu_Latn", "ru": "rus_Cyrl", "no": "nob_Latn"}
    tokenizer = transformers.NllbTokenizer.from_pretrained(
        folder, additional_special_tokens=list(codes.values())
    )
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SHAPE)
    return tokenizer, config, forcing(tokenizer, codes)


def m2m(folder):
    tokens = pieces(file := folder / "sentencepiece.bpe.model", model_type="bpe")
    vocab = write_vocab(folder, ["<s>", "<pad>", "</s>", "<unk>", *tokens])
    tokenizer = transformers.M2M100Tokenizer(vocab, str(file))
    size = max(tokenizer.lang_token_to_id.values()) + 1 + tokenizer.num_madeup_words
    config = transformers.M2M100Config(vocab_size=size, **SHAPE)
    return tokenizer, config, forcing(tokenizer, {code: code for code in TEXTS})


def mbart(folder):
    pieces(folder / "sentencepiece.bpe.model")
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(folder)
    config = transformers.MBartConfig(vocab_size=len(tokenizer), decoder_start_token_id=2, **SHAPE)
    return tokenizer, config, forcing(tokenizer, {"en": "en_XX", "de": "de_DE", "ru": "ru_RU"})


def madlad(folder):
    tags = {code: f"<2{code}>" for code in TEXTS}
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    pieces(folder / "spiece.model", user_defined_symbols=list(tags.values()), **special)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0)
    shape = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(
        vocab_size=len(tokenizer), dropout_rate=0, decoder_start_token_id=0, **shape
    )
    return tokenizer, config, tagging(tokenizer, tags)


def opus(folder):
    tags = {"en": ">>eng<<", "de": ">>deu<<", "ru": ">>rus<<"}
    tokens = pieces(folder / "source.spm") + pieces(folder / "target.spm", model_type="bpe")
    vocab = write_vocab(folder, ["</s>", "<unk>", *tags.values(), *tokens, "<pad>"])
    files = [str(folder / f"{side}.spm") for side in ("source", "target")]
    tokenizer = transformers.MarianTokenizer(*files, vocab, source_lang="gmw", target_lang="ine")
    last = len(tokenizer) - 1
    ids = {"pad_token_id": last, "decoder_start_token_id": last, "eos_token_id": 0}
    ids |= {"scale_embedding": True, "init_std": 0.1}  # Or the positions drown the tokens.
    config = transformers.MarianConfig(vocab_size=last + 1, **ids, **SHAPE)
    return tokenizer, config, tagging(tokenizer, tags)


def padded(rows, filler):
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])


def trained(family, config, batch):
    """So small a model can get stuck, on one processor and not on another. It then starts again."""
    for seed in range(1, 11):
        torch.manual_seed(seed)
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
        optimizer = torch.optim.Adam(model.parameters(), 0.005)
        for _ in range(500):
            result, labels = model(**batch), batch["labels"]
            chances = result.logits.softmax(-1).gather(-1, labels.clamp(min=0)[..., None])
            if chances[labels >= 0].min() > 0.95:
                return model
            optimizer.zero_grad()
            result.loss.backward()
            if family is opus:  # Marian starts the decoder with zeros, which <pad> stands for.
                model.get_input_embeddings().weight.grad[config.pad_token_id] = 0
            optimizer.step()
    sys.exit(f"No {family.__name__} model has learned its sentences.")


torch.set_num_threads(1)
for family in (nllb, m2m, mbart, madlad, opus):
    (folder := root / family.__name__).mkdir()
    tokenizer, config, encode = family(folder)
    tokenizer.save_pretrained(folder)
    rows = [
        encode(src, trg, *pair)
        for src, trg in DIRECTIONS
        for pair in zip(TEXTS[src], TEXTS[trg], strict=True)
    ]
    sources = padded([row["input_ids"] for row in rows], config.pad_token_id)
    batch = {"input_ids": sources, "attention_mask": sources != config.pad_token_id}
    batch["labels"] = padded([row["labels"] for row in rows], -100)
    shifted = [[config.decoder_start_token_id, *row["labels"][:-1]] for row in rows]
    batch["decoder_input_ids"] = padded(shifted, config.pad_token_id)
    if family in (nllb, m2m, mbart):  # The target's language is given, and cannot be learned.
        batch["labels"][:, 0] = -100
    model = trained(family, config, batch)
    model.save_pretrained(folder)
    convert(folder, root / f"{family.__name__}-converted")
    known = {"tokens": [tokenizer.convert_ids_to_tokens(row["input_ids"]) for row in rows]}
    (root / f"{family.__name__}.json").write_text(json.dumps(known))
