"""A study: one model, one table and their resolved settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from explainers.core.decision_rule import DecisionRule
from explainers.core.model_data import ModelData, get_model_outputs
from explainers.core.parse_report import ParseReport
from explainers.core.settings import Label, Settings
from explainers.models.model import Model
from explainers.utils.array_types import Floats
from explainers.utils.study_locale import use_study_language
from explainers.utils.weights import compute_mean


@dataclass(frozen=True, eq=False)
class LoadInputs:
    """What a study was loaded from. `reload_study` parses it again under other options."""

    model: Model
    model_name: str
    data: Any  # an `io.sources.FileSource` or a DataFrame
    file_bytes: int


@dataclass(frozen=True)
class LoadResult:
    """How the table was parsed. `prepare_rows` converts other rows to features in the same way."""

    notes: tuple[str, ...]
    prepare_rows: Callable[[pd.DataFrame], pd.DataFrame]
    parse_report: ParseReport = field(default_factory=ParseReport)
    inputs: LoadInputs | None = None

    @property
    def file_bytes(self) -> int:
        """The size of the table's file, which `inputs` keeps in memory."""
        return self.inputs.file_bytes if self.inputs else 0


@dataclass(frozen=True, eq=False)
class Study:
    """The immutable input of every analysis. Create one with `open_study`.

    `settings` holds what the user specified. The attributes after it hold the resolved values,
    whether specified or inferred.

    Attributes
    ----------
    model_data : ModelData
        The model and its feature rows.
    table : pandas.DataFrame
        Every column of the user's table, with a positional index.
    model_name, table_name : str
        The display names of the two inputs.
    load_result : LoadResult
        How the table was parsed.
    settings : Settings
        The user's configuration.
    target, id_column : str or None
        The column of true values, and the column that identifies a row.
    outcome : bool, int, float, str or None
        The explained class. None for a regression.
    class_names : tuple of str
        Each class as the target column spells it, such as "Yes" for class 1.
    cutoff : float or None
        The decision threshold. Always set for a binary model, and never for a multiclass one.
    y_true : ndarray of shape (row_count,), or None
        The target as a class index or a regression value, with NaN where it is unknown.
    notes : tuple of str
        A sentence for each assumption that was made in loading the files.
    background_study : Study or None
        For out-of-sample rows, the study against whose table they are explained.
    has_row_numbers : bool
        Whether text refers to a row without an ID by its position.
    weight_column, exposure_column : str or None
        The column of row weights, and the feature whose log is an offset in the margin.
    """

    model_data: ModelData
    table: pd.DataFrame
    model_name: str
    table_name: str
    load_result: LoadResult
    settings: Settings = field(default_factory=Settings)
    target: str | None = None
    id_column: str | None = None
    outcome: Label | None = None
    class_names: tuple[str, ...] = ()
    cutoff: float | None = None
    y_true: Floats | None = None
    notes: tuple[str, ...] = ()
    background_study: "Study | None" = None
    has_row_numbers: bool = True
    weight_column: str | None = None
    exposure_column: str | None = None

    @property
    def background(self) -> "Study":
        """The study that supplies the background table: `background_study`, or else this one."""
        return self.background_study or self

    @property
    def model(self) -> Model:
        """The wrapped model."""
        return self.model_data.model

    @property
    def features(self) -> list[str]:
        """The table's columns that the model reads, in the model's order."""
        return self.model_data.rows.columns.tolist()

    @property
    def tabular_features(self) -> list[str]:
        """The features other than free text. Only these have curves, pairs and counterfactuals."""
        return [name for name in self.features if name not in self.model_data.text_features]

    @property
    def outcome_index(self) -> int:
        """The index of `outcome` among the model's outputs; 0 for a regression."""
        return 0 if self.outcome is None else self.model.classes.index(self.outcome)

    @property
    def predictions(self) -> Floats:
        """The result of `predict` for the study's table, of shape (row_count,)."""
        return get_model_outputs(self.model_data)[:, self.outcome_index]

    @property
    def mean_prediction(self) -> float:
        """The mean of `predictions`, under any row weights."""
        return float(compute_mean(self.predictions, self.model_data.weights))

    @property
    def decision_rule(self) -> DecisionRule:
        """How predictions become decisions, and which decision is favorable."""
        outcome_is = self.settings.wording.outcome_is
        return DecisionRule(self.model_data, self.outcome_index, self.cutoff, outcome_is)

    @use_study_language
    def predict(self, frame: pd.DataFrame) -> Floats:
        """Predict new rows.

        Parameters
        ----------
        frame : pandas.DataFrame
            Rows with the study's `features`. They are parsed like the study's table.

        Returns
        -------
        ndarray of shape (row_count,)
            The probability of `outcome`, or the regression value.
        """
        return self.model.predict(self.load_result.prepare_rows(frame))[:, self.outcome_index]
