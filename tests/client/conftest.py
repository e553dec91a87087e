import threading
from contextlib import contextmanager

import httpx
import pytest
from django.db import connection

from corpus.tokens.issuing import issue
from jobs import queue, running
from jobs.models import Job, Lane
from leadline_client import Client
from tests.loopback import listening


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("leadline_client.connection.FIRST_PAUSE", 0)
    monkeypatch.setattr(queue, "relays", dict.fromkeys(Lane.values, lambda *_: None))


@pytest.fixture
def token(live_server, owner):
    owner.is_superuser = True
    owner.save()
    return issue(owner)


@pytest.fixture
def remote(live_server, token):
    """The project `test`, through the client."""
    with Client(live_server.url, token) as client:
        yield client.project("test")


@pytest.fixture
def worker():
    @contextmanager
    def working(*lanes, meanwhile=lambda: None):
        stop = threading.Event()

        def work():
            try:
                while not stop.wait(0.05):
                    waiting = list(Job.objects.filter(state=Job.State.QUEUED, lane__in=lanes))
                    meanwhile()
                    for job in waiting:
                        running.run(job.pk)
            finally:
                connection.close()

        (thread := threading.Thread(target=work)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    return working


@pytest.fixture
def flaky(live_server, token):
    """The project behind a proxy. `spoil[ROUTE]` lists what becomes of the next replies from that route."""
    spoil = {}

    def forward(request):
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        reply = upstream.request(request.method, request.path, headers=headers, content=request.body)
        whole = reply.status_code, {"Content-Type": reply.headers["Content-Type"]}, reply.content
        waiting = spoil.get(request.path.partition("?")[0].rpartition("/")[2])
        return waiting.pop(0)(*whole) if waiting else whole

    with (
        httpx.Client(base_url=live_server.url, trust_env=False) as upstream,
        listening(forward) as proxy,
        Client(proxy.url, token) as client,
    ):
        yield client.project("test"), spoil
