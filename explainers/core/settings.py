"""The settings schema: column roles, the cut-off, wording, groups and counterfactual rules."""

import json
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from explainers.core.expressions import parse_expression
from explainers.core.formulas import parse_formula
from explainers.utils.i18n import ENGLISH, LANGUAGES, join_with_commas, translate


def _validate_formula(text: str, is_comparison: bool) -> str:
    formula = parse_formula(text)
    if formula.columns and formula.is_comparison == is_comparison:
        return text
    if is_comparison:
        raise ValueError(translate("it must compare columns, as in “years <= age - 16”"))
    raise ValueError(translate("it must work out a number from columns, as in “debt / income”"))


def _validate_expression(text: str) -> str:
    parse_expression(text)
    return text


def _validate_phrase(text: str) -> str:
    if "{value}" not in text:
        raise ValueError(
            translate(
                "it must hold {placeholder}, as in “{placeholder} in the job”",
                placeholder="{value}",
            )
        )
    return text


def _validate_language(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError(translate("it must be one of {codes}", codes=join_with_commas(LANGUAGES)))
    return code


def _validate_groups(groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Require the groups to be named, non-empty and disjoint."""
    group_by_column: dict[str, str] = {}
    for name, columns in groups.items():
        if not name.strip() or not columns:
            raise ValueError(
                translate("the group “{name}” needs both a name and columns", name=name)
            )
        for column in columns:
            if column in group_by_column:
                raise ValueError(
                    translate(
                        "“{column}” is in “{first}” and again in “{second}”. Keep one",
                        column=column,
                        first=group_by_column[column],
                        second=name,
                    )
                )
            group_by_column[column] = name
    return groups


_IGNORE_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

Label = bool | int | float | str  # a class or a category
PercentUnit = Literal["number", "fraction"]  # 12% is read as 12, or as 0.12
TargetScale = Literal["identity", "log", "log1p"]
MethodName = Literal["shapley", "integrated_gradients", "deep"]

_PhraseTemplate = Annotated[str, AfterValidator(_validate_phrase)]
_NumberFormat = Annotated[Literal["number", "percent", "plain"], _IGNORE_CASE]
_Direction = Annotated[Literal["raises", "lowers"], _IGNORE_CASE]
_DisjointGroups = Annotated[dict[str, tuple[str, ...]], AfterValidator(_validate_groups)]
_PercentText = Annotated[str, Field(pattern=r"^[0-9]{1,9}(\.[0-9]+)? ?%$")]
_ComparisonFormula = Annotated[str, AfterValidator(partial(_validate_formula, is_comparison=True))]
_ArithmeticFormula = Annotated[str, AfterValidator(partial(_validate_formula, is_comparison=False))]
_Expression = Annotated[str, AfterValidator(_validate_expression)]
_CellValue = Annotated[
    Label, BeforeValidator(lambda value: value.item() if isinstance(value, np.generic) else value)
]
_CellValues = Annotated[
    tuple[_CellValue, ...],
    BeforeValidator(lambda values: values if isinstance(values, list | tuple) else [values]),
]


class SettingsSection(BaseModel):
    """The base of all settings models. It is immutable, and rejects unknown keys to catch typos."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class GlossaryEntry(SettingsSection):
    """The display name, number format and audit metadata of one column."""

    label: str | None = None
    unit: str | None = None  # follows the number: "years"
    format: _NumberFormat = "number"  # number: 12,400; percent: 31% for 0.31; plain: 2019
    values: dict[Label, str] = {}  # labels for coded values
    phrase: _PhraseTemplate | None = None  # for sentences: "{value} with one employer"
    action: str | None = None  # for counterfactuals: "bring six months of statements"
    direction: _Direction | None = None  # the expected effect of an increase on the outcome
    protected: bool = False  # counterfactuals never change it, and Review compares its groups
    forbidden: bool = False  # the model must not use it

    @property
    def display_factor(self) -> int:
        """The multiplier from table values to input fields: 100 for percentages, otherwise 1."""
        return 100 if self.format == "percent" else 1


class Wording(SettingsSection):
    """The display names of a row, the outcome and the two decisions."""

    row: str | None = None  # "applicant"
    rows: str | None = None
    outcome: str | None = None  # "default"
    outcome_is: Annotated[Literal["good", "bad"], _IGNORE_CASE] | None = None
    above_cutoff: str | None = None  # "declined"
    below_cutoff: str | None = None  # "approved"


class ScoreScale(SettingsSection):
    """The scorecard scale: `points` at good-to-bad odds of `odds` to 1."""

    points: float = 600
    odds: float = Field(default=50, gt=0)
    points_to_double: float = Field(default=20, gt=0)


class Rule(SettingsSection):
    """A named set of constraints on counterfactuals, which are enabled or disabled together."""

    name: str | None = None
    enabled: bool = True
    frozen: tuple[str, ...] = ()
    only_up: tuple[str, ...] = ()
    only_down: tuple[str, ...] = ()
    between: dict[str, tuple[float | None, float | None]] = {}
    max_change: dict[str, NonNegativeFloat | _PercentText] = {}
    step: dict[str, PositiveFloat] = {}  # new values are multiples of it
    allowed: dict[str, tuple[Label, ...]] = {}
    moves: dict[str, dict[Label, tuple[Label, ...]]] = {}  # the allowed transitions of each value
    effort: dict[str, PositiveFloat] = {}
    relation: _ComparisonFormula | None = None
    together: dict[str, dict[str, float]] = {}  # {parent: {dependent: change per unit of parent}}
    derived: dict[str, _ArithmeticFormula] = {}
    within_data: bool = False
    known_values: bool = False
    round_numbers: bool = False
    sensible_directions: bool = False
    room_to_spare: bool = False

    @property
    def title(self) -> str:
        """The rule's `name`, or else a one-line summary of its non-default fields."""
        fields = self.model_dump(mode="json", exclude_defaults=True, exclude={"enabled"})
        return self.name or json.dumps(fields, ensure_ascii=False)[1:-1].replace('"', "")


class Scaling(SettingsSection):
    """The parameters of `(value - center) / scale`."""

    center: float = 0.0
    scale: PositiveFloat = 1.0


class Transform(SettingsSection):
    """One step that the training script ran before the saved model. Exactly one field is set.

    Each field is keyed by column, and its entries are applied in order.
    """

    missing: dict[str, _CellValues] = {}  # sentinels that become missing values
    impute: dict[str, _CellValue] = {}  # the replacement for missing values
    encode: dict[str, Annotated[dict[_CellValue, _CellValue], Field(min_length=1)]] = {}
    derive: dict[str, _Expression] = {}  # adds or replaces the column
    scale: dict[str, Scaling] = {}

    @model_validator(mode="after")
    def _check_single_kind(self) -> Self:
        if sum(bool(entries) for _, entries in self) != 1:
            kinds = join_with_commas(type(self).model_fields)
            raise ValueError(translate("a step must have exactly one of {kinds}", kinds=kinds))
        return self

    @property
    def kind(self) -> str:
        """The name of the field that is set."""
        return next(name for name, entries in self if entries)


class ParseOptions(SettingsSection):
    """Options for parsing the table and matching it to the model. None means auto-detect."""

    sheet: str | None = None
    encoding: str | None = None
    separator: Literal[",", ";", "\t", "|"] | None = None
    header: Annotated[int, Field(ge=1, le=10_000, strict=True)] | Literal[False] | None = None
    decimal_mark: Literal[".", ","] | None = None
    day_first: bool | None = None
    percent: dict[str, PercentUnit] = {}  # by column; by default, as the model's range shows
    na_is_category: bool | None = None  # by default, only where the model has such a category
    exact_spelling: bool = False  # of categories: case, spaces and leading zeros are significant
    columns: dict[str, str] = {}  # model input name -> table column
    inputs: tuple[str, ...] = ()  # in the model's order, if the model or the table has no names
    categories: dict[str, tuple[Label, ...]] = {}  # in training order, if the model lacks them
    leave_out_unscorable: bool = False
    transforms: tuple[Transform, ...] = ()
    skip_preprocessors: tuple[str, ...] = ()  # class names of saved preprocessors not to apply
    check_inputs: bool = True  # compare the table with the model's record of its training inputs


class Settings(SettingsSection):
    """The user's configuration of a study. None selects a value automatically.

    Attributes
    ----------
    version : int
        The version of the settings format.
    language : {"en", "zh"}
        The language of generated text.
    target : str, False or None
        The column of true values, or False if the table has none.
    id_column : str, False or None
        The column that identifies a row, or False if the table has none.
    weight_column : str, False or None
        The column of row weights. A row of weight w counts as w rows.
    exposure_column : str, False or None
        The column whose log a log-link model was given as an offset, or False if there was none.
    output : str or None
        The name or index of the output to explain, if the model has several.
    target_scale : {"identity", "log", "log1p"} or None
        The function of the target on which a regression was fitted.
    outcome : bool, int, float, str or None
        The class to explain.
    cutoff : float or None
        The decision threshold, in the unit of the predictions.
    method : {"shapley", "integrated_gradients", "deep"} or None
        The attribution method. Only a neural network supports more than "shapley".
    gradients_from : {"mean", "median"}
        The baseline row of Integrated Gradients.
    table : ParseOptions
        How to parse the table and match it to the model.
    wording : Wording
        The display names of rows, the outcome and the decisions.
    score : ScoreScale
        The scale of the unit "score".
    glossary : dict of str to GlossaryEntry
        Display names and metadata, by column.
    groups : dict of str to tuple of str
        Features that share one attribution, by group name.
    rules : tuple of Rule, or None
        The constraints on counterfactuals.
    """

    version: Literal[1] = 1
    language: Annotated[str, _IGNORE_CASE, AfterValidator(_validate_language)] = ENGLISH
    target: str | Literal[False] | None = None
    id_column: str | Literal[False] | None = None
    weight_column: str | Literal[False] | None = None
    exposure_column: str | Literal[False] | None = None
    output: str | None = None
    target_scale: Annotated[TargetScale, _IGNORE_CASE] | None = None
    outcome: Label | None = None
    cutoff: float | None = None
    method: Annotated[MethodName, _IGNORE_CASE] | None = None
    gradients_from: Annotated[Literal["mean", "median"], _IGNORE_CASE] = "mean"
    table: ParseOptions = ParseOptions()
    wording: Wording = Wording()
    score: ScoreScale = ScoreScale()
    glossary: dict[str, GlossaryEntry] = {}
    groups: _DisjointGroups = {}
    rules: tuple[Rule, ...] | None = None

    def replace_parse_options(self, **changes: object) -> "Settings":
        """Return a copy in which `changes` replace fields of `table`."""
        return self.model_copy(update={"table": self.table.model_copy(update=changes)})
