import pytest
from django.test import Client
from django.urls import reverse

from crowd import ledger
from crowd.models import Stage, Worker
from crowd.questionnaires import WORKLOAD
from jobs.errors import Refusal
from labeling.models import Teamwork
from labeling.paid.offers import set_offer
from labeling.queue.leasing import lease
from tests.shortcuts import exported


class Visitor:
    def __init__(self, offer, name):
        self.client, self.token = Client(), offer.study.token
        self.url = reverse("visit", args=[self.token])
        self.page = self.client.post(f"{self.url}?PROLIFIC_PID={name}", {"consent": "on"}, follow=True)
        self.client.post(self.url, {"stage": "background", "age": "25 to 34"})
        self.name = name

    @property
    def worker(self):
        return Worker.objects.get(outside_id=self.name)

    def call(self, action, **body):
        return self.client.post(reverse("visit-action", args=[self.token, action]), body, "application/json")

    def label_all(self, choose):
        while items := self.call("next", count=2).json()["items"]:
            assert items[0]["hints"] is None
            body = {"sentence": items[0]["sentence"], "label": choose(items[0]["text"])}
            assert self.call("submit", **body).json() == {"stored": True}
            self.call("submit", **body)


@pytest.fixture
def offer(make_project):
    known = [{"text": f"cat known {number}", "label": "cat"} for number in range(6)]
    project = make_project([*known, *(f"cat {number}" for number in range(5))], ["dog"])
    return set_offer(project, price=5, items_each=7, budget=200, base_pay=50)


def test_a_worker_labels_is_paid_once_for_each_and_gets_a_code(offer, client, owner):
    assert Teamwork.of(offer.project).overlap == 2
    visitor = Visitor(offer, "abc")
    visitor.label_all(lambda text: "cat")
    page = visitor.client.post(visitor.url, {"stage": "workload"} | dict.fromkeys(WORKLOAD, 50), follow=True)
    assert offer.study.completion_code in page.text
    assert ledger.for_work(visitor.worker).earned == 50 + 7 * 5
    assert {row["label"] for row in exported(offer.project)[6:]} == {None}
    client.force_login(owner)
    paid = reverse("paid", args=["test"])
    assert "abc,0.35" in client.post(paid, {"export": "prolific"}, follow=True).text
    assert visitor.worker.answers["age"] == "25 to 34"
    client.post(paid, {"forget": visitor.worker.pk})
    assert visitor.worker.answers == {}
    assert offer.project.answers.count() == 7


def test_a_worker_who_fails_the_gold_checks_is_stopped_and_their_work_withdrawn(offer):
    offer = set_offer(offer.project, price=5, items_each=20, budget=500)
    visitor = Visitor(offer, "careless")
    visitor.label_all(lambda text: "dog")
    assert visitor.worker.stage == Stage.WORKLOAD
    work = offer.project.answers.exclude(purpose="gold")
    assert work.exists()
    assert not work.filter(withdrawn_at=None).exists()
    assert not offer.project.tickets.filter(slot__gt=0).exists()


def test_a_worker_reaches_only_what_they_were_given(offer):
    visitor = Visitor(offer, "abc")
    known = offer.project.sentences.earliest("pk")
    assert visitor.call("submit", sentence=known.pk, label="dog", replace=True).status_code == 409
    assert Client().post(reverse("visit-action", args=[visitor.token, "next"])).status_code == 403


def test_the_budget_admits_only_workers_whom_it_can_pay(offer):
    assert [Visitor(offer, name).page.status_code for name in "abc"] == [200, 200, 409]


def test_nobody_is_let_in_when_there_is_nothing_to_label(make_project):
    project = make_project([{"text": "a cat", "label": "cat"}], ["dog"])
    assert Visitor(set_offer(project, price=5, items_each=7, budget=200), "abc").page.status_code == 409
    assert not Worker.objects.exists()


def test_skipping_everything_is_no_way_to_finish(offer):
    visitor = Visitor(offer, "abc")
    replies = [
        visitor.call("skip", sentence=visitor.call("next").json()["items"][0]["sentence"]) for _ in range(6)
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 409, 409, 409, 409]
    assert "No skips left" in visitor.call("next").json()["note"]
    assert visitor.worker.stage == Stage.WORK


def test_the_last_item_can_be_skipped_only_by_someone_who_has_labelled(make_project):
    offer = set_offer(make_project(["a cat", "a dog"], ["cat", "dog"], task="documents"), 5, 7, 200)
    idle = Visitor(offer, "idle")
    replies = [idle.call("skip", sentence=idle.call("next").json()["items"][0]["sentence"]) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [200, 409]
    assert "No skips left" in idle.call("next").json()["note"]
    idle.label_all(lambda text: "cat")
    assert idle.worker.stage == Stage.WORKLOAD
    busy = Visitor(offer, "busy")
    first, last = (item["sentence"] for item in busy.call("next", count=2).json()["items"])
    busy.call("submit", sentence=first, label="cat")
    assert busy.call("skip", sentence=last).status_code == 200
    assert busy.call("next").json()["state"] == "finished"


def test_a_worker_is_paid_for_no_more_items_than_were_agreed(offer):
    visitor = Visitor(set_offer(offer.project, price=5, items_each=1, budget=200), "abc")
    first, extra = lease(offer.project, visitor.worker.seat.user, 2)
    replies = [visitor.call("submit", sentence=one.sentence_id, label="cat") for one in (first, extra)]
    assert ([reply.status_code for reply in replies], offer.project.answers.count()) == ([200, 409], 1)


def test_the_pay_for_finishing_is_the_one_that_was_agreed(offer):
    visitor, terms = Visitor(offer, "abc"), {"price": 5, "items_each": 7, "budget": 200}
    with pytest.raises(Refusal, match="while people are working"):
        set_offer(offer.project, **terms, base_pay=1)
    visitor.label_all(lambda text: "cat")
    Worker.objects.update(has_left=True)
    set_offer(offer.project, **terms, base_pay=90)
    page = visitor.client.post(visitor.url, {"stage": "workload"} | dict.fromkeys(WORKLOAD, 50), follow=True)
    assert offer.study.completion_code in page.text
    assert ledger.for_work(visitor.worker).earned == 50 + 7 * 5


def test_the_offer_is_typed_in_whole_currency_units(offer, client, owner):
    client.force_login(owner)
    url = reverse("paid", args=["test"])
    assert 'value="0.05"' in client.get(url).text
    terms = {"price": "0.29", "items_each": 3, "base_pay": "1", "budget": "20", "completion_code": "ABC"}
    client.post(url, terms)
    offer.refresh_from_db()
    assert (offer.price, offer.study.base_pay, offer.study.budget) == (29, 100, 2000)
