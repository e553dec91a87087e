from django.contrib import admin

from inference.models import Model
from jobs.admin import ReadOnlyAdmin


@admin.register(Model)
class ModelAdmin(ReadOnlyAdmin):
    list_display = ["project", "version", "encoder", "support", "calibration", "created_at"]
    list_filter = ["project"]
