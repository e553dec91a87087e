"""The token goes to one host, and the package stands alone."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from leadline_client import Client, LeadlineError, Refused, Unreachable
from tests.loopback import listening

JSON = {"Content-Type": "application/json"}


def test_neither_a_redirect_a_link_nor_a_proxy_gets_the_token(monkeypatch):
    def answer(request):
        if request.path.endswith("/status"):
            return 307, {"Location": other.url + request.path}, b""
        link = None if "cursor=2" in request.path else f"{other.url}/api/projects?cursor=2"
        return 200, JSON, json.dumps({"results": [{"name": "p"}], "next": link}).encode()

    with listening() as other, listening(answer) as server:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        with Client(f"{server.url}/under/", "secret") as client:
            assert client.projects() == ["p", "p"]
            with pytest.raises(Refused, match="redirects"):
                client.project("a b?").status()
    assert server.requests[-1].path == "/under/api/projects/a%20b%3F/status"
    assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "error", "tries"),
    [(503, Unreachable, 3), (401, Refused, 1), ((200, {}, b"<html>"), LeadlineError, 1)],
)
def test_only_what_may_pass_is_tried_again(reply, error, tries):
    with (
        listening(lambda _: reply) as server,
        Client(server.url, "t", retries=2) as client,
        pytest.raises(error),
    ):
        client.projects()
    assert len(server.requests) == tries


def test_the_wheel_is_typed_and_imports_nothing_heavy(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[2] / "client")).build(directory=str(tmp_path))
    with zipfile.ZipFile(wheel) as archive:
        assert "leadline_client/py.typed" in archive.namelist()
    script = "import sys; sys.path.insert(0, sys.argv[1]); import leadline_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-c", script, wheel], text=True).split()
    assert {"django", "torch", "numpy", "pandas", "leadline", "corpus"}.isdisjoint(loaded)
