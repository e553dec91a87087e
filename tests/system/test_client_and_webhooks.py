"""The client and a webhook against the real web server and Celery workers."""

from standardwebhooks import Webhook

from leadline_client import Client
from tests.installation import eventually
from tests.loopback import listening


def test_a_large_push_is_one_file_and_its_webhook_is_tried_again(site):
    refusals = [503]
    with (
        listening(lambda _: refusals.pop() if refusals else 204) as receiver,
        Client(site.url, site.tokens["owner"]) as client,
    ):
        site.backstage("allow_webhooks", receiver.url)
        project = client.project("pushed")
        site.create("pushed", [{"text": "first"}])
        secret = site.ok("pushed/webhooks", {"url": receiver.url, "events": ["import.finished"]})["secret"]
        pushed = project.push(({"text": f"row {n}", "padding": "x" * 100_000} for n in range(25)), "large")
        assert (pushed.added, project.files()[-1]["name"]) == (25, "large")
        assert project.changes().rows == project.rows() == site.export("pushed")
        eventually(lambda: site.ok("pushed/deliveries")["results"][0]["state"] == "delivered")
        project.wait()
    first, second = (Webhook(secret).verify(one.body, one.headers) for one in receiver.requests)
    assert first == second and first["data"]["file"] == pushed.file
