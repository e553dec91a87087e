"""From an event to a receiver on loopback."""

import json
import time
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from corpus.projects import delete_project
from corpus.webhooks import hosts, sending
from corpus.webhooks.announcing import announce
from corpus.webhooks.events import AccuracyAlarm, TopicFound
from corpus.webhooks.models import AllowedHost, Delivery, Webhook
from corpus.webhooks.subscribing import subscribe
from discovery import claims
from jobs import queue, recovery, running
from jobs.errors import Refusal
from jobs.models import Job
from labeling.audits import certifying
from tests.api.conftest import api, api_for  # noqa: F401
from tests.discovery.conftest import endpoint, make_hunt  # noqa: F401
from tests.discovery.people import arrive, vote, write
from tests.labeling.audited import predicted, work
from tests.loopback import examples_in, listening

TOPIC = TopicFound(1, "week 2", "cartes égarées", 40)


@pytest.fixture
def receiver(settings):
    with listening() as server:
        settings.WEBHOOK_HOSTS = [server.url]
        yield server


@pytest.fixture
def project(make_project):
    return make_project(["one"])


@pytest.fixture
def hook(project, receiver, api):  # noqa: F811
    return api("post webhooks", url=f"{receiver.url}/in")


def send_all(even_early=True):
    jobs = Job.objects.filter(name="deliver_webhook", state="queued").order_by("pk")
    if even_early:
        jobs.update(not_before=None)
    for job in jobs:
        running.run(job.pk)


def announced(kind):
    return [json.loads(one.body)["data"] for one in Delivery.objects.filter(type=kind).order_by("pk")]


def test_an_import_is_signed_so_that_the_manuals_receiver_takes_it(hook, receiver, make_project, api):  # noqa: F811
    with queue.inline():  # as in a command
        project = make_project(["two", "three"])
        make_project(["two", "three"])
    assert receiver.requests == []
    send_all()
    (request,), names, file = receiver.requests, {}, project.files.last()
    exec(examples_in("webhooks.md")[0], names)
    event = names["receive"](hook["secret"], request.body, request.headers)
    about = {"file": file.pk, "name": file.name, "documents": 2, "resent": 0}
    assert event["data"] == {"project": "test", "project_id": project.pk} | about
    with pytest.raises(WebhookVerificationError):
        names["receive"](hook["secret"], request.body + b" ", request.headers)
    (logged,) = api("get deliveries")["results"]
    assert (logged["state"], logged["body"]) == ("delivered", event)
    assert hook["secret"][6:] not in str([Webhook.objects.values().get(), api("get webhooks")])


def test_only_what_is_committed_and_asked_for_is_sent(project, receiver):
    subscribe(project, receiver.url, [TopicFound.type])
    with transaction.atomic():
        announce(project, TOPIC)
        transaction.set_rollback(True)
    announce(project, AccuracyAlarm(1, "week 2", 0.5, 0.7, 0.9))
    assert not Delivery.objects.exists()
    announce(project, TOPIC)
    assert not Job.objects.filter(subject=project.subject).exists()
    delete_project(project)
    send_all()
    assert (receiver.requests, Job.objects.get(name="deliver_webhook").state) == ([], "done")


def test_a_failure_is_tried_again_later_and_then_given_up(project, hook, receiver, api, monkeypatch):  # noqa: F811
    woken = []
    monkeypatch.setitem(queue.relays, "files", lambda pk, lane: woken.append(pk))
    receiver.answer = lambda request: 500
    announce(project, TOPIC)
    job = Job.objects.filter(name="deliver_webhook")
    for tries, wait in enumerate(sending.WAITS, 1):
        send_all(even_early=False)
        assert wait * 0.5 < job.get().not_before - timezone.now() <= wait * 1.2
        job.update(touched_at=timezone.now() - timedelta(hours=1))
        recovery.recover()
        send_all(even_early=False)
        assert (len(receiver.requests), len(woken)) == (tries, tries - 1)
        job.update(not_before=timezone.now(), touched_at=timezone.now() - timedelta(seconds=1))
        recovery.recover()
        recovery.recover()
        assert len(woken) == tries
    send_all()
    delivery = Delivery.objects.get()
    assert (delivery.state, delivery.tries, job.get().state, job.get().attempts) == ("failed", 9, "done", 1)
    receiver.answer = lambda request: 200
    for _ in range(2):
        api(f"post deliveries/{delivery.pk}/retry")
    send_all()
    assert (Delivery.objects.get().state, len(receiver.requests)) == ("delivered", 10)
    assert len({(one.headers["webhook-id"], one.body) for one in receiver.requests}) == 1


@pytest.mark.one_machine
def test_nothing_goes_to_another_host(project, hook, receiver, api, settings, monkeypatch):  # noqa: F811
    with listening() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        address = other.url.removeprefix("http://")
        for url in (
            other.url,
            f"{receiver.url}@{address}/",
            f"{receiver.url}\\@{address}/",
            f"{other.url}#{receiver.url}",
            f"{receiver.url}/?key=1",
            f"{receiver.url}/a\nb",
            receiver.url.replace("http", "https"),
        ):
            api("post webhooks", expect=[400], url=url)
        api("post webhooks", expect=[409], url=hook["url"])
        receiver.answer = lambda request: (307, {"Location": other.url}, b"")
        api(f"post webhooks/{hook['id']}/test")
        api(f"post webhooks/{hook['id']}/test")
        send_all()
        assert "redirects are not followed" in Delivery.objects.get(state="failed").outcome
        announce(project, TOPIC)
        settings.WEBHOOK_HOSTS = []
        send_all()
    assert "may not go" in Delivery.objects.get(type=TOPIC.type, state="failed").outcome
    assert (len(receiver.requests), other.requests) == (1, [])


@pytest.mark.one_machine
def test_an_administrator_allows_hosts_and_none_is_allowed_at_first(project, owner, client):
    with pytest.raises(Refusal, match="may not go"):
        subscribe(project, "https://hooks.example/in", [TopicFound.type])
    owner.is_superuser = True
    owner.save()
    client.force_login(owner)
    for host in ("Hooks.example", "https://hooks.example:443/", "other.example/path", "*", ""):
        client.post("/webhook-hosts/", {"host": host})
    assert hosts.allowed() == ["https://hooks.example"]
    form = {"url": "https://hooks.example/in", "events": TopicFound.type}
    assert b"whsec_" in client.post("/p/test/settings/webhooks/", form, follow=True).content
    client.post("/webhook-hosts/", {"withdraw": AllowedHost.objects.get().origin})
    page = client.get("/p/test/settings/webhooks/").content
    assert b"may not go" in page and b"whsec_" not in page
    for button in ({"remove": Webhook.objects.get().pk}, {"test": "9" * 30}):
        assert client.post("/p/test/settings/webhooks/", button).status_code == 302
    assert not Webhook.objects.exists()


@pytest.mark.one_machine
def test_a_receiver_that_trickles_holds_the_worker_once(project, hook, receiver, monkeypatch):
    def trickle(request):
        request.out.write(b"HTTP/1.1 200 OK\r\nx: ")
        for _ in range(400):
            request.out.write(b"x")
            time.sleep(0.05)

    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 1)
    receiver.answer = trickle
    announce(project, TOPIC)
    announce(project, TOPIC)
    send_all()
    first, second = Delivery.objects.filter(state="pending").order_by("pk")
    assert first.outcome.startswith("No answer") and second.outcome.startswith("Not sent")


@pytest.mark.one_machine
def test_gone_stops_it_until_a_test_works_and_so_does_another_key(project, hook, receiver, api, settings):  # noqa: F811
    receiver.answer = lambda request: 410
    for _ in range(2):
        announce(project, TOPIC)
        send_all()
    assert Delivery.objects.get().state == "failed"
    assert "410" in api("get webhooks")["results"][0]["problem"]
    receiver.answer = lambda request: 200
    api(f"post webhooks/{hook['id']}/test")
    send_all()
    settings.ENCRYPTION_KEY = "another"
    announce(project, TOPIC)
    send_all()
    assert "cannot be read" in Delivery.objects.latest("pk").outcome
    assert len(receiver.requests) == 2


@pytest.mark.one_machine
def test_a_release_is_announced_once(make_project, owner, receiver):
    project = predicted(make_project, count=120)
    subscribe(project, receiver.url, ["release.created"])
    work(project, owner)
    release = certifying.require_current(project)
    ((number, digest),) = [(one["number"], one["export_sha256"]) for one in announced("release.created")]
    assert (number, digest) == (1, release.summary["export_sha256"])


@pytest.mark.one_machine
def test_a_finding_is_announced_once(make_hunt, receiver):  # noqa: F811
    with queue.inline():
        hunt = make_hunt()
        subscribe(hunt.project, receiver.url, ["finding.confirmed"])
        step = write(arrive(hunt), "Feel free to borrow my ladder")
        vote(arrive(hunt))
        assert announced("finding.confirmed") == []
        vote(arrive(hunt))
        claims.decide(step, "confirmed")
    assert [(one["claim"], one["label"]) for one in announced("finding.confirmed")] == [(step.pk, "ham")]
