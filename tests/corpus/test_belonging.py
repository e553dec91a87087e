"""Owning one project gives no hold on the rows of another, whose ids are easy to guess."""

from django.core.files.base import ContentFile

from corpus import uploads
from corpus.importing import ImportOptions
from corpus.models import Role
from corpus.tokens.issuing import issue
from jobs.models import Job


def test_the_ids_of_other_peoples_rows_are_not_found(make_project, make_member, owner, client):
    theirs, intruder = make_project(["a"]), make_member(make_project(["b"], name="mine"), "me", Role.OWNER)
    issue(owner)
    waiting = uploads.receive(owner, ContentFile(b"one\n", name="a.txt"), None)
    job = uploads.start_import(uploads.receive(owner, ContentFile(b"two\n"), None), theirs, ImportOptions())
    member = theirs.members.get()
    client.force_login(intruder)
    replies = [
        client.get(f"/uploads/{waiting.pk}/"),
        client.get(f"/api/projects/mine/jobs/{job.pk}"),
        client.post(f"/p/mine/jobs/{job.pk}/"),
        client.delete(f"/api/projects/mine/members/{member.pk}"),
        client.post("/p/mine/team/", {"remove": member.pk}),
        client.delete(f"/api/tokens/{owner.tokens.get().pk}"),
    ]
    assert [reply.status_code for reply in replies] == [404] * len(replies)
    client.post("/account/", {"revoke": owner.tokens.get().pk})
    assert owner.tokens.exists() and theirs.members.exists()
    assert Job.objects.get(pk=job.pk).is_active
