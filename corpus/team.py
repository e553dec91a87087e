"""Invitations and memberships."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from corpus.models import Invitation, Member, Project, Role
from jobs.errors import Refusal

INVITATION_LIFE = timedelta(days=7)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def invite(project: Project | None, role: str) -> str:
    """Return the link's token. Only its hash is stored."""
    token = secrets.token_urlsafe(24)
    expires_at = timezone.now() + INVITATION_LIFE
    Invitation.objects.create(project=project, role=role, token_hash=_hash(token), expires_at=expires_at)
    return token


@transaction.atomic
def invite_first_owner() -> str | None:
    """A fresh token while the installation has no operator. Earlier ones stop working."""
    Invitation.objects.filter(project=None).delete()
    return None if User.objects.filter(is_superuser=True).exists() else invite(None, Role.OWNER)


def open_invitation(token: str) -> Invitation | None:
    return Invitation.objects.filter(token_hash=_hash(token), expires_at__gt=timezone.now()).first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Use the invitation up. A new `user` is saved here, so that a spent link creates nobody."""
    deleted, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted:
        raise Refusal("This link has just been used. Ask for a new one.")
    if invitation.project is None:
        user.is_staff = user.is_superuser = True
    user.save()
    if invitation.project is not None:
        member, _ = invitation.project.members.get_or_create(user=user, defaults={"role": invitation.role})
        if not member.has_role(Role(invitation.role)):
            Member.objects.filter(pk=member.pk).update(role=invitation.role)


@transaction.atomic
def set_role(member: Member, role: str, by: User) -> None:
    if member.user == by:
        raise Refusal("You cannot change your own role. Ask another owner to.")
    if member.is_owner and role != Role.OWNER:
        member.project.invitations.all().delete()
    member.role = role
    member.save(update_fields=["role"])


@transaction.atomic
def remove_member(member: Member, by: User) -> None:
    """Their answers stay."""
    if member.user == by:
        raise Refusal("You cannot remove yourself. Ask another owner to.")
    if member.is_owner:
        # They may have kept a link, which would let them back in.
        member.project.invitations.all().delete()
    member.delete()
