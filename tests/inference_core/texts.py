"""Real text through the small encoder."""

import re

from inference.core.data import Sentence
from inference.core.defaults import SMALL_ENCODER
from inference.core.vectors import encode


def sentence(text):
    return Sentence(text, [word.span() for word in re.finditer("[^ ]+", text)])


def encoded(kind, texts, cache=None, ids=None):
    return encode(SMALL_ENCODER, kind, [sentence(text) for text in texts], ids or range(len(texts)), cache)
