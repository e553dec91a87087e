from django import template
from django.conf import settings

from crowd import ledger

register = template.Library()


@register.filter
def money(cents: float) -> str:
    return settings.CURRENCY + ledger.money(cents)
