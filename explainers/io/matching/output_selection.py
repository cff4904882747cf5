"""Resolution of the `output` setting for a model with several outputs."""

from collections.abc import Sequence

import pandas as pd

from explainers.core.parse_report import ParseReport, TableError
from explainers.core.settings import Settings
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list

_MAX_LISTED_OUTPUTS = 20


def resolve_output_index(names: tuple[str, ...], settings: Settings) -> int:
    """Return the index of `settings.output`, a name or an index. The error's report has `names`."""
    for labels in (names, list_numbered_outputs(len(names))):
        if settings.output in labels:
            return labels.index(settings.output)
    message = translate(
        "The model has {count} outputs: {outputs}. Choose one on the Start page, with --output, "
        "or with “output: {example}” in a settings file.",
        count=len(names),
        outputs=format_quoted_list(names, _MAX_LISTED_OUTPUTS),
        example=names[0],
    )
    raise TableError(message, ParseReport(settings.table, outputs=names))


def list_numbered_outputs(output_count: int) -> tuple[str, ...]:
    """Return the names of outputs that the model does not name: "0", "1", and so on."""
    return tuple(map(str, range(output_count)))


def select_target_candidates(
    table: pd.DataFrame, columns: Sequence[str], predictions: Floats
) -> list[str]:
    """Return the numeric one of `columns` that correlates most with one output's `predictions`.

    The table may hold the targets of the other outputs too, which the features predict as well.
    """
    numeric = table[list(columns)].select_dtypes(["number", "bool"]).astype(float)
    varying = numeric.loc[:, numeric.nunique() > 1]
    correlations = varying.corrwith(pd.Series(predictions, table.index)).dropna()
    return [] if correlations.empty else [str(correlations.idxmax())]
