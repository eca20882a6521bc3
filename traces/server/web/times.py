"""The one way in which pages show a moment."""

from datetime import datetime

from django import template
from django.template.defaultfilters import date
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.filter(expects_localtime=True)
def when(time: datetime) -> SafeString:
    return format_html('<time datetime="{}" title="UTC">{}</time>', date(time, "c"), date(time, "Y-m-d H:i"))
