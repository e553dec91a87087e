"""Requests to one server. Addresses are built here and never taken from a reply, so the token stays there."""

import json
import random
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import httpx

from leadline_client.errors import LeadlineError, NotFound, Refused, Unreachable

T = TypeVar("T")
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60


class CutShort(Exception):
    """A reply ended early, though nothing on the way said so."""


class Connection:
    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        site, token = httpx.URL(url.strip()), token.strip()
        if site.scheme not in ("http", "https") or not site.host or site.userinfo or site.query:
            raise ValueError("The address must look like https://labels.example.org.")
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("The token is empty or malformed. Make one under Account.")
        self.url, self.retries = str(site.copy_with(fragment=None)).rstrip("/"), max(retries, 0)
        self._http = httpx.Client(
            headers={"Authorization": f"Token {token}", "User-Agent": "leadline-client"},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            follow_redirects=False,
            trust_env=site.scheme == "https",  # a proxy could read the token of plain HTTP
        )
        self.close = weakref.finalize(self, self._http.close)

    def call(self, method: str, route: str, **request: Any) -> Any:
        return self.read(method, route, _parsed, **request)

    def listed(self, route: str) -> Iterator[Any]:
        query: dict[str, Any] = {"page_size": 1000}
        while True:
            page = self.call("GET", route, params=query)
            yield from page["results"]
            if not page["next"]:
                return
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def read(self, method: str, route: str, reader: Callable[[httpx.Response], T], **request: Any) -> T:
        """The request must be safe to repeat. `reader` starts afresh with each try."""
        tries = 0
        while True:
            pause = FIRST_PAUSE * 2 ** min(tries, 10) * random.uniform(1, 1.5)
            try:
                with self._http.stream(method, f"{self.url}/api/{route}", **request) as response:
                    if response.is_success:
                        return reader(response)
                    cause = _cause(response)
                    if (status := response.status_code) not in PASSING_STATUSES:
                        raise (NotFound if status == 404 else Refused)(cause, status)
                    if (asked := response.headers.get("Retry-After", "")).isdecimal():
                        pause = max(pause, int(asked))
            except (httpx.RequestError, CutShort) as error:
                cause = str(error) or type(error).__name__
            if (tries := tries + 1) > self.retries:
                raise Unreachable(f"{self.url} failed {tries} time{'s' * (tries > 1)}. The last: {cause}")
            time.sleep(min(pause, LONGEST_PAUSE))


def json_lines(response: httpx.Response) -> Iterator[Any]:
    """What follows the last line feed is not a whole line. Many lines are parsed faster as one list."""
    rest = bytearray()
    for chunk in response.iter_bytes():
        rest += chunk
        if b"\n" in chunk:
            whole, _, rest = rest.rpartition(b"\n")
            yield from json.loads(b"[" + whole.replace(b"\n", b",") + b"]")


def _parsed(response: httpx.Response) -> Any:
    if not (content := response.read()):
        return None
    if "json" not in response.headers.get("Content-Type", ""):
        raise LeadlineError(f"{response.url} did not answer as Leadline does. Check the address.")
    try:
        return json.loads(content)
    except ValueError:
        raise CutShort("The reply was cut short.") from None


def _cause(response: httpx.Response) -> str:
    if response.is_redirect:
        place = response.headers.get("Location", "")[:200]
        return f"The server redirects to {place}. The token is never sent on, so give the final address."
    try:
        faults = json.loads(response.read()).items()
    except (ValueError, AttributeError):
        plain = response.text[:300] if "text/plain" in response.headers.get("Content-Type", "") else ""
        return f"{response.status_code} {response.reason_phrase}. {plain}".strip()
    return " ".join(
        ("" if field in ("detail", "file") else f"{field}: ")
        + (" ".join(map(str, fault)) if isinstance(fault, list) else str(fault))
        for field, fault in faults
    )
