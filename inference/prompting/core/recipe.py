"""What an owner chooses about a prompt, and its limits. The web process imports this."""

import re
from dataclasses import dataclass, field

from jobs.errors import Refusal

DEFAULT_MODEL = "google/flan-t5-base"
SMALL_MODEL = "google/flan-t5-small"
LOCAL_MODELS = (DEFAULT_MODEL, SMALL_MODEL)
DEFAULT_INSTRUCTION = "Which option best describes this text?"

DIRECT, REASONING, TUNED = "direct", "reasoning", "tuned"
METHODS = (DIRECT, REASONING, TUNED)
LONGEST_INSTRUCTION = 2000
LONGEST_WORDING = 200
MOST_SHOTS = 8
MOST_SAMPLES = 10
MOST_LOCAL_LABELS = 100
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Recipe:
    model: str = DEFAULT_MODEL  # a local model, or the name of one of the operator's endpoints
    instruction: str = DEFAULT_INSTRUCTION
    method: str = DIRECT
    shots: int = 0
    samples: int = 5  # lines of reasoning for each document
    debias: bool = False  # content-free calibration, which does harm when one label is much the commonest
    explain: bool = False  # flan-t5's explanations often invent what a text says
    wording: dict[str, str] = field(default_factory=dict)  # by label number; a label's name is the default

    @property
    def is_local(self) -> bool:
        return self.model in LOCAL_MODELS

    @property
    def title(self) -> str:
        return f"{self.model}, {'fine-tuned on a prompt' if self.method == TUNED else 'prompted'}"

    def check(self, options: list[str]) -> None:
        """Refuse what cannot be asked. `options` is the wording of each label."""
        if len(options) < 2:
            raise Refusal("A prompt needs at least two labels to choose between. Add them in Settings.")
        if self.is_local and len(options) > MOST_LOCAL_LABELS:
            raise Refusal(f"A local model can choose between {MOST_LOCAL_LABELS} labels at most.")
        if not self.instruction.strip() or len(self.instruction) > LONGEST_INSTRUCTION:
            raise Refusal(f"The instruction must have from 1 to {LONGEST_INSTRUCTION:,} characters.")
        if any(UNSTORABLE.search(text) for text in [self.instruction, *options]):
            raise Refusal("The instruction or a label's wording holds a character that is not text.")
        if self.method not in METHODS:
            raise Refusal(f"The method must be one of {', '.join(METHODS)}.")
        if not 0 <= self.shots <= MOST_SHOTS:
            raise Refusal(f"A prompt can show from 0 to {MOST_SHOTS} examples.")
        if not 2 <= self.samples <= MOST_SAMPLES:
            raise Refusal(f"The number of tries must be from 2 to {MOST_SAMPLES}.")
        if self.method == TUNED and not self.is_local:
            raise Refusal("Only a local model can be fine-tuned.")
        if self.method == TUNED and self.shots:
            raise Refusal("A fine-tuned model has learnt the examples, so set the examples shown to 0.")
        _check_options(options)


def plain(text: str) -> str:
    """What counts when an answer is compared with a label: not case, spacing or the punctuation around it."""
    return " ".join(text.replace("_", " ").casefold().split()).strip(" .,:;!\"'`*“”‘’")


def _check_options(options: list[str]) -> None:
    seen = set()
    for option in options:
        if not plain(option) or len(option) > LONGEST_WORDING:
            raise Refusal(f"Word the label {option[:40]!r} in 1 to {LONGEST_WORDING} letters or digits.")
        if plain(option) in seen:
            raise Refusal(f"Two labels are both worded {option!r}, so the model could not tell them apart.")
        seen.add(plain(option))
