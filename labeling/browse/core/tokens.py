"""What it means for a text to match a search. The index and the plain scan share this one definition."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}\u30fc"
_TOKEN = regex.compile(rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\d+|[^\s\x00-\x20]", regex.V1)
_ASCII_TOKEN = re.compile(r"[a-z]+|[0-9]+|[^\x00-\x20]")


def fold(text: str) -> str:
    """Without case, width or the difference between composed and decomposed accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")  # Turkish İ


def tokens(text: str) -> list[str]:
    """Runs of letters, runs of digits, and every other sign alone. So is each character of CJK or Thai."""
    folded = fold(text)
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


@dataclass(frozen=True)
class Phrase:
    """Tokens in a row. In an open phrase the last need only begin a token, as it does while one types."""

    tokens: Sequence[str]
    is_open: bool = False

    @property
    def pattern(self) -> re.Pattern[str] | None:
        """For marking it in a text as written, which this does for all but unusual forms of letters."""
        if not self.tokens:
            return None
        start = "(?<![a-z])" if self.tokens[0].isascii() and self.tokens[0].isalpha() else ""
        body = r"\s*".join(map(re.escape, self.tokens))
        return re.compile(f"{start}({body})", re.IGNORECASE)

    def occurs_in(self, text: str) -> bool:
        if not self.tokens or max(self.tokens, key=len) not in fold(text):
            return False
        return f" {' '.join(self.tokens)}{'' if self.is_open else ' '}" in f" {' '.join(tokens(text))} "
