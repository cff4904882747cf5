"""The arguments and options that all commands share."""

import functools
import importlib.util
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from explainers.cli.process import report_write_errors
from explainers.utils.errors import InputError
from explainers.utils.i18n import ENGLISH, LANGUAGES, set_locale, translate, use_locale

if TYPE_CHECKING:
    from explainers.core.settings import Settings
    from explainers.core.study import Study

MODEL = Argument(metavar="MODEL", help="A saved model, or an MLflow model directory.")
DATA = Argument(metavar="DATA", help="A table file, such as CSV, Parquet or Excel.")

Target = Annotated[
    str | None,
    Option("--target", metavar="COLUMN", help="The target column. Default: detected."),
]
Outcome = Annotated[
    str | None,
    Option(
        "--outcome",
        metavar="CLASS",
        help="The class to explain. Default: 1 or True, else the rarer one.",
    ),
]
Cutoff = Annotated[
    float | None,
    Option(
        "--cutoff",
        metavar="X",
        help="Where the decision changes. Default: the model's own, else 0.5.",
    ),
]
WeightColumn = Annotated[
    str | None,
    Option(
        "--weight-column", metavar="COLUMN", help="Row weights: a weight of 3 counts as 3 rows."
    ),
]
ExposureColumn = Annotated[
    str | None,
    Option(
        "--exposure-column",
        metavar="COLUMN",
        help="The exposure whose log MODEL had as an offset in training.",
    ),
]
Output = Annotated[
    str | None,
    Option("--output", metavar="NAME", help="The output to explain, if MODEL has several."),
]
TargetScale = Annotated[
    str | None,
    Option(
        "--target-scale",
        metavar="SCALE",
        help="What MODEL was fitted on: identity, log or log1p. Default: detected.",
    ),
]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="A YAML file of settings. Options override it."),
]
Preprocessor = Annotated[
    list[Path] | None,
    Option(
        "--preprocessor",
        metavar="FILE",
        help="A scaler or encoder saved apart from MODEL; repeat for more.",
    ),
]
MatchVersions = Annotated[
    bool,
    Option("--match-versions", help="Install the library versions that saved MODEL, to open it."),
]
AutoRepair = Annotated[
    bool,
    Option("--auto-repair", help="Accept the proposed transforms if DATA does not match MODEL."),
]
NoInputCheck = Annotated[
    bool, Option("--no-input-check", help="Take DATA as it is, even if it does not match MODEL.")
]
Language = Annotated[
    str | None,
    Option(
        "--language",
        metavar="CODE",
        help=f"One of {', '.join(LANGUAGES)}. Default: the settings', or en.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the findings as a JSON list.")]
Trust = Annotated[
    bool, Option("--trust", help="Let MODEL run any code that it names, such as your own classes.")
]


@dataclass(frozen=True)
class CommonOptions:
    """The options for opening a study. A command receives them as `common_options`."""

    target: Target = None
    outcome: Outcome = None
    cutoff: Cutoff = None
    output: Output = None
    target_scale: TargetScale = None
    weight_column: WeightColumn = None
    exposure_column: ExposureColumn = None
    settings: SettingsFile = None
    preprocessor: Preprocessor = None
    match_versions: MatchVersions = False
    trust: Trust = False
    auto_repair: AutoRepair = False
    no_input_check: NoInputCheck = False
    language: Language = None

    @property
    def input_paths(self) -> list[Path | None]:
        """The paths of the files that the options name."""
        return [self.settings, *(self.preprocessor or ())]

    def open_study(self, model: object, data: Any, settings: "Settings | None" = None) -> "Study":
        """Open a study with these options, and activate its language for the rest of the command.

        `settings` apply unless `--settings` is given.
        """
        from explainers.examples.localization import localize_study
        from explainers.io.study_loading import open_study

        arguments: dict[str, Any] = asdict(self) | {"settings": self.settings or settings}
        arguments["check_inputs"] = not arguments.pop("no_input_check")
        study = localize_study(open_study(model, data, **arguments))
        set_locale(study.settings.language)
        return study


def add_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` for Typer, expanding `common_options` into the fields of `CommonOptions`."""
    command_parameters = inspect.signature(command, eval_str=True).parameters
    if "common_options" not in command_parameters:
        return command
    common_parameters = inspect.signature(CommonOptions).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in command_parameters
        for parameter in (
            common_parameters.values() if name == "common_options" else [command_parameters[name]]
        )
    ]

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        common_options = CommonOptions(**{name: arguments.pop(name) for name in common_parameters})
        language = common_options.language if common_options.language in LANGUAGES else ENGLISH
        with use_locale(language), report_write_errors():
            command(common_options=common_options, **arguments)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def check_optional_dependency(option: str, module: str, package: str) -> None:
    """Raise InputError if `module`, which `option` requires, is not installed."""
    if importlib.util.find_spec(module) is None:
        message = translate(
            "{option} needs a library that is not installed. Run “pip install {package}” in "
            "Whybench's environment and try again.",
            option=option,
            package=package,
        )
        raise InputError(message)
