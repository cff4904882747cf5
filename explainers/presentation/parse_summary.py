"""Display text for a table's parse options."""

from explainers.core.parse_report import ParseReport
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value


def get_parse_option_labels() -> dict[str, str]:
    """Return the label of each scalar field of `ParseOptions`, in display order."""
    return {
        "sheet": translate("Sheet"),
        "header": translate("Header"),
        "separator": translate("Separator"),
        "encoding": translate("Encoding"),
        "decimal_mark": translate("Decimal mark"),
        "day_first": translate("Dates"),
        "na_is_category": translate("NA, None and the like"),
        "exact_spelling": translate("Letter case and spaces"),
    }


def format_parse_option(option: str, value: object) -> str:
    """Return a phrase for the `value` of `option` that needs no label: "decimal comma"."""
    if option == "sheet":
        return translate("sheet {name}", name=quote_value(value))
    if option == "header":
        return translate("header on line {line}", line=value) if value else translate("no header")
    if option == "encoding":
        return str(value).upper()
    phrases: dict[tuple[str, object], str] = {
        ("separator", ","): translate("commas"),
        ("separator", ";"): translate("semicolons"),
        ("separator", "\t"): translate("tabs"),
        ("separator", "|"): translate("pipes"),
        ("decimal_mark", "."): translate("decimal point"),
        ("decimal_mark", ","): translate("decimal comma"),
        ("day_first", True): translate("day first"),
        ("day_first", False): translate("month first"),
        ("na_is_category", True): translate("NA is a category"),
        ("na_is_category", "if_known"): translate("NA is a category where the model knows it"),
        ("na_is_category", False): translate("NA is missing"),
        ("exact_spelling", True): translate("case and spaces count"),
        ("exact_spelling", False): translate("case and spaces ignored"),
    }
    return phrases[option, value]


def format_parse_summary(report: ParseReport) -> str:
    """Return the options in force on one line; "" for a typed table, which needs no parsing."""
    detected = report.detected
    phrases = [
        format_parse_option(option, detected[option])
        for option in get_parse_option_labels()
        if detected.get(option) is not None
    ]
    if "day_first" in detected and detected["day_first"] is None:
        phrases.append(translate("dates left as text: day or month first?"))
    return " · ".join(phrases)
