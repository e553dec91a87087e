"""Paid labelling: the offer, and who is let in."""

from django.contrib.auth.models import User

from corpus.models import Project
from corpus.schemes import scheme_of
from crowd import ledger, visits
from crowd.models import Stage, Study, Worker
from jobs.errors import Refusal, Unavailable
from labeling.locking import locked
from labeling.models import Offer, Seat, Teamwork
from labeling.paid.work import FEWEST_CHECKS
from labeling.queue.gold import pick_gold
from labeling.queue.leasing import lease
from labeling.teams.terms import set_teamwork

MOST_ITEMS = 200
MOST_CENTS = 10**7


def has_gold(project: Project) -> bool:
    return project.gold_checks.count() >= FEWEST_CHECKS


def set_offer(project: Project, price: int, items_each: int, budget: int, **terms: object) -> Offer:
    """The first offer turns overlap on and picks gold checks, so that no stranger is taken on trust.

    Workers who have begun keep the pay and the number of items that they agreed to.
    """
    with locked(project):
        offer = Offer.objects.filter(project=project).first()
        if offer is None:
            offer = Offer(project=project, study=Study.objects.create(project=project))
            set_teamwork(project, overlap=max(Teamwork.of(project).overlap, 2), overlap_share=1)
            if not has_gold(project):
                pick_gold(project)
        study = offer.study
        at_work = study.workers.filter(has_left=False).exclude(stage=Stage.DONE)
        if terms.get("base_pay", study.base_pay) != study.base_pay and at_work.exists():
            raise Refusal("The pay for finishing cannot change while people are working for it.")
        offer.price, offer.items_each = price, items_each
        offer.save()
        ledger.set_budget(study, budget)
        Study.objects.filter(pk=study.pk).update(**terms)
        study.refresh_from_db()
    return offer


def admit(offer: Offer, arrival: visits.Arrival) -> Worker:
    # The project's lock always comes before the ledger's.
    with locked(offer.project):
        visits.release_absent(offer.study)
        worker = visits.admit(offer.study, arrival, offer.worker_cap)
        # The space keeps it apart from every real account.
        user = User.objects.create(username=f"worker {worker.pk} {worker}", is_active=False)
        Seat.objects.create(worker=worker, user=user, price=offer.price, items=offer.items_each)
        # Otherwise they would be paid for finishing nothing.
        if not (scheme_of(offer.project).is_ready and lease(offer.project, user)):
            raise Unavailable(visits.FULL)
        visits.advance(worker, Stage.PRACTICE)
    return worker
