"""The Annotate screen, fed by the queue or opened on one document. Its script talks to the API."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.encoding import escape_uri_path

from corpus.access import address_with, project_view, reference_to
from corpus.models import Member, Project, Role, Sentence
from corpus.pages import project_page
from corpus.tasks import scheme_of, task_of
from labeling.answers.settling import pending_answers, what_it_waits_for
from labeling.guidance import flags, guidelines
from labeling.guidance.models import LONGEST_NOTE
from labeling.models import Purpose
from labeling.proposals import proposing
from labeling.queue.items import Items
from labeling.whole_documents import Sight, queues_by_document, whole_document

SENTENCES_OPENED = 50
EXAMPLES_BESIDE = 8
ROUTES = {
    "next": "api-next",
    "submit": "api-submit",
    "next_document": "api-next-document",
    "submit_many": "api-submit-many",
    "skip": "api-skip",
    "unskip": "api-unskip",
    "flag": "api-flags",
    "replies": "my-flags",
    "guidelines": "guidelines",
    "home": "home",
}
# The pages that `?back=` may ask the editor to return to, with the tab of each.
WAYS_BACK = {
    "annotate": "Annotate",
    "browse": "Browse",
    "disputes": "Review",
    "mistakes": "Review",
    "flags": "Review",
    "my-flags": "Annotate",
    "guidelines": "Annotate",
}


@project_view(Role.ANNOTATOR)
def annotate(request: HttpRequest, member: Member) -> HttpResponse:
    whole = {"document": None} if queues_by_document(member.project) else None
    return _screen(request, member, "Annotate", None, whole)


@project_view(Role.ANNOTATOR)
def edit(request: HttpRequest, member: Member, sentence_id: int) -> HttpResponse:
    """A document, whole or a sentence at a time, from the chosen sentence on."""
    project, query = member.project, request.GET.copy()
    first, scheme = get_object_or_404(project.sentences, pk=sentence_id), scheme_of(project)
    # A dispute is settled on its sentence alone.
    is_disputed = project.tickets.filter(sentence=first, is_disputed=True).exists()
    is_whole = query.pop("whole", None) or (queues_by_document(project) and not is_disputed)
    items = whole = None
    if is_whole and scheme.marks_words and first.size:
        document = whole_document(scheme, member.user, first.document, [], Sight.EVERYTHING)
        whole = {"document": document, "at": first.pk}
    else:
        sentences = first.document.sentences.filter(pk__gte=first.pk, size__gt=0).order_by("pk")
        items = _opened(member, list(sentences[:SENTENCES_OPENED]))
    wanted = query.pop("back", ["browse"])[0]
    route = wanted if wanted in WAYS_BACK else "browse"
    back = reverse(route, args=[reference_to(member.project)], query=query)
    opened = reverse("edit", args=[reference_to(project), 0], query=request.GET)
    return _screen(request, member, WAYS_BACK[route], items, whole, back=back, opened=opened)


def _opened(member: Member, sentences: list[Sentence]) -> list[dict[str, Any]]:
    """A person's own waiting answer is what they come back to, unless they are here to settle the dispute."""
    maker, pending = Items(member.project), pending_answers(member.user, sentences)
    items = maker.opened(sentences, member.user)
    for sentence, item in zip(sentences, items, strict=True):
        answer = pending.get(item["sentence"])
        if answer and not (member.may_review and item["purpose"] == Purpose.ADJUDICATION):
            item |= maker.scheme.editor_fields(sentence, maker.scheme.today(answer.labels))
            item["pending"] = what_it_waits_for(answer)
    return items


def screen_config(
    request: HttpRequest,
    project: Project,
    user: User,
    urls: dict[str, str],
    items: list[dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """What labeling/screen_base.html and its script need. With `items` they replace the queue.

    `urls` must name `next` and `submit`. What needs `skip`, `unskip`, `flag`, `replies`, `example`,
    `new_label`, `guidelines`, `home` or `back` is left out without it. The page goes to `finished` when the
    queue ends, and to `page` to load itself again, or to `opened` to do so at another sentence.
    """
    scheme, examples = scheme_of(project), guidelines.shown_examples(project)[:EXAMPLES_BESIDE]
    background = scheme.named_background
    keys = scheme.keys
    removed = ((number, scheme.label(2 * number)) for number in scheme.by_number.keys() - keys.keys())
    return {
        # Browsers file unsent work under this. The time tells apart installations that had one address.
        "project": f"{project.pk}/{project.created_at.timestamp():.0f}",
        "former_shelf": urls["submit"].replace(
            f"/{reference_to(project)}/", f"/{escape_uri_path(project.name)}/"
        ),
        "screen": scheme.screen,
        "script": scheme.script,
        "stylesheet": scheme.stylesheet,
        "spans": scheme.spans,
        "background": background and background.name,
        "labels": [
            {"number": label.number, "name": label.name, "key": keys[label.number], "hue": label.hue}
            for label in scheme.labels
        ],
        "relations": [
            {"number": label.number, "name": label.name, "key": keys[label.number], "hue": label.hue}
            | scheme.end_names(label)
            for label in scheme.relations
        ],
        "merged": [(number, into.number) for number, into in removed if into and into.number != number],
        "shortlists": scheme.has_shortlists,
        "labels_version": scheme.version,
        "guidelines": project.guidelines,
        "examples": [guidelines.drawn_example(scheme, example) for example in examples],
        "new_replies": flags.with_news(project, user).count(),
        "longest_note": LONGEST_NOTE,
        "csrf": get_token(request),
        "user": user.pk,
        "urls": urls,
        "items": items,
    }


def _screen(
    request: HttpRequest,
    member: Member,
    tab: str,
    items: list[dict[str, Any]] | None,
    whole: dict[str, Any] | None,
    **more_urls: str,
) -> HttpResponse:
    """With `whole` it shows whole documents: the one that is given there, or else the queue's."""
    project = member.project
    routes = ROUTES | ({"example": "api-examples"} if member.may_review else {})
    if task_of(project).has_label_list:
        routes["new_label"] = "api-create-label" if member.may_review else "api-label-proposals"
    urls = {name: reverse(route, args=[reference_to(project)]) for name, route in routes.items()}
    urls["page"] = address_with(request, reference_to(project))
    if task_of(project).marks_words and not whole:
        way_back = request.GET.dict() if items else {"back": "annotate"}
        urls["whole"] = reverse("edit", args=[reference_to(project), 0], query=way_back | {"whole": 1})
    config = screen_config(request, project, member.user, urls | more_urls, items)
    config |= {"whole": whole, "makes_labels": member.may_review}
    decided = proposing.take_news(project, member.user)
    return project_page(request, member, tab, "labeling/annotate.html", config=config, decided=decided)
