"""Who is at the door: the link's parameters, the browser's own visit, and how often they may knock."""

import time
from ipaddress import ip_address, ip_network

from django.core.cache import cache
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from crowd.models import Source, Study, Worker
from crowd.visits import Arrival


def arrival(request: HttpRequest) -> Arrival:
    is_prolific = "PROLIFIC_PID" in request.GET
    # The consent page has already given this browser a secret, for Django's CSRF check.
    secret = request.META.get("CSRF_COOKIE", "")
    return Arrival(
        Source.PROLIFIC if is_prolific else Source.LINK,
        request.GET.get("PROLIFIC_PID" if is_prolific else "worker", "").strip(),
        _network(request),
        secret and salted_hmac("crowd.browser", secret, algorithm="sha256").hexdigest(),
    )


def remember(request: HttpRequest, worker: Worker) -> None:
    request.session.cycle_key()
    request.session[f"worker:{worker.study.token}"] = worker.pk


def remembered(request: HttpRequest, study: Study) -> Worker | None:
    return study.workers.filter(pk=request.session.get(f"worker:{study.token}", 0)).first()


def is_too_frequent(request: HttpRequest, what: str, limit: int, seconds: int) -> bool:
    """Count this request against its address, in fixed windows."""
    key = f"rate:{what}:{_network(request)}:{int(time.time()) // seconds}"
    cache.add(key, 0, 2 * seconds)
    try:
        return cache.incr(key) > limit
    except ValueError:  # the cache dropped the key in between
        return False


def _network(request: HttpRequest) -> str:
    """Blank for this machine itself, where an owner tries the link as several people."""
    try:
        address = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return ""
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback:
        return ""
    # One IPv6 customer has a whole /64.
    network = ip_network((address, 64), strict=False) if address.version == 6 else address
    return salted_hmac("crowd.network", str(network), algorithm="sha256").hexdigest()
