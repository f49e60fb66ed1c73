"""Pages from the `*.jinja` templates beside this file. Every value is escaped, unless it is `Markup`."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2


def number(value: Any) -> str:
    """A value for a table: whole numbers with commas, others to about three digits, and None as nothing."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if isinstance(value, int) or not math.isfinite(value) or 1e3 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.3f}" if value == 0 or 1e-3 <= abs(value) < 10 else f"{value:#.{3 if abs(value) < 1 else 4}g}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment


def render(template_name: str, **values: Any) -> str:
    """The template, filled in. Pages extend `base.html.jinja` and give its blocks `title` and `body`."""
    return _environment().get_template(template_name).render(values)
