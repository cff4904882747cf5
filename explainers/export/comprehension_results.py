"""CSV export of the answers to the comprehension test."""

from collections.abc import Sequence

import pandas as pd

from explainers.analysis.comprehension.results import QuizAnswer
from explainers.core.study import Study
from explainers.export.spreadsheet import export_excel_csv
from explainers.presentation.formatter import StudyFormatter


def export_comprehension_csv(study: Study, answers: Sequence[QuizAnswer]) -> bytes:
    """Return one CSV row for each answer, in the wording that the participant saw."""
    formatter = StudyFormatter(study)
    rows = [
        {
            "listener": answer.participant,
            "row": answer.row_index,
            "id": formatter.get_row_id(answer.row_index),
            "topic": answer.topic,
            "question": answer.question,
            "right_answer": answer.correct_option.text,
            "given_answer": answer.selected_option.text,
            "is_right": answer.is_correct,
            "right_column": ", ".join(answer.correct_option.features),
            "given_column": ", ".join(answer.selected_option.features),
        }
        for answer in answers
    ]
    return export_excel_csv(pd.DataFrame(rows))
