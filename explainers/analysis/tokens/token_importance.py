"""Global token importance: the mean attribution of each word over many rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explainers.analysis.tokens.term_weights import TermWeights, extract_term_weights
from explainers.analysis.tokens.token_attributions import (
    compute_term_occurrences,
    validate_text_feature,
)
from explainers.backends.provenance import Provenance
from explainers.backends.sampling import SEED, subsample_indices
from explainers.backends.validation import RowSelection, validate_row_indices
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.threads import make_slices

_MAX_OCCLUDED_ROWS = 60
_ROWS_PER_BLOCK = 5000


@dataclass(frozen=True, eq=False)
class TokenImportance:
    """The result of `top_words`.

    Means are over all rows, counting 0 where a word is absent, so a word ranks high if it is both
    influential and frequent.

    Attributes
    ----------
    column : str
        The text feature.
    words : pyarrow.Array of shape (word_count,)
        The words and phrases.
    document_counts : ndarray of shape (word_count,)
        The number of rows that contain each word.
    mean_attributions : ndarray of shape (output_count, word_count)
        The mean attributions, on the additive scale.
    row_count : int
        The number of rows used.
    provenance : Provenance
        The method, and whether it is exact.
    """

    column: str
    words: pa.Array
    document_counts: Integers
    mean_attributions: Floats
    row_count: int
    provenance: Provenance

    def leading(
        self, output: int = 0, most: int = 10, pattern: str = "", lowering: bool = False
    ) -> pd.DataFrame:
        """Return the words that raise or lower an output most.

        Parameters
        ----------
        output : int, default=0
            The class index, or 0 for a regression.
        most : int, default=10
            The maximum number of words.
        pattern : str, default=""
            A case-insensitive regular expression that must match somewhere in the word.
        lowering : bool, default=False
            Whether to return negative attributions instead of positive ones.

        Returns
        -------
        pandas.DataFrame
            The columns `word`, `push` (mean attribution) and `texts` (document count), by
            descending absolute attribution.
        """
        attributions = self.mean_attributions[output]
        matching = np.flatnonzero(
            (attributions < 0 if lowering else attributions > 0) & self._match_pattern(pattern)
        )
        top_indices = matching[np.argsort(-np.abs(attributions[matching]), kind="stable")[:most]]
        words = self.words.take(top_indices).to_pylist()
        return pd.DataFrame(
            {
                "word": words,
                "push": attributions[top_indices],
                "texts": self.document_counts[top_indices],
            }
        )

    def _match_pattern(self, pattern: str) -> np.ndarray:
        try:  # Arrow's matcher takes linear time, whatever the pattern
            return np.asarray(pc.match_substring_regex(self.words, pattern, ignore_case=True), bool)
        except pa.ArrowInvalid as error:
            raise InputError(
                translate(
                    "“{pattern}” is not a pattern. Try one such as ^re|late.", pattern=pattern
                )
            ) from error


def top_words(
    study: Study, column: str | None = None, rows: RowSelection = None
) -> TokenImportance:
    """Rank the words of a text feature by their mean attribution.

    The result is exact for a linear model over a vocabulary. For any other model it is estimated
    by occlusion on a sample of at most 60 of the rows.

    Parameters
    ----------
    study : Study
        The model and table.
    column : str, optional
        A text feature; by default the first.
    rows : sequence of int, optional
        0-based positions in the table; by default all rows.

    Returns
    -------
    TokenImportance
        The mean attributions. Its method `leading` lists the top words.

    Raises
    ------
    InputError
        If `column` is not a text feature, or `rows` is empty or out of range.
    """
    row_indices = (
        np.arange(len(study.table))
        if rows is None
        else validate_row_indices(study, rows, min_count=1)
    )
    return _compute_token_importance(
        study.model_data, validate_text_feature(study, column), row_indices
    )


@cached
def _compute_token_importance(
    model_data: ModelData, column: str, row_indices: Integers
) -> TokenImportance:
    if term_weights := extract_term_weights(model_data, column):
        return _compute_linear_importance(model_data, column, row_indices, term_weights)
    row_indices = subsample_indices(row_indices, _MAX_OCCLUDED_ROWS)
    row_totals = []
    for index, row_index in enumerate(row_indices.tolist()):
        occurrences = compute_term_occurrences(model_data, row_index, column)
        by_phrase = pd.DataFrame(
            occurrences.attributions.T, pd.Index(occurrences.phrases, dtype=object)
        )
        row_totals.append(by_phrase.groupby(level=0).sum())
        progress.report_fraction((index + 1) / len(row_indices))
    by_word = pd.concat(row_totals).groupby(level=0)
    sums = by_word.sum()
    provenance = Provenance("occlusion", exact=False, background_size=len(row_indices), seed=SEED)
    words = pa.array(sums.index.tolist(), pa.string())
    attributions = sums.to_numpy().T / len(row_indices)
    return TokenImportance(
        column, words, by_word.size().to_numpy(), attributions, len(row_indices), provenance
    )


def _compute_linear_importance(
    model_data: ModelData, column: str, row_indices: Integers, term_weights: TermWeights
) -> TokenImportance:
    document_counts = np.zeros(len(term_weights.terms), int)
    sums = np.zeros(len(term_weights.terms))
    for block in make_slices(len(row_indices), _ROWS_PER_BLOCK):
        term_values = term_weights.get_term_values(model_data, row_indices[block])
        document_counts += (term_values != 0).sum(axis=0)
        sums += term_values.sum(axis=0)
    centered_sums = sums - document_counts * term_weights.means
    words = pa.array(list(map(str, term_weights.terms)), pa.string())
    provenance = Provenance("linear", exact=True, background_size=len(model_data.background.rows))
    return TokenImportance(
        column,
        words,
        document_counts,
        term_weights.weights * centered_sums / len(row_indices),
        len(row_indices),
        provenance,
    )
