"""Application of `table.transforms`: what a training script did before the saved model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.expressions import convert_to_floats, get_match_mask, parse_expression
from explainers.core.settings import Label, Scaling, Transform
from explainers.models.inputs import ModelInput
from explainers.models.value_codes import ValueEncoder
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value


@dataclass(frozen=True, eq=False)
class ColumnOperation:
    """One entry of a step: `function` maps one Series per source to the values of `output`.

    Attributes:
        step_number: The position of the step in `table.transforms`, from 1. It is 0 for dummies
            and saved mappings, which the settings do not state.
        kind: The key of the step, such as "encode".
        sources: The columns that it reads, with the types that it requires.
        preserves_type: Whether its only source must have the type that `output` must have.
        sentinels: For a "missing" step, the values that become missing.
    """

    step_number: int
    kind: str
    output: str
    sources: tuple[ModelInput, ...]
    function: Callable[..., Any]
    preserves_type: bool = False
    sentinels: tuple[Label, ...] = ()

    @property
    def source_names(self) -> list[str]:
        """The names of `sources`."""
        return [str(source.name) for source in self.sources]

    def rename_columns(self, new_names: Mapping[str, str]) -> "ColumnOperation":
        """Return the operation with its sources and output renamed, where `new_names` has them."""
        sources = tuple(
            replace(source, name=new_names.get(name, name))
            for name, source in zip(self.source_names, self.sources, strict=True)
        )
        return replace(self, output=new_names.get(self.output, self.output), sources=sources)

    def check_sources(self, columns: Collection[str]) -> None:
        """Raise `InputError` if `columns` lacks a source."""
        for name in self.source_names:
            if name not in columns:
                with self.label_errors():
                    message = translate(
                        "Neither the table nor an earlier step has a column {column}.",
                        column=quote_value(name),
                    )
                    raise InputError(message)

    @contextmanager
    def label_errors(self) -> Iterator[None]:
        """Prefix the message of an `InputError` with the step and its column."""
        try:
            yield
        except InputError as error:
            if not self.step_number:
                raise
            message = translate(
                "Step {number} of table.transforms ({kind} {column}): {problem}",
                number=self.step_number,
                kind=self.kind,
                column=quote_value(self.output),
                problem=str(error),
            )
            raise InputError(message) from error


def apply_transforms(frame: pd.DataFrame, transforms: Sequence[Transform]) -> pd.DataFrame:
    """Return `frame` after `transforms`, with derived columns appended. `frame` is not modified.

    Column names must match exactly. An `InputError` names the step, the column and the value.
    """
    columns = apply_operations(frame, list_operations(transforms))
    return pd.DataFrame({name: column.array for name, column in columns.items()}, frame.index)


def apply_operations(
    frame: pd.DataFrame, operations: Iterable[ColumnOperation]
) -> dict[Any, pd.Series]:
    """Return the columns of `frame` after `operations`, by name."""
    columns = dict(frame.items())
    for operation in operations:
        operation.check_sources(columns)
        with operation.label_errors():
            values = operation.function(*(columns[name] for name in operation.source_names))
        if np.shape(values) != (len(frame),):  # a formula without columns
            values = np.full(len(frame), values)
        columns[operation.output] = pd.Series(
            values, frame.index, name=operation.output, copy=False
        )
    return columns


def list_operations(transforms: Sequence[Transform]) -> list[ColumnOperation]:
    """Return the entries of all `transforms`, in order."""
    return [
        build_operation(step_number, transform.kind, column, argument)
        for step_number, transform in enumerate(transforms, 1)
        for column, argument in getattr(transform, transform.kind).items()
    ]


def build_operation(step_number: int, kind: str, column: str, argument: Any) -> ColumnOperation:
    """Return the operation for the entry `column: argument` of a step of `kind`."""
    make_operation = partial(ColumnOperation, step_number, kind, column)
    if kind == "derive":
        expression = parse_expression(argument)
        if expression.is_copy:
            source = ModelInput(expression.columns[0])
            return make_operation((source,), attrgetter("array"), preserves_type=True)
        sources = tuple(
            ModelInput(name, "number" if name in expression.numeric_columns else None)
            for name in expression.columns
        )
        return make_operation(sources, expression.evaluate)
    if kind == "encode":
        encoder = ValueEncoder(argument)
        return make_operation((ModelInput(column, "category", encoder.categories),), encoder.encode)
    if kind == "scale":
        return make_operation((ModelInput(column, "number"),), partial(_scale_column, argument))
    if kind == "missing":
        function = partial(_mask_sentinels, argument)
        return make_operation(
            (ModelInput(column),), function, preserves_type=True, sentinels=argument
        )
    function = partial(_impute_column, argument)
    return make_operation((ModelInput(column),), function, preserves_type=True)


def _scale_column(scaling: Scaling, column: pd.Series) -> Any:
    return (convert_to_floats(column) - scaling.center) / scaling.scale


def _mask_sentinels(sentinels: tuple[Label, ...], column: pd.Series) -> Any:
    return column.mask(get_match_mask(column, list(sentinels))).array


def _impute_column(fill_value: Label, column: pd.Series) -> Any:
    is_missing = column.isna().to_numpy()
    if not is_missing.any():
        return column.array
    if isinstance(column.dtype, pd.CategoricalDtype) and fill_value in column.cat.categories:
        return column.fillna(fill_value).array
    if column.dtype.kind in "iuf" and not isinstance(fill_value, str):
        return np.where(is_missing, fill_value, convert_to_floats(column))
    return (
        pd.Series(np.where(is_missing, fill_value, column.to_numpy(object))).infer_objects().array
    )
