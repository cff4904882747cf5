"""Studies of out-of-sample rows, explained against the background of an existing study."""

import uuid
from dataclasses import replace
from itertools import islice

import pandas as pd

from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.io.matching.row_errors import check_scoring, find_row_errors
from explainers.io.matching.unscorable_rows import MAX_ROW_ERRORS, get_scorable_mask
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


def with_rows(study: Study, frame: pd.DataFrame, name: str | None = None) -> Study:
    """Return a study of new rows that uses the table of `study` as its background.

    The background rows, base value, percentiles and the value ranges in rules remain those of
    `study`, so a new row gets the attributions, sentences and counterfactuals that it would get as
    a row of that table. Results are stored on the returned study, outside the process-wide cache,
    and are freed with it.

    Parameters
    ----------
    study : Study
        The study that supplies the model, the settings and the background.
    frame : pandas.DataFrame
        At least one row with every feature of `study`. Columns are matched and converted as those
        of the study's table were. Its other columns, such as the ID, are kept if present. The
        index is ignored, and `frame` is not modified.
    name : str, optional
        The name of `frame` in error messages.

    Returns
    -------
    Study
        A study whose row `i` is row `i` of `frame`. It has no target values.

    Raises
    ------
    InputError
        If `frame` is empty, lacks a feature, or has a row that the model cannot score.

    Examples
    --------
    >>> applicants = with_rows(study, new_frame)  # doctest: +SKIP
    >>> story(applicants, 0).sentences  # doctest: +SKIP
    """
    background = study.background
    frame = pd.DataFrame(frame).reset_index(drop=True)
    if frame.empty:
        raise InputError(translate("There are no rows to explain. Give at least one."))
    rows = background.load_result.prepare_rows(frame)
    extra_names = set(frame.columns.tolist()) - set(rows.columns.tolist())
    extra_columns = [name for name in background.table.columns.tolist() if name in extra_names]
    new_study = _build_new_row_study(study, rows, frame[extra_columns], study.id_column)
    check_scoring(new_study.model_data, name or translate("the table"))
    return new_study


def build_batch_study(
    study: Study, rows: pd.DataFrame, ids: pd.DataFrame, file_name: str, line_numbers: pd.Index
) -> Study:
    """Like `with_rows`, for one batch of a streamed file.

    `rows` holds the features, already converted, and `ids` has one ID column or none. Unscorable
    rows raise `InputError` or are dropped, as in `open_study`.
    """
    batch_study = _build_new_row_study(study, rows, ids, next(iter(ids), None))
    all_errors = find_row_errors(batch_study.model_data, file_name, line_numbers)
    row_errors = list(islice(all_errors, MAX_ROW_ERRORS + 1))
    if not row_errors:
        return batch_study
    is_scorable = get_scorable_mask(row_errors, len(rows), line_numbers, study.settings.table)
    rows = rows[is_scorable].reset_index(drop=True)
    ids = ids[is_scorable].reset_index(drop=True)
    return build_batch_study(study, rows, ids, file_name, line_numbers[is_scorable])


def _build_new_row_study(
    study: Study, rows: pd.DataFrame, extra_frame: pd.DataFrame, id_column: str | None
) -> Study:
    background = study.background
    return replace(
        study,
        model_data=ModelData(
            background.model, rows, uuid.uuid4().hex, background.model_data, local_cache={}
        ),
        table=pd.concat([rows, extra_frame], axis=1) if extra_frame.shape[1] else rows,
        id_column=id_column if id_column in extra_frame or id_column in rows else None,
        y_true=None,
        background_study=background,
    )
