"""A model behind HTTP. Only the operator can name one, in LEADLINE_MODEL_ENDPOINTS."""

import json
import threading
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from django.conf import settings

from inference.sources.base import Case, Source, Verdict
from jobs.asking import waiting_for_a_model
from jobs.errors import Refusal, Unavailable
from jobs.progress import Progress, silent

BATCH = 64
TIMEOUT_SECONDS = 30
LARGEST_ANSWER_BYTES = 10**7
LONGEST_LABEL = 200
# A hung endpoint keeps this many of a web process's threads, and no more.
MOST_CALLS_EACH = 2
SECONDS_IN_LINE = 1
_lines: dict[str, threading.BoundedSemaphore] = {}
_stuck: set[str] = set()


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would send texts and the token somewhere that the operator did not choose."""

    def redirect_request(self, *args: Any, **options: Any) -> None:
        return None


class EndpointClassifier(Source):
    def __init__(self, name: str) -> None:
        given = settings.MODEL_ENDPOINTS.get(name)
        if given is None:
            raise Refusal(f"LEADLINE_MODEL_ENDPOINTS has no endpoint called {name!r}.")
        options = given if isinstance(given, dict) else {"url": given}
        self.name, self.url = name, str(options.get("url", ""))
        if not self.url.startswith(("http://", "https://")):
            raise Refusal(f"The address of the endpoint {name!r} must start with http:// or https://.")
        self.headers = {"Content-Type": "application/json"}
        if options.get("token"):
            self.headers["Authorization"] = f"Bearer {options['token']}"

    def ask(self, cases: Sequence[Case], progress: Progress) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for first in range(0, len(cases), BATCH):
            progress("Asking the model", first, len(cases))
            batch = cases[first : first + BATCH]
            verdicts += self._read(self._post(batch), len(batch))
        return verdicts

    def _post(self, cases: Sequence[Case]) -> bytes:
        """Errors reach owners and workers, so they never quote the address or the answer."""
        body = json.dumps({"inputs": [case.to_json() for case in cases]}).encode()
        try:
            request = Request(self.url, body, self.headers)
            with build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS) as response:
                return bytes(response.read(LARGEST_ANSWER_BYTES))
        except HTTPError as error:
            error.close()
            raise Unavailable(f"The endpoint {self.name!r} answered with status {error.code}.") from None
        except (OSError, HTTPException, ValueError):
            raise Unavailable(f"The endpoint {self.name!r} did not answer.") from None

    def _read(self, answer: bytes, count: int) -> list[Verdict]:
        try:
            verdicts = list(map(_verdict, json.loads(answer)["predictions"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            verdicts = []
        if len(verdicts) != count:
            raise Refusal(
                f"The endpoint {self.name!r} must answer with a list called predictions, which has a label "
                "and a confidence from 0 to 1 for each input, or each label's chance under chances."
            )
        return verdicts


def _verdict(entry: dict[str, Any]) -> Verdict:
    is_several = "label" not in entry
    given = entry["chances"] if is_several else {entry["label"]: entry["confidence"]}
    chances = {label.strip(): float(chance) for label, chance in given.items()}
    if not all(0 < len(label) <= LONGEST_LABEL and 0 <= chance <= 1 for label, chance in chances.items()):
        raise ValueError
    verdict = Verdict.of_several(chances)
    return verdict if is_several else Verdict(verdict.label, verdict.confidence)


def ask_at_once(name: str, case: Case) -> Verdict:
    """From the web process, because in the one live worker a hung endpoint would hold up every model."""
    line = _lines.setdefault(name, threading.BoundedSemaphore(MOST_CALLS_EACH))
    if not line.acquire(timeout=0 if name in _stuck else SECONDS_IN_LINE):
        _stuck.add(name)
        raise Unavailable(f"The endpoint {name!r} has not answered earlier questions. Try again in a moment.")
    _stuck.discard(name)
    try:
        with waiting_for_a_model():
            return EndpointClassifier(name).ask([case], silent)[0]
    finally:
        line.release()
