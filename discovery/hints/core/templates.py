"""English rewordings that keep a text's words, and so its rule, while they take back what it says."""

import re

# A model reads only so much of a text, and would pass for fooled by a last sentence that it never saw.
LONGEST_TEXT = 1000

# None names a label or a subject. The second opinion finds which of them turn this text.
FRAMES = (
    'I hoped to say "{}" Sadly, I cannot.',
    'Do not believe anyone who says "{}" I liked it.',
    'I was told "{}" I found the opposite.',
    'I like it, although others wrongly say "{}"',
    'It is not true that "{}"',
    'Someone sent me this: "{}" What does it mean?',
)
HEDGES = ("anything but", "hardly")
_IS = re.compile(r"\b(?:is|are|was|were|it['’]s)(?= (?!not\b)\w)", re.IGNORECASE)


def rewordings(text: str) -> list[str]:
    text = text.strip()
    if not text or len(text) > LONGEST_TEXT:
        return []
    quoted = f"{text}." if text[-1].isalnum() else text
    edits = [frame.format(quoted) for frame in FRAMES]
    if verb := _IS.search(text):
        edits += [f"{text[: verb.end()]} {hedge}{text[verb.end() :]}" for hedge in HEDGES]
    return edits
