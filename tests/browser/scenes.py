"""Projects in every state that has pages of its own. Each gives the arguments for its routes."""

from contextlib import suppress

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from corpus import team, uploads
from corpus.models import Origin, Project, Role
from corpus.tasks import scheme_of
from discovery import claims, hunts
from inference.guard.episodes import EpisodeOptions
from inference.guard.finding import start_guard
from inference.prompting import drafting
from inference.sources.language.budget import BudgetSpent
from inference.sources.language.endpoints import save_endpoint
from inference.sources.language.models import StoredEndpoint
from jobs.models import Job, Lane
from jobs.progress import silent
from jobs.queue import inline
from labeling import changes
from labeling.answers.saving import submit
from labeling.browse import bulk
from labeling.browse.finding import Filters
from labeling.browse.models import Check
from labeling.browse.rules import make_rule
from labeling.changes import set_promise, set_teamwork
from labeling.guidance import flags, guidelines
from labeling.paid.offers import set_offer
from labeling.patterns import matching
from labeling.proposals import proposing
from labeling.queue.gold import set_gold
from labeling.rounds.advancing import advance
from labeling.simulation import Annotators, simulate
from tests.discovery import people, spam
from tests.labeling.audited import predicted, work
from tests.labeling.letters import LETTERS
from tests.multilabel.documents import several_labels
from tests.outputs import toy
from tests.prompting.helpers import INSTRUCTION, KEY, completion, names_of, reviews, trips
from tests.shortcuts import run
from tests.tasks import nested
from tests.texts import TOPICS, nested_rows, tagged_rows, topic_rows

UNBROKEN = "https://example.org/" + "unbroken" * 12


class Scenes:
    def __init__(self, make_project, make_member, owner, fixture):
        self.make_project, self.make_member = make_project, make_member
        self.owner, self.fixture = owner, fixture

    def new(self):
        """An operator with no project yet."""
        User.objects.update(is_superuser=True, is_staff=True)
        return {}

    def outside(self):
        """Nobody is signed in."""
        return {"token": team.invite(self.make_project(["A first text"]), Role.ANNOTATOR)}

    def empty(self):
        project = self.make_project(["A first text", UNBROKEN], ["food", "sport"], task="documents")
        table = b'review,topic\n"The soup was salty, and cold",food\nA late goal,sport\n'
        upload = uploads.receive(self.owner, SimpleUploadedFile("reviews.csv", table), None)
        return {
            "upload_id": upload.pk,
            "file_id": project.files.get().pk,
            "number": project.labels.last().number,
        }

    def full(self):
        """Spans, a model, a team that disagrees, and guidance for them."""
        overlooked = {"words": ["Ada", "lives", "in", "Rome"], "labels": ["B-PER", "O", "O", "O"]}
        texts = [" ".join(row["words"]) for row in tagged_rows(30, seed=1)]
        project, owner = self.make_project([overlooked, *texts, *tagged_rows(200)]), self.owner
        everything, encode = list(project.sentences.order_by("pk")), scheme_of(project).encode
        suspect, disputed, *_, gold, example = everything
        project.sentences.filter(pk__in=[suspect.pk, disputed.pk, example.pk]).update(held_out=False)
        set_teamwork(project, overlap=2)
        advance(project.pk, silent)
        guidelines.set_guidelines(project, "PER is a person's name.\nLOC is a city or a country.")
        guidelines.add_example(project, example, "A name of two words is one span.")
        set_gold(project, gold, True)
        Check.objects.create(project=project, sentences=200)
        doubt = {"score": 0.9, "word": 3, "neighbours": [[example.pk, 0]], "last_answer_id": 0}
        better = encode(["B-PER", "O", "O", "B-LOC"])
        project.suspects.create(sentence=suspect, labels=suspect.labels, suggestion=better, **doubt)
        for name, first in [("ann", "B-PER"), ("ben", "B-LOC")]:
            codes = encode([first] + ["O"] * (disputed.size - 1))
            submit(project, person := self.make_member(project, name), disputed, codes, seconds=4)
        flags.reply(flags.raise_flag(project, owner, disputed, "Is a day a name?"), person, "No, it is not.")
        bulk.start(project, owner, make_rule(project, Filters("Oslo"), [], "LOC", False, False))
        bulk.assign_slice(project.members.get(user=owner), person, Filters(source="undecided"), 3)
        study = set_offer(project, price=3, items_each=10, budget=1000).study
        return {"sentence_id": disputed.pk, "user_id": person.pk, "token": study.token}

    def grouped(self):
        """Text with no labels, its groups, and a label that someone has proposed."""
        project = self.make_project([UNBROKEN, *(row["text"] for row in topic_rows(40))], task="documents")
        run("discover", project.name)
        proposing.propose(project, self.owner, project.sentences.first(), "links", "It is only an address.")
        return {}

    def checked(self):
        """Labels that were checked beside a model's predictions, and certified."""
        rows = [
            {"text": f"document {n}", "label": "ab"[n % 2 ^ (n % 9 == 0)], "prediction": "ab"[n % 2]}
            for n in range(150)
        ]
        set_promise(project := self.make_project(rows, check_labels=True), alpha=0.2)
        work(project, self.owner)
        return {}

    def related(self):
        """Nested spans and relations, on which two people differ."""
        marked = f"{nested.ADA} with [Cy PER], who lives in [[Oslo LOC] harbour LOC]"
        links = [(0, 1, "leads"), (1, 2, "based in"), (3, 4, "lives in")]
        project = self.make_project(
            [nested.row(f"Now {marked}", *links), nested.row(marked)["text"]], task="spans"
        )
        number = {label.name: label.number for label in project.labels.all()}
        changes.rename_labels(
            project, {}, {number["leads"]: [[number["PER"]], [number["ORG"], number["LOC"]]]}
        )
        set_teamwork(project, overlap=2)
        disputed = project.sentences.last()
        other = nested.row(marked.replace("[Rome LOC]", "[Rome ORG]"), links[0], (3, 5, "lives in"))
        for name, answer in [("ann", nested.row(marked, links[0], links[2])), ("ben", other)]:
            nested.give(project, self.make_member(project, name), disputed, answer)
        return {"sentence_id": disputed.pk, "number": number["leads"]}

    def letters(self):
        project = self.make_project(LETTERS)
        return {"sentence_id": project.sentences.earliest("pk").pk}

    def busy(self):
        """A job in each state."""
        project = self.make_project([row["text"] for row in topic_rows(5)], TOPICS, task="documents")
        job = {"name": "none", "arguments": {}, "lane": Lane.MODELS, "subject": project.subject}
        Job.objects.create(
            **job, key="a", title="Fitting", state="running", stage="Encoding", done=2, total=5
        )
        Job.objects.create(
            **job, key="b", title="Importing more.csv", state="failed", error="The disk is full."
        )
        Job.objects.create(**job, key="c", title="Looking for mistakes")
        return {}

    @inline()
    def compared(self):
        """Calibration methods, a cascade and a guard."""
        project = self.make_project(topic_rows(220))
        for command in (["fit"], ["calibrate"], ["cascade", "--xi", 0.2]):
            run(command[0], project.name, *command[1:])
        steps = (f"{n},1,{n / 400},{'unsafe' if n > 360 else 'safe'}\n" for n in range(400))
        log = SimpleUploadedFile("runs.csv", ("episode,step,risk,outcome\n" + "".join(steps)).encode())
        start_guard(project, self.owner, log, EpisodeOptions(), 0.05, 0.05)
        return {}

    @inline()
    def prompted(self):
        self.fixture("endpoint")
        project = self.make_project(reviews(100), unlabeled=True)
        project.sentences.filter(lot__lt=0.45).update(held_out=True)
        drafting.edit(project, model="mock", instruction=INSTRUCTION)
        drafting.try_out(project)
        for sentence, codes in self._gold(project, reviews(100)):
            if sentence.lot < 0.65:
                project.sentences.filter(pk=sentence.pk).update(labels=codes, origin=Origin.HUMAN)
        drafting.start(project)
        advance(project.pk, silent)
        drafting.report(project, repeats=2)
        return {}

    def asked_for_spans(self):
        endpoint, project = self.fixture("endpoint"), self.make_project(trips(30), unlabeled=True)
        User.objects.filter(pk=self.owner.pk).update(is_superuser=True)
        endpoint.reply = lambda text, _: completion(f"{names_of(text)}\nAtlantis = LOC")
        options = {"url": endpoint.url, "model": "any", "parameters": {}}
        save_endpoint(StoredEndpoint(name="house"), options, KEY)
        drafting.edit(project, model="house", budget=2000)
        with inline(), suppress(BudgetSpent):
            matching.add(project, matching.make_pattern(project, "LOC", expression="Rome|Oslo"))
            drafting.try_out(project)
            drafting.start(project)
        return {"endpoint": "house"}

    def certified(self):
        rows = topic_rows(300)
        guessed = [row | {"prediction": row["label"], "confidence": 0.99} for row in rows]
        project = self.make_project(guessed, unlabeled=True)
        Project.objects.update(model_kind="imported")
        project.refresh_from_db()
        changes.set_promise(project, alpha=0.2)
        simulate(
            project, Annotators({sentence.pk: codes for sentence, codes in self._gold(project, rows)}), silent
        )
        return {"number": 1}

    def auditing(self):
        project = predicted(self.make_project, alpha=0.05)
        work(project, self.owner, until=lambda _: project.audits.filter(run__gt=30).exists())
        return {}

    def several(self):
        project = self.make_project(
            [*several_labels(100), *(row["text"] for row in several_labels(9, seed=1))]
        )
        advance(project.pk, silent)
        return {}

    def suggested(self):
        project = self.make_project(
            [*nested_rows(200), {"text": "Linus leads the Bank of Lima"}], task="spans"
        )
        advance(project.pk, silent)
        return {}

    def outputs(self):
        planted = {"text": "now stop the fan in the attic", "output": "stop fan < hall"}
        rows = [planted, *toy.rows(60, vague=0.3), *(text for text, _ in toy.pairs(9, seed=1))]
        project = self.make_project(rows, task="outputs", encoder=self.fixture("parser"))
        advance(project.pk, silent)
        return {}

    @inline()
    def drafted(self):
        """A hunt that has not started."""
        project = self.make_project(spam.rows(predicted=True), unlabeled=True)
        return {"hunt_id": hunts.create_hunt(project, "imported", critical="spam").pk}

    @inline()
    def hunted(self):
        arguments = self.drafted()
        hunt = Project.objects.get().hunts.get()
        hunts.start(hunt, {}, {})
        hunter = people.arrive(hunt, "first")
        people.work(hunter)
        for step in hunter.steps.filter(status="pending")[1:]:
            claims.decide(step, "confirmed")
        hunts.request_fix(hunt)
        return arguments | {"token": hunt.study.token}

    @staticmethod
    def _gold(project, rows):
        codes = [scheme_of(project).encode([row["label"]]) for row in rows]
        return list(zip(project.sentences.order_by("pk"), codes, strict=True))
