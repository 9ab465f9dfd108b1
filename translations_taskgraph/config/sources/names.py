"""Dataset names: `<importer>[_aug-<kind>]_<name>`."""

import hashlib
import re
import unicodedata
from dataclasses import asdict, dataclass
from functools import cache, cached_property

from translations_taskgraph.config.problems import nearest, show, suggest
from translations_taskgraph.config.sources.addresses import LANG
from translations_taskgraph.config.sources.records import SOURCES, Source

PARALLEL_LISTS = ("train", "devtest", "test")
MONO_LISTS = ("mono-src", "mono-trg")
TABLE_FILE = re.compile(
    r".*\.((tsv|csv|tmx|po|xlf|(sdl|mq)?xliff|jsonl|ndjson|xml)(\.(gz|xz|zst|bz2))?|zip)",
    re.IGNORECASE,
)
"""The name of a file that holds both languages."""
TABLE_KINDS = "one .tsv, .csv, .tmx, .po, .xlf, .jsonl, WMT .xml or Moses .zip file"
_SLUG_LENGTH = 60

AUGMENTATIONS = ("upper", "title", "typos", "punct", "noise", "inline-noise", "mix", "short")
OLDER_AUGMENTATIONS = {"mix-cjk": "mix", "mix-nocase": "mix"}


@dataclass(frozen=True)
class Dataset:
    """A parsed name. Its fields enter cache keys as they are spelled here."""

    importer: str
    name: str
    augmentation: str | None = None

    def __str__(self) -> str:
        return "_".join(filter(None, (self.importer, self._marker, self.name)))

    @cached_property
    def as_data(self) -> dict[str, str | None]:
        return asdict(self)

    @property
    def source(self) -> Source:
        return SOURCES[self.importer]

    @property
    def _marker(self) -> str:
        return f"aug-{self.augmentation}" if self.augmentation else ""

    @property
    def threshold_key(self) -> str:
        return threshold_key(str(self))

    @cached_property
    def slug(self) -> str:
        """A short ASCII name for labels. It ends in a hash if more than punctuation was lost."""
        name = self.name.replace(f".{LANG}", "")
        if self.source.names_urls:
            name = name.rpartition("/")[2]
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        words = re.sub(r"[^A-Za-z0-9_-]+", "_", ascii_name).strip("_")
        slug = "-".join(filter(None, (self.importer, self._marker, words)))
        if self.source.names_urls or ascii_name != name or len(slug) > _SLUG_LENGTH:
            return self.hashed(slug)
        return slug

    def hashed(self, slug: str) -> str:
        return f"{slug[: _SLUG_LENGTH - 9]}_{hashlib.sha256(str(self).encode()).hexdigest()[:8]}"

    def local_paths(self, languages: tuple[str, ...]) -> list[str]:
        """The user's own files that hold this dataset. A remote one has none."""
        paths = (self.name.replace(LANG, language) for language in languages)
        return list(dict.fromkeys(paths)) if self.source.names_paths else []


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def current_name(name: str) -> str:
    """A dataset's name or threshold key, with its augmentation in today's spelling."""
    match = re.match(r"[^_]+_aug-([^_]+)_", name)
    if not match or match[1] not in OLDER_AUGMENTATIONS:
        return name
    return name[: match.start(1)] + OLDER_AUGMENTATIONS[match[1]] + name[match.end(1) :]


@cache
def threshold_key(name: str) -> str:
    return re.sub(r"[./:\[\]@]", "_", name)


class NoSuchSet(ValueError):
    """The importer is known, but takes no set of this name."""

    def __init__(self, text: str, importer: str) -> None:
        self.importer, self.fault = importer, f"{show(text)} is not a name that {importer} takes"
        super().__init__(f"{self.fault}; write it like {SOURCES[importer].example}")


@cache
def parse_dataset(text: str) -> Dataset:
    """Raises ValueError, with the fix, for a name that no importer takes."""
    importer, _, name = text.partition("_")
    if importer not in SOURCES:
        is_location = is_url(text) or LANG in text or TABLE_FILE.fullmatch(text)
        if is_location and not nearest(importer, SOURCES):
            fixed = f"{'url' if is_url(text) else 'file'}_{text}"
            raise ValueError(f"{show(text)} names no importer; write {show(fixed)}")
        raise ValueError(
            f"unknown importer {show(importer)} in {show(text)}, which must read "
            f"<importer>_<name>{suggest(importer, SOURCES)}"
        )
    augmentation = None
    if name.startswith("aug-"):
        written, _, name = name.removeprefix("aug-").partition("_")
        augmentation = OLDER_AUGMENTATIONS.get(written, written)
        if augmentation not in AUGMENTATIONS:
            advice = suggest(f"aug-{written}", [f"aug-{kind}" for kind in AUGMENTATIONS])
            raise ValueError(
                f"unknown augmentation {show(f'aug-{written}')} in {show(text)}{advice}"
            )
    source = SOURCES[importer]
    if not any(names and re.fullmatch(names, name) for names in (source.parallel, source.mono)):
        raise NoSuchSet(text, importer)
    return Dataset(importer, name, augmentation)
