"""Label text with the model in this folder. README.md says how, and what the results mean.

python predict.py FILE    # a text on each line, or JSON Lines with "text" if its name ends in .jsonl
"""

import json
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

TEXTS_AT_ONCE, TOKENS_AT_ONCE = 64, 512
Line = dict[str, Any]
Offsets = list[tuple[int, int]]


class Model:
    def __init__(self, folder: str | Path = Path(__file__).parent, threads: int = 0) -> None:
        """With 0 threads, it uses every core."""
        self.settings = json.loads(Path(folder, "settings.json").read_text(encoding="utf-8"))
        self.labels = self.settings["labels"]
        self.tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        self.tokenizer.encode_special_tokens = True  # a "[SEP]" in a text is only text
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Otherwise each graph's idle threads take cores from the other's.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.encoder, self.head = (
            onnxruntime.InferenceSession(Path(folder, name), options, ["CPUExecutionProvider"])
            for name in ("encoder.onnx", "head.onnx")
        )

    def predict(self, texts: Iterable[str]) -> list[Line]:
        """A result for each text, in order."""
        if isinstance(texts, str):
            raise TypeError("Give a list of texts.")
        return [line for batch in batches(texts) for line in getattr(self, self.settings["task"])(batch)]

    def documents(self, texts: list[str]) -> list[Line]:
        inputs = {"vectors": self.document_vectors(texts)}
        if "terms" in self.settings:
            found = [terms_of(text, **self.settings["terms"]) for text in texts]
            width = max(map(len, found)) + 1
            inputs["terms"] = np.array([own + [-1] * (width - len(own)) for own in found], np.int64)
        return [{"label": label, "probability": chance} for label, chance in self.guesses(inputs)]

    def multilabel(self, texts: list[str]) -> list[Line]:
        lines = []
        for row in self.head.run(None, {"vectors": self.document_vectors(texts)})[0].tolist():
            chances = {label: chance for label, chance in zip(self.labels, row, strict=True) if label}
            chosen = [label for label, chance in chances.items() if chance > 0.5]
            lines.append({"label": chosen, "probabilities": {k: round(p, 4) for k, p in chances.items()}})
        return lines

    def words(self, texts: list[str]) -> list[Line]:
        from splitting import split_words

        return self.label_words(texts, [split_words(text, **self.settings["words"]) for text in texts])

    def label_words(self, texts: list[str], words: list[Offsets]) -> list[Line]:
        """For texts whose words are known, as (start, end) pairs."""
        from splitting import sentences_of

        sentences = (one for pair in zip(texts, words, strict=True) for one in sentences_of(*pair))
        guesses = (guess for batch in batches(sentences) for guess in self.word_guesses(batch))
        lines = []
        for text, offsets in zip(texts, words, strict=True):
            own = list(islice(guesses, len(offsets)))
            labels = [label for label, _ in own]
            line = {
                "words": [text[start:end] for start, end in offsets],
                "offsets": [list(pair) for pair in offsets],
                "labels": labels,
                "probabilities": [chance for _, chance in own],
                "spans": self.spans(text, offsets, labels),
            }
            lines.append(line)
        return lines

    def word_guesses(self, sentences: list[tuple[str, Offsets]]) -> Iterator[tuple[str | None, float]]:
        read = self.read([text for text, _ in sentences])
        for (_, offsets), (vectors, tokens) in zip(sentences, read, strict=True):
            starts, ends = np.array(offsets).T
            # A word that the tokenizer drops borrows the token that follows it.
            lows = np.searchsorted(tokens[:, 1], starts, side="right")
            counts = np.maximum(np.searchsorted(tokens[:, 0], ends) - lows, 1)
            lows = np.minimum(lows + len(self.settings["opening"]), len(vectors) - 1)
            means = [vectors[low : low + count].mean(axis=0) for low, count in zip(lows, counts, strict=True)]
            yield from self.guesses({"vectors": as_stored(means)})

    def spans(self, text: str, offsets: Offsets, labels: list[str | None]) -> list[Line]:
        spans, before = list[Line](), None
        for (start, end), label in zip(offsets, labels, strict=True):
            name, continues = self.settings["marks"].get(label, (None, False))
            if continues and name == before:
                spans[-1]["end"] = end
            elif name:
                spans.append({"start": start, "end": end, "label": name})
            before = name
        return [span | {"text": text[span["start"] : span["end"]]} for span in spans]

    def guesses(self, inputs: dict[str, np.ndarray]) -> list[tuple[str | None, float]]:
        labels, chances = (output.tolist() for output in self.head.run(["label", "probability"], inputs))
        return [(self.labels[label], round(chance, 4)) for label, chance in zip(labels, chances, strict=True)]

    def document_vectors(self, texts: list[str]) -> np.ndarray:
        return as_stored([vectors.mean(axis=0) for vectors, _ in self.read(texts)])

    def read(self, texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each text, however long, its tokens' vectors and their offsets."""
        cleaned = [re.sub("[\ud800-\udfff]", "\ufffd", text) for text in texts]
        encodings = [self.tokenizer.encode(text, add_special_tokens=False) for text in cleaned]
        by_text = [list(self.windows(encoding.ids)) for encoding in encodings]
        windows, kept = [window for own in by_text for window in own], dict[int, np.ndarray]()
        waiting = sorted(range(len(windows)), key=lambda index: -len(windows[index][0]))
        while waiting:
            longest = len(windows[waiting[0]][0])
            batch, waiting = waiting[: TOKENS_AT_ONCE // longest], waiting[TOKENS_AT_ONCE // longest :]
            mask = np.array([np.arange(longest) < len(windows[index][0]) for index in batch])
            ids = np.full(mask.shape, self.settings["padding"], np.int64)
            ids[mask] = [token for index in batch for token in windows[index][0]]
            (vectors,) = self.encoder.run(None, {"input_ids": ids, "attention_mask": mask.astype(np.int64)})
            kept |= {index: vectors[row, windows[index][1]] for row, index in enumerate(batch)}
        parts = (kept.pop(index) for index in range(len(windows)))
        for own, encoding in zip(by_text, encodings, strict=True):
            yield np.concatenate([next(parts) for _ in own]), np.array(encoding.offsets).reshape(-1, 2)

    def windows(self, ids: list[int]) -> Iterator[tuple[list[int], slice]]:
        """Overlapping runs of tokens, each with the part of it whose vectors are kept."""
        size, opening, closing = (self.settings[key] for key in ("window", "opening", "closing"))
        covered, is_last = 0, False
        while not is_last:
            first = max(min(covered - size // 8, len(ids) - size), 0)
            is_last, stop, shift = first + size >= len(ids), first + size - size // 8, len(opening) - first
            window = opening + ids[first : first + size] + closing or [self.settings["padding"]]
            yield window, slice(covered + shift if covered else 0, len(window) if is_last else stop + shift)
            covered = stop


def as_stored(vectors: list[np.ndarray]) -> np.ndarray:
    """The model learnt from vectors of half precision."""
    return np.clip(vectors, -65504, 65504).astype(np.float16).astype(np.float32)


def terms_of(text: str, word: str, characters: int) -> list[int]:
    """The distinct hashes of a text's words, and of its pairs of words."""
    hashes = [crc32(one.encode(errors="replace")) for one in re.findall(word, text[:characters].casefold())]
    return sorted({*hashes, *((first * 0x9E3779B1 + second) % 2**32 for first, second in pairwise(hashes))})


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(items)
    while batch := list(islice(rest, TEXTS_AT_ONCE)):
        yield batch


def rows_of(name: str, is_json: bool) -> Iterator[Line]:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        for number, raw in enumerate(file, 1):
            try:
                line = raw.decode("utf-8-sig").rstrip("\r\n")
                if is_json and not line.strip():
                    continue
                row = json.loads(line) if is_json else {"text": line}
            except ValueError as error:
                sys.exit(f"Line {number} of {name} cannot be read: {error}")
            if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
                sys.exit(f'Line {number} of {name} has no "text".')
            yield {"id": row.get("id", str(number)), "text": row["text"]}


def main() -> None:
    parser = ArgumentParser(description="Print a line of JSON for each text.")
    parser.add_argument("file", help="a text on each line, in UTF-8, or - for standard input")
    parser.add_argument(
        "--jsonl", action="store_true", help='each line is JSON with "text", as in FILE.jsonl'
    )
    parser.add_argument("--threads", type=int, default=0, help="by default, one for each core")
    given = parser.parse_args()
    suffix = Path(given.file).suffix.lower()
    if given.file != "-" and not Path(given.file).exists():
        parser.error(f"there is no file {given.file}")
    if suffix in (".csv", ".tsv", ".json", ".conll") and not given.jsonl:
        parser.error(f"{suffix} files cannot be read. Give a text on each line, or JSON Lines")
    model = Model(threads=given.threads)
    for rows in batches(rows_of(given.file, given.jsonl or suffix in (".jsonl", ".ndjson"))):
        for row, line in zip(rows, model.predict(row["text"] for row in rows), strict=True):
            sys.stdout.buffer.write(
                json.dumps(row | line, ensure_ascii=False).encode(errors="backslashreplace")
            )
            sys.stdout.buffer.write(b"\n")


if __name__ == "__main__":
    main()
