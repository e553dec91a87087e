"""Which account an identity opens."""

import re
import secrets
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from corpus.signon.models import Identity
from jobs.errors import Conflict, Refusal

LONGEST_NAME = 100


class Person(NamedTuple):
    """What the provider vouches for."""

    issuer: str
    subject: str
    known_as: str


def account_of(person: Person) -> tuple[User, bool]:
    """With whether it is new. A new one has no project and no password."""
    try:
        return _account_of(person)
    except IntegrityError:  # another tab made the account, or someone took the name
        return _account_of(person)


@transaction.atomic
def _account_of(person: Person) -> tuple[User, bool]:
    if identity := _identity_of(person):
        if not identity.user.is_active:
            raise Refusal("Your account here has been disabled. Ask whoever runs this site.")
        identity.known_as = person.known_as
        identity.save(update_fields=["known_as"])
        return identity.user, False
    user = User.objects.create_user(_free_name(person.known_as))
    user.identities.create(**person._asdict())
    return user, True


@transaction.atomic
def link(user: User, person: Person) -> None:
    """Someone who signed on before linking has an empty second account, which gives the identity up."""
    identity = _identity_of(person) or Identity.objects.get_or_create(**person._asdict(), user=user)[0]
    if (holder := identity.user) == user:
        return
    if not holder.is_active or holder.is_staff or holder.has_usable_password() or holder.memberships.exists():
        raise Conflict(f"{identity} is already linked to another account here, so nothing was changed.")
    identity.user, holder.is_active = user, False
    identity.save(update_fields=["user"])
    holder.save(update_fields=["is_active"])


def unlink(user: User, number: int) -> None:
    if not user.has_usable_password():
        raise Refusal("This account has no password, so you would have no way to sign in.")
    user.identities.filter(pk=number).delete()


def _identity_of(person: Person) -> Identity | None:
    return (
        Identity.objects.select_related("user").filter(issuer=person.issuer, subject=person.subject).first()
    )


def _free_name(known_as: str) -> str:
    """It has no space, as the names of simulated, paid and imported annotators do."""
    wanted = User.normalize_username(known_as).partition("@")[0]
    name = stem = re.sub(r"[^\w.+-]+", "-", wanted)[:LONGEST_NAME].strip("-") or "user"
    while User.objects.filter(username__iexact=name).exists():
        name = f"{stem}-{secrets.token_hex(2)}"
    return name
