"""A small monospaced font of pen strokes, so that text needs no font library at any size."""

from functools import lru_cache

import numpy as np

# A stroke is a run of "xy" digit pairs, and "~" rounds its corners. x runs from 0 to 4. y is 0 at
# the top of a capital, 2 at the top of an "x", 6 on the baseline and 8 at the foot of a "p".
# fmt: off
_STROKES = {
    "A": "062046 1434", "B": "0006 ~00404303 ~03434606", "C": "~414000064645",
    "D": "0006 ~00404606", "E": "40000646 0333", "F": "400006 0333", "G": "~414000064643 2343",
    "H": "0006 4046 0343", "I": "1030 2026 1636", "J": "~40460605", "K": "0006 401346 0313",
    "L": "000646", "M": "0600234046", "N": "06004640", "O": "~204046060020",
    "P": "0006 ~00404303", "Q": "~204046060020 2447", "R": "0006 ~00404303 2346",
    "S": "~4140000343460605", "T": "0040 2026", "U": "~00064640", "V": "002640",
    "W": "0016223640", "X": "0046 4006", "Y": "002340 2326", "Z": "00400646",
    "a": "~124246 ~44040646", "b": "0006 ~02424606", "c": "~42020646", "d": "4046 ~42020646",
    "e": "0444 ~4442020636", "f": "~401016 0242", "g": "~42020646 ~424818",
    "h": "0006 ~024246", "i": "122226 0646 2020", "j": "1232 ~323808 3030", "k": "0006 421446 0414",
    "l": "0010 ~101646", "m": "0206 ~024246 2226", "n": "0206 ~024246", "o": "~224246060222",
    "p": "0208 ~02424606", "q": "4248 ~42020646", "r": "0206 ~04024243", "s": "~420204444606",
    "t": "~101646 0242", "u": "~020646 4246", "v": "022642", "w": "0216233642", "x": "0246 4206",
    "y": "0226 421808", "z": "02420646",
    "0": "~204046060020 2323", "1": "012026 0646", "2": "~010040430406 0646",
    "3": "~0100404323 ~2343460605", "4": "300444 3036", "5": "400003 ~0343460605",
    "6": "~30000646430304", "7": "004016", "8": "~230300404323 ~230306464323",
    "9": "~16464000034342",
    " ": "", "!": "2024 2626", '"': "1012 3032", "#": "1115 3135 0242 0444",
    "$": "~410103434505 2026", "%": "4006 0101 4545", "&": "~4601003032040646 4436", "'": "2022",
    "(": "~30111637", ")": "~10313617", "*": "2125 0244 4204", "+": "2125 0343", ",": "252617",
    "-": "0343", ".": "2626", "/": "4006", ":": "2222 2626", ";": "2222 252617", "<": "410345",
    "=": "0242 0444", ">": "014305", "?": "~010040432324 2626", "@": "~36060040442422 2242",
    "[": "30101737", "\\": "0046", "]": "10303717", "^": "022042", "_": "0747", "`": "1021",
    "{": "~30202313 ~13232737", "|": "2027", "}": "~10202333 ~33232717", "~": "~04123442",
    "·": "2323",
}
# fmt: on
_CORNER = 1.9
_MARGIN = 0.15  # of the height: room for the pen above a capital


def advance(height: int) -> int:
    """The width of one character whose capitals are ``height`` pixels tall."""
    return max(2, round(0.84 * height))


def text_mask(text: str, height: int) -> np.ndarray:
    """The coverage of a line of text, from 0 to 1, with the capitals centred vertically."""
    return np.hstack([_glyph(char, height) for char in text or " "])


@lru_cache(maxsize=2048)
def _glyph(char: str, height: int) -> np.ndarray:
    pen = max(1.15, 0.135 * height)
    pad = int(height * (1 / 3 + _MARGIN)) + 1
    width = advance(height)
    body = 2 * round(0.28 * height)
    y, x = np.mgrid[-pad : height + pad, :width].astype(np.float32)
    pixels = (x - (width - 1 - body) // 2 + 1j * y)[..., None]
    mask = np.zeros(y.shape, np.float32)
    for stroke in _STROKES.get(char, _STROKES["?"]).split():
        digits = np.array([int(digit) for digit in stroke.lstrip("~")])
        # Whole pixels keep small text sharp.
        points = np.round(digits[::2] * body / 4) + 1j * np.round(digits[1::2] * (height - 1) / 6)
        if stroke.startswith("~"):
            points = _round_corners(points, _CORNER * height / 6)
        start, along = points[:-1], np.diff(points)
        reach = ((pixels - start) * along.conj()).real / np.maximum(abs(along) ** 2, 1e-9)
        distance = abs(pixels - start - reach.clip(0, 1) * along).min(axis=-1)
        radius = pen / 2 if along.any() else 0.75 * pen
        np.maximum(mask, (radius + 0.5 - distance).clip(0, 1), out=mask)
    return mask


def _round_corners(points: np.ndarray, radius: float) -> np.ndarray:
    t = np.linspace(0, 1, 7)
    parts = [points[:1]]
    for i in range(1, len(points) - 1):
        arms = []
        for neighbour in (i - 1, i + 1):
            arm = points[neighbour] - points[i]
            share = 1 if neighbour in (0, len(points) - 1) else 0.5
            arms.append(arm * min(share, radius / max(abs(arm), 1e-9)))
        parts.append(points[i] + arms[0] * (1 - t) ** 2 + arms[1] * t**2)
    return np.concatenate([*parts, points[-1:]])
