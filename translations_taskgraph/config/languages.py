"""One type for a language, however its tag is spelled."""

import re
from dataclasses import dataclass

# The languages that a config may name, under the script that each is usually written in.
#
# An entry is an ISO 639-3 code, after the ISO 639-1 code and a colon where there is one. The list
# holds all of ISO 639-1 and FLORES-200, and other languages with public corpora. Scripts are those
# of FLORES-200, or else of CLDR's likely subtags.
BY_SCRIPT = {
    "Arab": """
        acm acq aeb ajp apc ar:ara arb ars ary arz azb ckb fa:fas glk ks:kas mzn pbt pes pnb prs
        ps:pus sd:snd sdh ug:uig ur:urd
    """,
    "Armn": "hy:hye",
    "Avst": "ae:ave",
    "Beng": "as:asm bn:ben mni",
    "Cans": "cr:cre iu:iku",
    "Cher": "chr",
    "Cyrl": """
        ab:abk ady av:ava ba:bak be:bel bg:bul bua ce:che cu:chu cv:chv kaa kbd khk kk:kaz krc
        kv:kom ky:kir lez mhr mk:mkd mn:mon myv os:oss ru:rus rue sah sr:srp tg:tgk tt:tat tyv
        udm uk:ukr xal
    """,
    "Deva": "awa bh:bih bho brx doi gom hi:hin hne kok mag mai mr:mar ne:nep npi sa:san",
    "Ethi": "am:amh ti:tir",
    "Geor": "ka:kat",
    "Grek": "el:ell grc",
    "Gujr": "gu:guj",
    "Guru": "pa:pan",
    "Hans": "cmn wuu zh:zho",
    "Hant": "hak nan yue",
    "Hebr": "hbo he:heb lad ydd yi:yid",
    "Jpan": "ja:jpn",
    "Khmr": "km:khm",
    "Knda": "kn:kan",
    "Kore": "ko:kor",
    "Laoo": "lo:lao",
    "Latn": """
        aa:aar ace af:afr ak:aka als an:arg ang arn ast ay:aym ayr az:aze azj ban bar bcl bem
        bi:bis bjn bm:bam br:bre bs:bos bug ca:cat ceb ch:cha cjk cnr co:cos crh crs cs:ces csb
        cy:cym da:dan de:deu dik dsb dyu ee:ewe en:eng eo:epo es:spa et:est eu:eus ext ff:ful
        fi:fin fil fj:fij fo:fao fon fr:fra frp frr fur fuv fy:fry ga:gle gag gaz gcf gcr gd:gla
        gl:glg gn:grn gsw gug guw gv:glv ha:hau haw hil ho:hmo hr:hrv hsb ht:hat hu:hun
        hz:her ia:ina id:ind ie:ile ig:ibo ik:ipk ilo io:ido is:isl it:ita jbo jv:jav kab kac
        kam kbp kea kg:kon ki:kik kj:kua kl:kal kmb kmr knc kr:kau ksh ku:kur kw:cor la:lat
        lb:ltz lfn lg:lug li:lim lij lld lmo ln:lin lt:lit ltg lu:lub lua luo lus lv:lav lvs mfe
        mg:mlg mh:mah mi:mri min mos ms:msa mt:mlt mwl na:nau nap nb:nob nd:nde nds ng:ndo
        nl:nld nn:nno no:nor nr:nbl nso nus nv:nav ny:nya oc:oci oj:oji om:orm pag pam pap pcm
        pi:pli pl:pol plt pms pt:por qu:que quy rm:roh rn:run ro:ron rom rw:kin sc:srd scn
        se:sme sg:sag hbs sk:slk sl:slv sm:smo sma smj smn sms sn:sna so:som sq:sqi ss:ssw
        st:sot su:sun sv:swe sw:swa swh szl taq tet tk:tuk tl:tgl tn:tsn to:ton tok tpi tr:tur
        ts:tso tum tw:twi ty:tah umb uz:uzb uzn ve:ven vec vi:vie vo:vol vro wa:wln war wo:wol
        xh:xho yo:yor za:zha zsm zu:zul zza
    """,
    "Mlym": "ml:mal",
    "Mymr": "my:mya shn",
    "Nkoo": "nqo",
    "Olck": "sat",
    "Orya": "or:ori ory",
    "Sinh": "si:sin",
    "Syrc": "syr",
    "Taml": "ta:tam",
    "Telu": "te:tel",
    "Tfng": "tzm zgh",
    "Thaa": "dv:div",
    "Thai": "th:tha",
    "Tibt": "bo:bod dz:dzo",
    "Yiii": "ii:iii",
}

# Pairs of ISO 639-3 codes under which sources file the same written language: mostly a
# macrolanguage and its standard form.
SAME_TEXT = """
    ara:arb aym:ayr aze:azj est:ekk fas:pes ful:fuv grn:gug kau:knc kur:kmr lav:lvs mlg:plt
    mon:khk msa:zsm nep:npi nor:nob ori:ory orm:gaz pus:pbt que:quy sqi:als swa:swh tgl:fil
    uzb:uzn yid:ydd zho:cmn
"""

# Withdrawn two-letter codes, and the librarians' three-letter ones of ISO 639-2/B.
OTHER_CODES = """
    in:id iw:he ji:yi jw:jv mo:ro sh:hbs alb:sq arm:hy baq:eu bur:my chi:zh cze:cs dut:nl fre:fr
    geo:ka ger:de gre:el ice:is mac:mk mao:mi may:ms per:fa rum:ro slo:sk tib:bo wel:cy
"""

# Letters whose capitals are not Unicode's usual ones, by language and script.
CAPITALS = {
    (code, "Latn"): {"i": "İ"} for code in ("az", "azj", "crh", "gag", "kk", "tr", "tt", "zza")
}
# Greek keeps the accent on a word's first capital, and drops it from a word in capitals.
ALL_CAPITALS = {
    ("el", "Grek"): dict(zip("άέήίόύώΆΈΉΊΌΎΏΐΰ", "ΑΕΗΙΟΥΩΑΕΗΙΟΥΩΪΫ", strict=True)),
    ("hy", "Armn"): {"և": "ԵՎ"},
}

_TAG = re.compile(r"([a-z]{2,3})(?:_([a-z]{4}))?(?:_([a-z]{2}|[0-9]{3}))?")
_SCRIPTS = {*BY_SCRIPT, "Adlm", "Bugi", "Hang", "Hani", "Java", "Mong", "Mtei"}
_WITH_CASE = {"Adlm", "Armn", "Cyrl", "Grek", "Latn"}
_IDEOGRAPHIC = {"Hani", "Hans", "Hant", "Jpan"}
_LARGE = _IDEOGRAPHIC | {"Hang", "Kore", "Yiii"}
_NOT_PHONEMIC = _LARGE | {"Cans", "Cher"}
_WITHOUT_SPACES = _IDEOGRAPHIC | {"Java", "Khmr", "Laoo", "Mymr", "Thai", "Tibt", "Yiii"}
_SCRIPT_IN_REGION = {
    ("pa", "PK"): "Arab",
    ("zh", "HK"): "Hant",
    ("zh", "MO"): "Hant",
    ("zh", "TW"): "Hant",
}

# By shortest code: the ISO 639-3 code and the usual script.
_LANGUAGES = {
    entry.partition(":")[0]: (entry[-3:], script)
    for script, entries in BY_SCRIPT.items()
    for entry in entries.split()
}
_SHORTEST = {long: code for code, (long, _) in _LANGUAGES.items()} | {
    entry.partition(":")[0]: entry.partition(":")[2] for entry in OTHER_CODES.split()
}
_TWINS = {entry[:3]: entry[4:] for entry in SAME_TEXT.split()}
_TWINS |= {second: first for first, second in _TWINS.items()}


@dataclass(frozen=True)
class Language:
    code: str
    """The ISO 639-1 code where there is one, or else the ISO 639-3 code."""
    named_script: str | None = None
    region: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Language":
        """Read a tag such as `de`, `deu`, `pt-BR` or `zh_Hant`, in any case."""
        match = _TAG.fullmatch(text.strip().lower().replace("-", "_"))
        if not match or (code := _SHORTEST.get(match[1], match[1])) not in _LANGUAGES:
            raise ValueError(f"{text!r} is not a known language, such as de, pt-BR or zh-Hant")
        script = match[2].title() if match[2] else None
        if script and script not in _SCRIPTS:
            raise ValueError(f"{script!r} in {text!r} is not a known script, such as Latn or Hant")
        return cls(code, script, match[3].upper() if match[3] else None)

    @classmethod
    def known(cls, text: str) -> "Language | None":
        """Read a tag as `parse` does, or give None for text that names no language."""
        try:
            return cls.parse(text)
        except ValueError:
            return None

    @property
    def tag(self) -> str:
        """The one spelling used in labels and file names, such as `zh_hant`."""
        return self.bcp47.lower().replace("-", "_")

    @property
    def bcp47(self) -> str:
        return "-".join(filter(None, (self.code, self.named_script, self.region)))

    @property
    def iso639_3(self) -> str:
        return _LANGUAGES[self.code][0]

    @property
    def long_codes(self) -> tuple[str, ...]:
        """The ISO 639-3 code, then any other that is used for the same text: `lav`, `lvs`."""
        return tuple(filter(None, (self.iso639_3, _TWINS.get(self.iso639_3))))

    @property
    def short_codes(self) -> tuple[str, ...]:
        """`long_codes`, each in its shortest form: `no`, `nb`."""
        return tuple(_SHORTEST.get(code, code) for code in self.long_codes)

    @property
    def script(self) -> str:
        """The ISO 15924 code of the script that the tag names, or else of the usual one."""
        regional = _SCRIPT_IN_REGION.get((self.code, self.region or ""))
        return self.named_script or regional or _LANGUAGES[self.code][1]

    @property
    def has_usual_script(self) -> bool:
        return self.script == _LANGUAGES[self.code][1]

    @property
    def has_case(self) -> bool:
        return self.script in _WITH_CASE

    def capitals(self, whole_words: bool) -> dict[str, str] | None:
        """The letters to replace before `str.upper`, or None if the script has no case.

        Georgian has none, although Unicode gives it capitals.
        """
        key = (self.code, self.script)
        more = ALL_CAPITALS.get(key, {}) if whole_words else {}
        return CAPITALS.get(key, {}) | more if self.has_case else None

    @property
    def has_spaces(self) -> bool:
        """Whether spaces separate words."""
        return self.script not in _WITHOUT_SPACES

    @property
    def is_phonemic(self) -> bool:
        """Whether characters stand for sounds, so that a wrong one is a plausible typo."""
        return self.script not in _NOT_PHONEMIC

    @property
    def is_ideographic(self) -> bool:
        """Whether it is written with Chinese characters."""
        return self.script in _IDEOGRAPHIC

    @property
    def has_large_alphabet(self) -> bool:
        """Whether everyday text has a thousand different characters or more."""
        return self.script in _LARGE

    def __str__(self) -> str:
        return self.tag


def known_codes() -> list[str]:
    """Each language's shortest code, from which to suggest one."""
    return sorted(_LANGUAGES)
