from django import template

from crowd.ledger import money

register = template.Library()
register.filter(money)
