from django.contrib import admin

from jobs.admin import ReadOnlyAdmin
from labeling.models import Answer, Audit, Ticket


@admin.register(Answer)
class AnswerAdmin(ReadOnlyAdmin):
    list_display = ["project", "sentence_id", "user", "purpose", "prediction_shown", "created_at"]
    list_filter = ["project", "purpose"]


@admin.register(Ticket)
class TicketAdmin(ReadOnlyAdmin):
    list_display = ["project", "sentence_id", "purpose", "holder", "expires_at"]
    list_filter = ["project", "purpose"]


@admin.register(Audit)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ["project", "attempt", "state", "run", "created_at"]
