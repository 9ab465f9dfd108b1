"""OpusTrainer's command, with modifiers that keep the links between words right.

This runs in OpusTrainer's environment, so it imports nothing of this package. A line holds a
source, a target and, optionally, the words of each and the links between those.

OpusTrainer's own upkeep of links takes words to lie between spaces, and its inline noise shifts
the wrong ones where links cross. So its modifiers are shown the plain text, and the words are
followed here, character by character.
"""

import json
import os
import random
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from importlib import import_module
from itertools import groupby
from typing import Any

Modify = Callable[[list[str]], Iterable[str]]
Link = tuple[int, int]
Owners = list[int]
"""For each character of a text, the number of the word that it belongs to."""
NO_WORD = -1
CAPITALS = "TRANSLATIONS_CAPITALS"
"""This variable holds, as JSON, each side's `Language.capitals` for the two modifiers of case."""


def modify_text(modify: Modify, line: str) -> Iterator[str]:
    """The line as `modify` leaves it, after any lines of noise that it adds."""
    source, target, *aligned = line.split("\t")
    pair = f"{source}\t{target}"
    *added, modified = modify([pair])
    for noise in added:
        words = noise.partition("\t")[0].split()
        if words:
            links = _format((n, n) for n in range(len(words)))
            yield f"{noise}\t{noise}\t{links}" if aligned else noise
    texts = modified.split("\t")
    if modified == pair or not all(map(str.strip, [source, target, *texts])):
        yield line
    elif not aligned:
        yield modified
    else:
        olds = zip((source, target), aligned[:2], texts, strict=True)
        owners = [_follow(old, _owners(old, words), new) for old, words, new in olds]
        yield _line(texts, owners, _parse(aligned[2]))


def add_inline_noise(modify: Modify, probability: float, line: str) -> str:
    """Follow words that are linked only to each other with the noise that `modify` gives them."""
    source, target, *aligned = line.split("\t")
    drawn = [link for link in "".join(aligned[2:]).split() if random.random() < probability]
    if not drawn:
        return line
    texts, links = [source, target], _parse(aligned[2])
    words = [side.split() for side in aligned[:2]]
    owners = [_owners(*side) for side in zip(texts, aligned[:2], strict=True)]
    for number, (i, j) in enumerate(_parse(" ".join(drawn))):
        shared = sum(a == i or b == j for a, b in links) > 1
        if shared or i not in owners[0] or j not in owners[1]:
            continue
        (modified,) = modify([f"{words[0][i]}\t{words[1][j]}\t0-0"])
        noise = modified.partition("\t")[0].split()[1:]
        for place, token in reversed(list(enumerate(noise))):
            new = len(line) * (number + 1) + place  # Beyond every word's number.
            links.append((new, new))
            for side, word in enumerate((i, j)):
                texts[side] = _insert(texts[side], owners[side], word, token, new)
    return _line(texts, owners, links)


def _insert(text: str, owners: Owners, after: int, token: str, number: int) -> str:
    end = len(owners) - owners[::-1].index(after)
    gap = " " if text[end : end + 1].strip() else ""
    owners[end:end] = [NO_WORD, *[number] * len(token), *[NO_WORD] * len(gap)]
    return f"{text[:end]} {token}{gap}{text[end:]}"


def _owners(text: str, words: str) -> Owners:
    owners, end = [NO_WORD] * len(text), 0
    for number, word in enumerate(words.split()):
        if (start := text.find(word, end)) >= 0:
            end = start + len(word)
            owners[start:end] = [number] * len(word)
    return owners


def _follow(old: str, owners: Owners, new: str) -> Owners:
    """The owners of the characters of `new`, which is `old` in another case or with slips."""
    if len(old) == len(new) and old.upper() == new.upper():
        return owners
    if old.startswith(new):
        return owners[: len(new)]
    # Compared without spaces, which belong to no word, and in upper case, which can be longer.
    spread = [owner for letter, owner in zip(old, owners, strict=True) for _ in _plain(letter)]
    followed = _follow_edits(_plain(old), spread, _plain(new))
    result, at = [], 0
    for letter in new:
        result.append(NO_WORD if letter.isspace() else followed[at])
        at += len(_plain(letter))
    return result


def _plain(text: str) -> str:
    return "".join(text.upper().split())


def _follow_edits(old: str, owners: Owners, new: str) -> Owners:
    if old == new:
        return owners
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    result = owners[:same]
    matcher = SequenceMatcher(None, old[same:], new[same:], autojunk=False)
    for edit, *places in matcher.get_opcodes():
        start, end, new_start, new_end = (same + place for place in places)
        if end - start == new_end - new_start:
            result += owners[start:end]
        elif edit == "insert":
            # A letter that is typed twice stays in its word. Any other slip precedes its letter.
            repeats = start > 0 and (start == len(old) or old[start - 1] == new[new_start])
            result += [owners[start - repeats]] * (new_end - new_start)
        else:
            result += [owners[start]] * (new_end - new_start)
    return result


def _line(texts: list[str], owners: list[Owners], links: list[Link]) -> str:
    (source_words, sources), (target_words, targets) = map(_words, texts, owners)
    kept = {(a, b) for i, j in links for a in sources.get(i, ()) for b in targets.get(j, ())}
    return "\t".join([*texts, source_words, target_words, _format(sorted(kept))])


def _words(text: str, owners: Owners) -> tuple[str, dict[int, list[int]]]:
    """The words that a text has now, and which of them each earlier word has become."""
    words: list[str] = []
    became: dict[int, list[int]] = {}
    end = 0
    for owner, run in groupby(owners):
        start, end = end, end + len(list(run))
        for word in text[start:end].split():
            became.setdefault(owner, []).append(len(words))
            words.append(word)
    return " ".join(words), became


def _parse(links: str) -> list[Link]:
    return [(int(i), int(j)) for i, j in (link.split("-") for link in links.split())]


def _format(links: Iterable[Link]) -> str:
    return " ".join(f"{i}-{j}" for i, j in links)


def _keeping_links(name: str, modifier: Any) -> type:
    def on_text(self: Any, batch: list[str]) -> Iterator[str]:
        for line in batch:
            yield from modify_text(lambda lines: modifier.__call__(self, lines), line)

    def on_words(self: Any, batch: list[str]) -> Iterator[str]:
        # The words are drawn here, so the modifier must take each one that it is shown.
        probability, self.probability = self.probability, 1.0
        for line in batch:
            yield add_inline_noise(lambda lines: modifier.__call__(self, lines), probability, line)
        self.probability = probability

    return type(name, (modifier,), {"__call__": on_words if name == "Tags" else on_text})


def _recasing(name: str, modifier: Any, capitals: list[dict[str, str] | None]) -> type:
    """OpusTrainer's own know no language, and would spell Turkish `bir` as `BIR`."""
    tables = [None if each is None else str.maketrans(each) for each in capitals]

    def recased(text: str, table: dict[int, str] | None) -> str:
        if table is None:
            return text
        if name == "UpperCase":
            return text.translate(table).upper()
        return " ".join(word[0].translate(table).upper() + word[1:] for word in text.split())

    def call(self: Any, batch: list[str]) -> Iterator[str]:
        for line in batch:
            is_drawn = random.random() < self.probability
            yield "\t".join(map(recased, line.split("\t"), tables)) if is_drawn else line

    return type(name, (modifier,), {"__call__": call})


def main() -> None:
    trainer = import_module("opustrainer.trainer")
    for name, capitals in json.loads(os.environ[CAPITALS]).items():
        trainer.MODIFIERS[name] = _recasing(name, trainer.MODIFIERS[name], capitals)
    for name, modifier in trainer.MODIFIERS.items():
        trainer.MODIFIERS[name] = _keeping_links(name, modifier)
    trainer.main()


if __name__ == "__main__":
    main()
