"""Going to the provider and coming back, to sign in or to link an account."""

from types import ModuleType

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from corpus.access import signed_in
from corpus.pages import refusal_as_message
from corpus.signon import identities

LONGEST_ADDRESS = 2000


def _provider() -> ModuleType:
    if not settings.SIGN_ON:
        raise Http404("Single sign-on is not set up here.")
    from corpus.signon import provider

    return provider


@login_not_required
@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """A link and not a form, because the content policy stops a form's redirect to another site."""
    after = request.GET.get("next", "")
    is_here = after.startswith("/") and url_has_allowed_host_and_scheme(after, allowed_hosts=None)
    after = (
        after if is_here and after.isprintable() and len(after) <= LONGEST_ADDRESS else reverse("projects")
    )
    with refusal_as_message(request):
        return redirect(_provider().begin(request, {"next": after}))
    return redirect(reverse("login", query={"next": after}))


@require_POST
@never_cache
def change_link(request: HttpRequest) -> HttpResponse:
    """Linking needs a form's token, so a page of ours stands between the form and the provider."""
    user = signed_in(request)
    with refusal_as_message(request):
        if (number := request.POST.get("unlink", "")).isdecimal():
            identities.unlink(user, int(number[:18]))
            messages.success(request, "The link has been removed. Sign in with your password from now on.")
        elif settings.SIGN_ON:
            # On a shared computer, the provider's session may be someone else's.
            address = _provider().begin(request, {"link": user.pk}, ask_again=True)
            return render(request, "signon/leaving.html", {"address": address})
    return redirect("account")


@login_not_required
@require_GET
@never_cache
def come_back(request: HttpRequest) -> HttpResponse:
    purpose = _provider().purpose_of(request)
    if purpose and "next" in purpose:
        return _sign_in(request, purpose["next"])
    if purpose and purpose["link"] == request.user.pk:
        with refusal_as_message(request):
            identities.link(signed_in(request), _provider().finish(request))
            messages.success(request, f"You can now sign in with {settings.SIGN_ON['name']}.")
        return redirect("account")
    if request.user.is_authenticated:  # such as by the Back button
        return redirect("projects")
    # Some providers send no state with a refusal.
    cause = (
        "was cancelled or refused" if "error" in request.GET else "has expired, or began in another browser"
    )
    messages.error(request, f"That sign-in {cause}. Please try again.")
    return redirect("login")


def _sign_in(request: HttpRequest, after: str) -> HttpResponse:
    with refusal_as_message(request):
        user, is_new = identities.account_of(_provider().finish(request))
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        if is_new:
            messages.info(
                request,
                f"Your new account is called {user.username}. If you already had one here, sign out, sign in "
                f"with its password, and link {settings.SIGN_ON['name']} on its Account page.",
            )
        return redirect(after)
    return redirect(reverse("login", query={"next": after}))


urlpatterns = [
    path("sign-on/", start, name="sign-on"),
    path("sign-on/return/", come_back, name="sign-on-return"),
    path("account/sign-on/", change_link, name="sign-on-link"),
]
