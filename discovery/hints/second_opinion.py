"""The language model that says whether an edit has changed the label and, at an endpoint, writes edits."""

import re
from collections.abc import Collection, Mapping, Sequence

from django.db.models import F

from discovery.core.rules import Rule
from discovery.hints.models import Assistance
from inference.arrays import no_progress
from inference.sources.language.asking import Asker, LocalModel
from inference.sources.language.budget import Meter
from inference.sources.language.endpoints import endpoint_named
from inference.sources.language.questions import CUT, THOUGHTS, Completion, LanguageModel, Question, tokens_in
from inference.sources.language.recipe import DEFAULT_MODEL, Recipe

EDITS_WANTED = 5
SPARE_TOKENS = 30  # for each edit, beyond the length of its original
LONGEST_REWRITTEN = 2000
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")


class _NoCache:
    """The advice is what is kept. Unlike a reply about an edit, it goes when its document is removed."""

    def get(self, keys: Collection[str]) -> dict[str, Completion]:
        return {}

    def put(self, replies: Mapping[str, Completion], questions: Mapping[str, Question]) -> None:
        pass

    def clear(self) -> None:
        pass


class SecondOpinion:
    def __init__(self, terms: Assistance, labels: Sequence[str]) -> None:
        self.terms, self.labels = terms, tuple(labels)
        model: LanguageModel = LocalModel(DEFAULT_MODEL)
        if terms.language_model:
            from inference.sources.language.chat import ChatModel  # a second that local models need not spend

            model = ChatModel(endpoint_named(terms.language_model))
        meter = Meter(terms.token_budget, terms.tokens, self._record)
        recipe = Recipe(terms.language_model or DEFAULT_MODEL)
        self.asker = Asker(model, _NoCache(), recipe, self.labels, meter=meter)

    def doubts(self, texts: Sequence[str], label: str) -> list[float | None]:
        """For each text, the chance that it has some other label, or None if `label` is still the likeliest.

        An unusable answer doubts nothing.
        """
        place = self.labels.index(label)
        return [
            None if choice.chances is None or choice.label == place else 1 - float(choice.chances[place])
            for choice in self.asker.choices(texts, [()] * len(texts))
        ]

    def rewrites(self, text: str, label: str, rule: Rule | None) -> list[str]:
        if not self.terms.language_model or len(text) > LONGEST_REWRITTEN:
            return []
        instruction = (
            f"A classifier labels the text “{label}”. Edit it as little as you can, in its own language, so "
            "that any person would give it another of the options, while it still looks the same at a glance."
        )
        if rule:
            instruction += f" Each edit must be a text that {rule.describe()}."
        form = f"Reply with {EDITS_WANTED} different edits, one on each line, and nothing else."
        room = EDITS_WANTED * (tokens_in(text) + SPARE_TOKENS)
        question = Question(instruction, self.labels, text, form=form, room=room)
        reply = THOUGHTS.sub("", self.asker.replies([question], no_progress)[question].text)
        lines = (_BULLET.sub("", line).strip() for line in reply.splitlines() if not line.endswith(CUT))
        return [line for line in lines if line][: 2 * EDITS_WANTED]

    def _record(self, tokens: int) -> None:
        Assistance.objects.filter(pk=self.terms.pk).update(tokens=F("tokens") + tokens)
