"""Made-up words in many scripts, set in whatever fonts a folder holds."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

Random = np.random.Generator
LINE_HEIGHT, BASELINE = 1.5, 1.1
"""Of a word's picture, in ems."""


def _letters(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


class Script(NamedTuple):
    share: float
    letters: str
    vowel_signs: str = ""


SCRIPTS = {
    "latin": Script(0.62, "eeeeeetttttaaaaooooiiiinnnnssssrrrhhhdddllcccuummffppggwybvkxjqz"),
    "devanagari": Script(0.13, _letters(0x915, 0x928) + _letters(0x92A, 0x930), _letters(0x93E, 0x942) + "\u0947"),
    "bengali": Script(0.07, _letters(0x995, 0x9A8) + _letters(0x9AA, 0x9B0), _letters(0x9BE, 0x9C2) + "\u09c7"),
    "arabic": Script(0.08, _letters(0x627, 0x63A) + _letters(0x641, 0x64A)),
    "cyrillic": Script(0.04, _letters(0x430, 0x44F)),
    "greek": Script(0.03, _letters(0x3B1, 0x3C9)),
    "han": Script(0.04, _letters(0x4E00, 0x5200)),
    "thai": Script(0.015, _letters(0xE01, 0xE2E)),
    "tamil": Script(0.015, "".join(map(chr, (0xB95, 0xB9A, 0xB9F, 0xBA3, 0xBA4, 0xBA8, 0xBAA, 0xBAE, 0xBB0, 0xBB5)))),
    "hebrew": Script(0.01, _letters(0x5D0, 0x5EA)),
}
_MATPLOTLIBS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_LIKE_A_HAND = re.compile("dkg|breip|kristi|comic|delphine|steve|ecolier|joscelyn|rufscript|humor|bwht|dancing", re.I)
_SYMBOLS = re.compile("cmex|cmsy|cmmi|stixsiz|stixnonuni|display|d050|symbol|lastresort|math|initials", re.I)


class Font(NamedTuple):
    path: Path
    script: str

    @property
    def is_like_a_hand(self) -> bool:
        return bool(_LIKE_A_HAND.search(str(self.path)))

    def pictures(self, texts: list[str], em: int) -> list[Any]:
        """The ink of each text, from 0 to 255."""
        font, pictures = ImageFont.truetype(self.path, em), []
        for text in texts:
            image = Image.new("L", (int(font.getlength(text) + 0.35 * em), int(LINE_HEIGHT * em)))
            ImageDraw.Draw(image).text((0.15 * em, BASELINE * em), text, 255, font, "ls")
            pictures.append(np.asarray(image))
        return pictures


def fonts_in(folders: list[Path]) -> dict[str, list[Font]]:
    """By script. Matplotlib's own fonts are always among them."""
    by_script = defaultdict(list)
    for folder in (_MATPLOTLIBS, *folders):
        for path in sorted(path for path in folder.rglob("*.[ot]t[fc]") if not _SYMBOLS.search(path.name)):
            covered = FT2Font(str(path)).get_charmap()
            for name, script in SCRIPTS.items():
                if all(ord(letter) in covered for letter in script.letters + script.vowel_signs):
                    by_script[name].append(Font(path, name))
    return dict(by_script)


def any_dingbat(rng: Random) -> Any:
    """A picture of a pictogram, such as a star, a telephone or an arrow."""
    font = Font(_MATPLOTLIBS / "DejaVuSans.ttf", "latin")
    return font.pictures(
        [chr(rng.integers(0x2600, 0x269C) if rng.random() < 0.6 else rng.integers(0x2729, 0x274B))], 110
    )[0]


def any_script(fonts: dict[str, list[Font]], rng: Random, evenness: float = 0) -> str:
    """At an `evenness` of 1, all are as likely."""
    shares = np.array([SCRIPTS[name].share for name in fonts]) ** (1 - evenness)
    return str(rng.choice(list(fonts), p=shares / shares.sum()))


def word_in(script: str, rng: Random, capitals: float = 0.3) -> str:
    """`capitals` is the chance that it starts with one."""
    _, letters, vowel_signs = SCRIPTS[script]
    longest = 4 if vowel_signs or script == "han" else 9
    word = ""
    for _ in range(rng.integers(2, longest + 1)):
        word += letters[rng.integers(len(letters))]
        if vowel_signs and rng.random() < 0.6:
            word += vowel_signs[rng.integers(len(vowel_signs))]
    return word.title() if rng.random() < capitals else word


def any_number(rng: Random) -> str:
    """A date, an amount or an account's number."""
    day, month, amount = rng.integers(1, 32), rng.integers(1, 13), int(10 ** rng.uniform(1, 6))
    separator = rng.choice(list("//-."))
    date = f"{day}{separator}{month:02}{separator}{rng.choice([20, 2000]) + rng.integers(30)}"
    return str(rng.choice([date, date, f"{amount:,}.00", f"{amount}/-", str(amount), str(rng.integers(10**9))]))
