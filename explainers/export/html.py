"""Rendering of self-contained HTML pages, with autoescaping and no network access."""

import functools
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from explainers.presentation.theme import LIGHT_THEME

TEMPLATE_DIRECTORY = Path(__file__).with_name("web")


def build_html_page(template_name: str, title: str, language: str, **context: object) -> str:
    """Render a template from `TEMPLATE_DIRECTORY`. All of them extend `page.html`."""
    template = _get_environment().get_template(template_name)
    return template.render(title=title, language=language, **context)


@functools.cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"theme": LIGHT_THEME, "plotly_js": get_plotlyjs}
    return environment
