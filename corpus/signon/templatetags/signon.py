from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def sign_on_name() -> str:
    """What people call the provider. Empty while single sign-on is off."""
    return settings.SIGN_ON.get("name", "")
