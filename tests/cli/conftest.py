from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from explainers.cli import main


@pytest.fixture
def whybench(capsys):
    """Run the command in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=exit_info.value.code, out=out, err=err)

    return run_command


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Change to a directory that holds table.csv, classifier.joblib and regressor.joblib."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(60, 2)), columns=["income", "=debt"])
    risk = rows["=debt"] - 2 * rows["income"] + rng.normal(size=60)
    status = np.where(risk > 1, "bad", "good")
    ids = ["=1+1", *(f"C{row:03}" for row in range(1, 60))]
    rows.assign(status=status, customer_id=ids).to_csv("table.csv", index=False)
    classifier = LogisticRegression().fit(rows, status)
    regressor = LinearRegression().fit(rows, risk)
    joblib.dump(classifier, "classifier.joblib")
    joblib.dump(regressor, "regressor.joblib")
    return SimpleNamespace(
        directory=tmp_path, rows=rows, classifier=classifier, regressor=regressor
    )
