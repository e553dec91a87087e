from django.contrib import admin
from django.http import HttpRequest

from corpus.signon.models import Identity


@admin.register(Identity)
class IdentityAdmin(admin.ModelAdmin):
    """An operator can look and unlink. Only signing in makes a link."""

    list_display = ["user", "known_as", "issuer", "subject", "created_at"]
    search_fields = ["user__username", "known_as", "subject"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Identity | None = None) -> bool:
        return False
