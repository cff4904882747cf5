"""`InputMismatchError`, and the repairs that it proposes."""

from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from explainers.core.parse_report import ParseReport, TableError
from explainers.core.settings import ParseOptions
from explainers.utils.i18n import join_sentences, translate


@dataclass(frozen=True)
class Repair:
    """Parse options under which the table matches the model. Reopen with `options` to accept it.

    Attributes:
        options: The requested parse options plus the proposed `transforms`.
        summary: What the transforms do, such as "standardize 8 columns".
        metric_name: "AUC", "accuracy" or "R²"; None without a target.
        metric_before: None without a target, or if the model cannot score the table as it is.
        metric_after: None without a target.
        is_supported: False if the evidence does not determine the repair. `auto_repair` then
            refuses it, and the user must compare it with the training script.
    """

    options: ParseOptions
    summary: str
    metric_name: str | None = None
    metric_before: float | None = None
    metric_after: float | None = None
    is_supported: bool = True

    def format_effect(self) -> str:
        """Return the summary and the metric, as in "standardize 8 columns: AUC 0.50 → 0.84"."""
        values = [value for value in (self.metric_before, self.metric_after) if value is not None]
        if not values:
            return self.summary
        return translate(
            "{summary}: {metric} {values}",
            summary=self.summary,
            metric=self.metric_name,
            values=" → ".join("< −9" if value < -9 else f"{value:.2f}" for value in values),
        )

    def format_settings(self) -> str:
        """Return the `table` section of a settings file that applies the repair."""
        section = {"table": self.options.model_dump(exclude_defaults=True)}
        return str(
            yaml.safe_dump(section, sort_keys=False, allow_unicode=True, default_flow_style=None)
        )


class InputMismatchError(TableError):
    """The table is not in the form on which the model was fitted.

    Attributes:
        evidence: Sentences that compare the table with the model's training inputs.
        repairs: The proposed repairs, best first. Empty if none removes the mismatch.
    """

    def __init__(
        self,
        evidence: Sequence[str],
        repairs: Sequence[Repair] = (),
        report: ParseReport | None = None,
    ) -> None:
        self.evidence = tuple(evidence)
        self.repairs = tuple(repairs)
        super().__init__(_format_message(self.evidence, self.repairs), report)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the constructor's arguments instead of the message."""
        return type(self), (self.evidence, self.repairs, self.report)


def _format_message(evidence: Sequence[str], repairs: Sequence[Repair]) -> str:
    headline = translate("The table is not in the form that the model was fitted on.")
    if not repairs:
        hint = translate(
            "State what the training script did under “table.transforms” in the settings. If the "
            "table is right as it is, set “table.check_inputs: false” or pass --no-input-check."
        )
        return join_sentences([headline, *evidence, hint])
    if repairs[0].is_supported:
        proposal = translate(
            "Proposed repair: {effect}. To accept it, pass auto_repair=True or --auto-repair, or "
            "add these lines to the settings:",
            effect=repairs[0].format_effect(),
        )
    else:
        proposal = translate(
            "Possible repair, which the model cannot confirm: {effect}. Compare it with the "
            "training script, then add these lines to the settings:",
            effect=repairs[0].format_effect(),
        )
    return f"{join_sentences([headline, *evidence, proposal])}\n{repairs[0].format_settings()}"
