"""Serve a reference dashboard: `python reference_apps.py LIBRARY MODEL DATA --port=N`.

The libraries' `run` methods listen on every interface, so their Flask apps are served here instead.
"""

import sys
from typing import Any

import joblib
import pandas as pd
import waitress


def build_shapash_app(model: Any, features: pd.DataFrame, target: pd.Series) -> Any:
    """Return shapash's app for the last step of `model`, since it cannot read the Pipeline."""
    from shapash import SmartExplainer

    preprocessor = model[:-1]
    encoded = pd.DataFrame(
        preprocessor.transform(features), columns=preprocessor.get_feature_names_out()
    )
    explainer = SmartExplainer(model[-1])
    explainer.compile(encoded, y_target=target)
    explainer.init_app()
    return explainer.smartapp.server


def build_explainerdashboard_app(model: Any, features: pd.DataFrame, target: pd.Series) -> Any:
    """Return explainerdashboard's app, with its default tabs."""
    from explainerdashboard import ClassifierExplainer, ExplainerDashboard

    return ExplainerDashboard(ClassifierExplainer(model, features, target)).flask_server()


def main(library: str, model_path: str, table_path: str, port_option: str) -> None:
    """Serve the dashboard of `library`. The table's last column is the target."""
    builders = {"shapash": build_shapash_app, "explainerdashboard": build_explainerdashboard_app}
    table = pd.read_csv(table_path)
    app = builders[library](joblib.load(model_path), table.iloc[:, :-1], table.iloc[:, -1])
    waitress.serve(app, host="127.0.0.1", port=int(port_option.removeprefix("--port=")))


if __name__ == "__main__":
    main(*sys.argv[1:])
