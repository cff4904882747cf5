"""`make catalogs`: extract the messages, update and compile each catalog, and list the gaps."""

import ast
import functools
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from explainers.examples import EXAMPLES
from explainers.examples.localization import list_example_messages
from explainers.utils.i18n import DOMAIN, ENGLISH, LANGUAGES, LOCALE_DIRECTORY

PROJECT_ROOT = Path(__file__).parents[1]
TRANSLATED_LOCALES = [locale for locale in LANGUAGES if locale != ENGLISH]
# For each function, the positions of its msgid, msgid_plural and context ("c") arguments.
_KEYWORDS = {
    "mark_for_translation": None,
    "translate": None,
    "translate_plural": (1, 2),
    "translate_in_context": ((1, "c"), 2),
}


def list_source_files() -> list[Path]:
    """Return the Python files that may hold user-facing messages."""
    packages = [PROJECT_ROOT / name for name in ("explainers", "components", "pages")]
    return [path for package in packages for path in sorted(package.rglob("*.py"))]


def _extract_calls(
    file: BinaryIO, *_: Any, **__: Any
) -> Iterator[tuple[int, str, tuple[Any, ...], list[str]]]:
    """A Babel extraction method. The built-in one misses calls inside f-strings on Python 3.11."""
    calls = [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        if isinstance(call.func, ast.Name) and call.func.id in _KEYWORDS:
            literals = [
                node.value if isinstance(node, ast.Constant) else None for node in call.args
            ]
            yield call.lineno, call.func.id, tuple(literals), []


@functools.cache
def extract_messages() -> Catalog:
    """Return every message in the source and the examples, in source order, untranslated."""
    template = Catalog()
    for path in list_source_files():
        location = (path.relative_to(PROJECT_ROOT).as_posix(), 0)
        for _, message_id, _, context in extract_from_file(_extract_calls, path, _KEYWORDS):
            template.add(message_id, locations=[location], context=context)
    for example in EXAMPLES:
        for text in list_example_messages(example):
            template.add(text, locations=[(f"data/{example.key}/settings.yaml", 0)])
    for message in template:
        message.flags.discard("python-format")  # Babel reads "5% of" as a printf placeholder
    return template


def get_catalog_path(locale: str) -> Path:
    """Return the path of the `.po` file of `locale`. The compiled `.mo` file lies beside it."""
    return LOCALE_DIRECTORY / locale / "LC_MESSAGES" / f"{DOMAIN}.po"


def read_catalog(locale: str) -> Catalog:
    """Return the catalog of `locale`, or an empty one for a new language."""
    path = get_catalog_path(locale)
    if not path.exists():
        return Catalog(
            locale,
            header_comment="",
            project="Whybench",
            version="",
            msgid_bugs_address="",
            last_translator="model-made",
            language_team="none",
            fuzzy=False,
        )
    with path.open("rb") as file:
        return read_po(file)


def compile_catalog(catalog: Catalog) -> bytes:
    """Return the content of the `.mo` file for `catalog`."""
    buffer = io.BytesIO()
    write_mo(buffer, catalog)
    return buffer.getvalue()


def write_catalog(locale: str, catalog: Catalog) -> None:
    """Write the `.po` and `.mo` files of `locale`."""
    path = get_catalog_path(locale)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_po(file, catalog, width=0, ignore_obsolete=True, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compile_catalog(read_catalog(locale)))


def list_untranslated(catalog: Catalog) -> list[str]:
    """Return the msgid of each message that has no translation."""
    return [str(message.id) for message in catalog if message.id and not any(message.string or "")]


def main() -> None:
    """Update every catalog, and print the messages that are left to translate."""
    for locale in TRANSLATED_LOCALES:
        catalog = read_catalog(locale)
        catalog.update(extract_messages(), no_fuzzy_matching=True, update_creation_date=False)
        write_catalog(locale, catalog)
        untranslated = list_untranslated(catalog)
        summary = f"{locale}: {len(catalog)} messages, {len(untranslated)} to translate"
        print(*untranslated, summary, sep="\n")


if __name__ == "__main__":
    main()
