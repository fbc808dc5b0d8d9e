"""TITLE and FOOTNOTE."""

import re

from minisas.context.context import Context
from minisas.model.errors import SYNTAX_ERROR, ProgramError
from minisas.model.source import Statement
from minisas.model.values import decode
from minisas.syntax.parser import QUOTED, unquote

_LINES = 10
_SETTINGS = (
    "a|angle|bc|bcolor|blank|bo|box|bs|bspace|c|color|d|draw|f|font|h|height|j|justify|la|langle|link|ls|lspace|m|move"
    "|r|rotate|u|underlin|underline|alt"
)
_UNIT = r"(?:\s+(?:pt|pct|in|cm|cells?)\b)?"
_PIECE = re.compile(
    rf"""(?P<blanks>\s*)(?:(?P<string>{QUOTED})(?P<hex>x\b)?
    | (?P<setting>{_SETTINGS})\s*=\s*(?:{QUOTED}|\([^)]*\)|[^\s'"]+){_UNIT}
    | (?P<flag>bold|italic|wrap)\b(?=.*['"])
    | (?P<word>\S[^\s'"]*))""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def title(context: Context, statement: Statement) -> None:
    """Setting a line cancels those below it; a statement without text cancels its own too."""
    kind = statement.keyword.rstrip("0123456789")
    number = int(statement.keyword[len(kind) :] or 1)
    if not 1 <= number <= _LINES:
        raise ProgramError(f"The {kind} number must be between 1 and {_LINES}.", code=SYNTAX_ERROR)
    state = context.output.state
    lines = list((state.titles if kind == "TITLE" else state.footnotes)[: number - 1])
    if text := _text(statement.rest.text):
        lines += [*[""] * (number - 1 - len(lines)), text.rstrip() or " "]
    while lines and not lines[-1]:
        lines.pop()
    context.output.state = (
        state._replace(titles=tuple(lines)) if kind == "TITLE" else state._replace(footnotes=tuple(lines))
    )


def _text(source: str) -> str:
    """Strings are joined as they are, and words with the blanks between them. Styling is left out."""
    text, gap, after_word = "", "", False
    for piece in _PIECE.finditer(source.replace("\n", " ")):
        if piece["setting"] or piece["flag"]:
            # JUSTIFY= moves what follows to another part of the line.
            gap = "    " if (piece["setting"] or "").upper().startswith("J") else gap
            continue
        part = piece["word"] or unquote(piece["string"])
        if piece["hex"] and re.fullmatch(r"([0-9A-Fa-f]{2})+", part):
            part = decode(bytes.fromhex(part))
        between = gap or (piece["blanks"] if piece["word"] or after_word else "")
        text += (between if text else "") + part
        gap, after_word = "", bool(piece["word"])
    return text
