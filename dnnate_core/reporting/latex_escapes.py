"""The conversion of any text to LaTeX that typesets it, in pdfLaTeX with no packages as well as in Unicode engines."""

import unicodedata

GREEK_NAMES = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu pi rho sigma tau phi chi psi omega"
MATH_SYMBOLS = {"±": "pm", "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∞": "infty", "→": "to"} | {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): name for name in GREEK_NAMES.split()
}
ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"$\\{name}$" for character, name in MATH_SYMBOLS.items()}
    | {character: f"{{{character}}}" for character in "[]*"}  # After a line break, they would be its argument.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{MINUS SIGN}": "$-$",
    }
)
# pdfLaTeX's default fonts have these, and the accented letters of Latin-1 and Latin Extended-A except with an ogonek.
SUPPORTED_SYMBOLS = "ßæÆøØœŒłŁı€£¥°µ×·§©“”‘’–—…"  # noqa: RUF001


def escape_latex(text: str) -> str:
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


def _escape_character(character: str) -> str:
    if character in ESCAPES:
        return ESCAPES[character]
    if not character.isprintable():
        return " "
    decomposed = unicodedata.normalize("NFD", character)
    is_latin = ord(character) < 0x180 and decomposed[0].isascii() and "\N{COMBINING OGONEK}" not in decomposed
    if is_latin or character in SUPPORTED_SYMBOLS:
        return character
    # XeTeX and LuaTeX define \Umathcode. pdfTeX would stop with an error, so it gets the code point.
    return rf"{{\ifdefined\Umathcode {character}\else U+{ord(character):04X}\fi}}"
