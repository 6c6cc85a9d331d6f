"""`{% pulse request as name %}`: the inbox count, for the navigation of pages that know nothing of runs."""

from django import template

from execution.views.inbox import pulse_of

register = template.Library()
register.simple_tag(pulse_of, name="pulse")
