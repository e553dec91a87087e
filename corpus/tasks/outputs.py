"""Texts as labels. A code is twice the id of the text's row, so equal codes are an exact match."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from corpus.codes import Codes, output_code
from corpus.formats import Record
from corpus.models import Label, Output, Project
from corpus.tasks.base import Guessed, Scheme, Shown
from jobs.errors import Refusal

LONGEST_OUTPUT = 20_000
AT_ONCE = 500
REMEMBERED = 5000


def normalise(text: str) -> str:
    """Only what a browser's text box changes by itself, or nobody can see: line endings and outer space."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def check_output(text: str) -> str:
    text = normalise(text)
    if len(text) > LONGEST_OUTPUT:
        raise Refusal(f"An output may have up to {LONGEST_OUTPUT:,} characters. This one has {len(text):,}.")
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise Refusal(f"The output {text[:80]!a} holds a NUL or half a character, which cannot be stored.")
    return text


class Outputs(Scheme):
    """It has no Label rows, and reads outputs only when asked. `tags` and `encode` work in bulk."""

    name = "outputs"
    model_kinds = ("seq2seq",)
    has_label_list = picks_one = judges_labels_apart = False
    calibration_share = small_file_share = 0.2
    blind_sample = (400, 400)
    screen, script, hint_style = "tasks/outputs.html", "tasks/outputs/main.js", "beams"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._texts: dict[int, str] = {}
        self._expected: dict[str | None, int | None] = {}

    def _stored_labels(self) -> list[Label]:
        return []

    @property
    def is_ready(self) -> bool:
        return True

    def label(self, code: int | None) -> Label | None:
        """A stand-in that is never saved, for code that shows a label's name."""
        text = self.tag(code)
        return None if code is None or text is None else Label(number=code // 2, name=text)

    def current(self, code: int | None) -> int | None:
        return code

    def tag(self, code: int | None) -> str | None:
        return self.tags([code])[0]

    def tags(self, codes: Iterable[int | None]) -> list[str | None]:
        codes = list(codes)
        if len(self._texts) > REMEMBERED:
            self._texts.clear()
        missing = iter({code // 2 for code in codes if code is not None} - self._texts.keys())
        while some := list(islice(missing, AT_ONCE)):
            self._texts.update(self.project.outputs.filter(pk__in=some).values_list("pk", "text"))
        return [None if code is None else self._texts.get(code // 2) for code in codes]

    def encode(self, tags: Sequence[str | None]) -> Codes:
        """Any text is a valid output, the empty one too. New ones are stored."""
        texts = [None if tag is None else check_output(tag) for tag in tags]
        distinct, ids = iter(dict.fromkeys(text for text in texts if text is not None)), {}
        while some := list(islice(distinct, AT_ONCE)):
            ids.update(self._intern(some))
        return [None if text is None else 2 * ids[text] for text in texts]

    def find(self, name: str, written: str = "") -> Label:
        if found := self.project.outputs.filter(digest=_digest(check_output(name))).first():
            return Label(number=found.pk, name=found.text)
        raise Refusal(f"{(written or name)[:80]!r} is not one of this project's outputs.")

    def expect_codes(self, codes: Iterable[int | None]) -> None:
        self.tags(codes)

    def expect_records(self, records: Sequence[Record]) -> None:
        outputs = [record.label for record in records]
        self._expected = dict(zip(outputs, self.encode(outputs), strict=True))

    def encode_document(self, record: Record) -> Codes:
        code = self._expected.get(record.label)
        return super().encode_document(record) if code is None else [code]

    def differs(self, codes: Codes, exported: Record) -> bool:
        return self.tags(codes) != [exported.label]

    def public_codes(self, codes: list[int]) -> list[int]:
        return [output_code(text or "") for text in self.tags(codes)]

    def _beside_text(self, codes: Sequence[int | None]) -> Shown:
        return Shown(output=self.tag(codes[0]) if codes else None)

    def keys_saved(self, guessed: Guessed) -> np.ndarray:
        """Typing an output costs more than any audit."""
        return np.full(len(guessed.code), np.inf)

    def with_slips(self, codes: Iterable[int], rate: float, rng: np.random.Generator) -> list[int]:
        texts = [f"{text} ?" if rng.random() < rate else text for text in self.tags(codes)]
        return [code or 0 for code in self.encode(texts)]

    @classmethod
    def describe(cls, project: Project) -> str:
        return "An output for each text."

    def claim_in_words(self, share: str, exact_spans: bool) -> str:
        return f"at least {share} of the outputs match exactly what a person would write"

    def _intern(self, texts: list[str]) -> dict[str, int]:
        by_digest = {_digest(text): text for text in texts}
        stored = self.project.outputs.filter(digest__in=by_digest).values_list("digest", "pk")
        ids = dict(stored)
        if new := [digest for digest in by_digest if digest not in ids]:
            # Another process may store the same text meanwhile, so the ids are read back.
            rows = [Output(project=self.project, text=by_digest[digest], digest=digest) for digest in new]
            Output.objects.bulk_create(rows, ignore_conflicts=True)
            ids = dict(stored.all())
        return {text: ids[digest] for digest, text in by_digest.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
