from django import template

from corpus.option_names import for_page

register = template.Library()


@register.filter
def file_note(note: str, name: str) -> str:
    """For a page that has already named the file."""
    rest = note.removeprefix(f"{name}: ").removeprefix(f"{name}, ")
    return for_page(note if rest == note else rest[:1].upper() + rest[1:])
