from django.contrib import admin
from django.http import HttpRequest

from jobs.models import Job


class ReadOnlyAdmin(admin.ModelAdmin):
    """For rows that change only through Leadline's own functions."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["title", "subject", "state", "attempts", "error", "created_at"]
    list_filter = ["state", "lane"]
