"""Translation of user-facing messages through gettext catalogs.

The active locale is a context variable, so concurrent users of one process never share it.
Workers in side environments import this module, so it uses only the standard library.
"""

import functools
import gettext
import numbers
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

ENGLISH = "en"
# Each label is in its own script, so that a reader of any locale can find theirs.
LANGUAGES = {
    ENGLISH: "EN",
    "zh": "中文",
}
LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"
DOMAIN = "whybench"

_ADJACENT_LATIN_CHARACTERS = re.compile(r"[A-Za-z0-9%][A-Za-z0-9]")
_SPACE_AFTER_FULLWIDTH_STOP = re.compile("(?<=[。\N{FULLWIDTH QUESTION MARK}]) ")

_locale = ContextVar("locale", default=ENGLISH)


class MessageKey(NamedTuple):
    """A catalog entry: gettext's msgid, msgctxt and msgid_plural."""

    template: str
    context: str | None = None
    plural_template: str | None = None


class LazyMessage(str):
    """Translated text that keeps its key and parameters, so that `retranslate` can redo it."""

    key: MessageKey
    params: Mapping[str, object]
    locale: str

    def __str__(self) -> str:
        return self  # `str(error)` must not drop the key


def translate(template: str, /, **params: object) -> str:
    """Return `template` in the active locale, with `params` substituted by `str.format` rules.

    `template` holds a whole phrase, and is a string literal or comes from `mark_for_translation`.
    User-supplied text belongs in `params`, where braces are not interpreted.
    """
    return format_message(MessageKey(template), params)


def translate_plural(singular: str, plural: str, count: int, /, **params: object) -> str:
    """Like `translate`, in the form that suits `count`, which is also the parameter `{count}`."""
    return format_message(MessageKey(singular, plural_template=plural), {"count": count, **params})


def translate_in_context(context: str, template: str, /, **params: object) -> str:
    """Like `translate`, for English text whose translation depends on `context`."""
    return format_message(MessageKey(template, context), params)


def mark_for_translation(template: str, /) -> str:
    """Return `template` unchanged. Babel extracts it, for a later `translate` of the constant."""
    return template


def retranslate(text: str) -> str:
    """Return a stored `LazyMessage` in the active locale. Any other string is returned as it is."""
    if isinstance(text, LazyMessage) and text.locale != get_locale():
        return format_message(text.key, text.params)
    return text


def format_message(key: MessageKey, params: Mapping[str, object]) -> LazyMessage:
    """Look up `key` in the active locale's catalog and substitute `params`."""
    locale = get_locale()
    catalog = load_catalog(locale)
    if key.plural_template is not None:
        count = params["count"]
        assert isinstance(count, numbers.Integral)
        template = catalog.ngettext(key.template, key.plural_template, int(count))
    elif key.context is not None:
        template = catalog.pgettext(key.context, key.template)
    else:
        template = catalog.gettext(key.template)

    values = {
        name: retranslate(value) if isinstance(value, LazyMessage) else value
        for name, value in params.items()
    }
    text = (
        template.format(**values) if locale == ENGLISH else _format_with_spacing(template, values)
    )
    message = LazyMessage(text)
    message.key = key
    message.params = params
    message.locale = locale
    return message


def join_with_commas(items: Iterable[str]) -> str:
    """Join `items` with the active locale's list separator."""
    return translate(", ").join(items)


def join_sentences(sentences: Iterable[str | None]) -> str:
    """Join the non-empty `sentences` into a paragraph."""
    return _SPACE_AFTER_FULLWIDTH_STOP.sub("", " ".join(filter(None, sentences)))


def get_locale() -> str:
    """Return the active language code. A new thread starts in English."""
    return _locale.get()


def set_locale(locale: str) -> None:
    """Activate `locale` for the rest of the enclosing `use_locale` block."""
    _locale.set(locale)


@contextmanager
def use_locale(locale: str) -> Iterator[None]:
    """Activate `locale` until the block exits."""
    token = _locale.set(locale)
    try:
        yield
    finally:
        _locale.reset(token)


def bind_locale(function: Callable[P, R]) -> Callable[P, R]:
    """Return `function` bound to the active locale, for a later call on any thread."""
    return use_locale(get_locale())(function)


@functools.cache
def load_catalog(locale: str) -> gettext.NullTranslations:
    """Return the compiled catalog of `locale`. A message that it lacks stays in English."""
    if locale == ENGLISH:
        return gettext.NullTranslations()
    return gettext.translation(DOMAIN, LOCALE_DIRECTORY, [locale])


def _format_with_spacing(template: str, values: Mapping[str, object]) -> str:
    """Format a template of a script without spaces, separating Latin words that would touch."""
    text = ""
    for literal, name, format_spec, _ in string.Formatter().parse(template):
        value = format(values[name], format_spec or "") if name else ""
        for piece in (literal, value):
            if _ADJACENT_LATIN_CHARACTERS.fullmatch(text[-1:] + piece[:1]):
                text += " "
            text += piece
    return text
