"""The bundled example studies. Their files are loaded by the same code as uploads."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.paths import APP_DIRECTORY

if TYPE_CHECKING:
    from explainers.analysis.comparison.loading import LoadedComparison
    from explainers.core.study import Study


@dataclass(frozen=True)
class Example:
    """A model, a table and their settings, in the directory `data/<key>`."""

    key: str

    @property
    def model_path(self) -> Path:
        """The model file. It does not exist for a model that is fitted on opening."""
        return self.settings_path.with_name(f"{self.key}_model.json")

    @property
    def table_path(self) -> Path:
        """The table's file."""
        return self.settings_path.with_name(f"{self.key}.csv")

    @property
    def settings_path(self) -> Path:
        """The settings file."""
        return APP_DIRECTORY / "data" / self.key / "settings.yaml"

    @property
    def title(self) -> str:
        """The example's display name."""
        return _get_titles_and_descriptions()[self.key][0]

    @property
    def description(self) -> str:
        """What the model predicts, and where the rows come from."""
        return _get_titles_and_descriptions()[self.key][1]


def _get_titles_and_descriptions() -> dict[str, tuple[str, str]]:
    return {
        "loans": (
            translate("Loan book (synthetic)"),
            translate("Who will default? 5,000 made-up applications, declined from a 20% chance."),
        ),
        "loans_retrain": (
            translate("Flawed retrain (synthetic)"),
            translate("The loan model a year on, with planted faults. Try Review and Compare."),
        ),
        "pumps": (
            translate("Neural network (synthetic)"),
            translate("Which pump will fail? 2,000 made-up pumps, by Integrated Gradients."),
        ),
        "tickets": (
            translate("Free text (synthetic)"),
            translate("Which complaint will escalate? 1,500 made-up messages, word by word."),
        ),
        "breast_cancer": (
            translate("Breast cancer"),
            translate("Malignant or benign? 569 real samples from the University of Wisconsin."),
        ),
        "wine": (
            translate("Wine"),
            translate("Which of three cultivars? The chemistry of 178 real Italian wines."),
        ),
        "diabetes": (
            translate("Diabetes"),
            translate(
                "How far will the disease progress in a year? A number, for 442 real patients."
            ),
        ),
    }


EXAMPLES = tuple(map(Example, _get_titles_and_descriptions()))
_PREDECESSORS = {"loans_retrain": Example("loans")}


def open_example(key: str) -> Study:
    """Open a bundled example.

    Parameters
    ----------
    key : str
        One of "loans", "loans_retrain", "pumps", "tickets", "breast_cancer", "wine", "diabetes".

    Returns
    -------
    Study
        The example's model and table, with its settings.

    Raises
    ------
    InputError
        If `key` is unknown.
    """
    # Deferred, so that listing the examples imports no model library.
    from explainers.examples.models import MODEL_FITTERS
    from explainers.io.study_loading import open_study

    example = Example(key)
    if example not in EXAMPLES:
        keys = ", ".join(known_example.key for known_example in EXAMPLES)
        raise InputError(
            translate('There is no example "{key}". Choose from: {keys}.', key=key, keys=keys)
        )
    model = MODEL_FITTERS[key](example.table_path) if key in MODEL_FITTERS else example.model_path
    return open_study(model, example.table_path, settings=example.settings_path)


def open_predecessor(key: str, study: Study) -> LoadedComparison | None:
    """Load the earlier model and table of the example `key` for comparison; None if it has none."""
    predecessor = _PREDECESSORS.get(key)
    if predecessor is None:
        return None
    from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison

    inputs = ComparisonInputs(predecessor.model_path, predecessor.table_path, other_is_earlier=True)
    return load_comparison(study, inputs)
