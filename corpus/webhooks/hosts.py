"""Where webhooks may go. As with endpoints, the operator says so, in the environment or on the page."""

import logging
import re

from django.conf import settings

from corpus.webhooks.models import LONGEST_URL, AllowedHost
from jobs.errors import Refusal

logger = logging.getLogger(__name__)
# So narrow that no library could find another host in it than this does.
_ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<path>/[a-z0-9._~!$&'()*+,;=:@%/-]*)?",
    re.ASCII | re.IGNORECASE,
)
_USUAL_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """The scheme, host and port, which are allowed only together."""
    found = _ADDRESS.fullmatch(url) if len(url) <= LONGEST_URL else None
    if not found or (found["port"] and not 0 < int(found["port"]) < 2**16):
        raise Refusal(
            "Give an address such as https://hooks.example.org/leadline. It is shown and is not encrypted, "
            "so it can have no password and no ? part."
        )
    scheme = found["scheme"].lower()
    port = int(found["port"] or _USUAL_PORTS[scheme])
    return f"{scheme}://{found['host'].lower()}" + (f":{port}" if port != _USUAL_PORTS[scheme] else "")


def _named_origin(host: str) -> str:
    url = host if "://" in host else f"https://{host}"
    origin = origin_of(url)
    if url.rstrip("/").count("/") > 2:
        raise Refusal(f"A host is allowed as a whole, so leave out the path: {origin}")
    return origin


def from_environment() -> list[str]:
    origins = []
    for host in filter(None, map(str.strip, settings.WEBHOOK_HOSTS)):
        try:
            origins.append(_named_origin(host))
        except Refusal as refusal:
            logger.error("An entry of LEADLINE_WEBHOOK_HOSTS is ignored. %s", refusal)
    return origins


def allowed() -> list[str]:
    return sorted({*from_environment(), *AllowedHost.objects.values_list("origin", flat=True)})


def allow(host: str) -> None:
    AllowedHost.objects.get_or_create(origin=_named_origin(host.strip()))


def require_allowed(url: str) -> None:
    if (origin := origin_of(url)) not in allowed():
        raise Refusal(f"Webhooks may not go to {origin[:150]}. An administrator can allow that host.")
