"""The Start page's two confirmations: a repair, and a matching environment."""

import re
import subprocess

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from explainers.utils.isolation.environments import EnvironmentSpec, ensure_environment
from tests.support.app_server import run_streamlit_app
from tests.support.browser_driver import (
    click_button,
    get_main_area,
    make_model_upload,
    make_table_upload,
    open_study_files,
    upload_to_dropzone,
    wait_for_study,
)

OLD_MODEL_SCRIPT = """
import pickle, sys
from sklearn.linear_model import LinearRegression
sys.stdout.buffer.write(pickle.dumps(LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, -1])))
"""


def test_start_page_accepts_proposed_repair(page, app_server):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal([40, 50_000], [12, 15_000], (400, 2)), columns=["age", "income"]
    )
    features = StandardScaler().set_output(transform="pandas").fit_transform(table)
    target = (2 * features.age - features.income + random.normal(size=400) > 0).astype(int)
    model = LogisticRegression().fit(features, target)
    expected_auc = f"{roc_auc_score(target, model.predict_proba(features)[:, 1]):.2f}"
    page.goto(app_server.url)

    table_file = make_table_upload(table.assign(target=target))
    upload_to_dropzone(page, "study", table_file, make_model_upload(model))

    expect(page.locator(".st-key-repair_panel")).to_contain_text(f"→ {expected_auc}")
    assert "study=" not in page.url
    click_button(page, "Accept this repair")
    wait_for_study(page)
    summary = page.locator(".st-key-study_summary")
    expect(summary).to_contain_text(f"AUC {expected_auc}")
    expect(summary).to_contain_text("scale “age”, “income”")


def test_start_page_confirms_matching_environment_once(page, tmp_path, monkeypatch):
    pins = (
        "scikit-learn==1.6.1",
        "numpy==2.2.6",
        "scipy==1.15.3",
        "pandas==2.3.3",
        "joblib==1.4.2",
    )
    python = ensure_environment(EnvironmentSpec("original", "3.11", pins))
    model_file = ("old.pkl", subprocess.check_output([python, "-I", "-c", OLD_MODEL_SCRIPT]))
    table_file = make_table_upload(pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1]}))
    monkeypatch.setenv("WHYBENCH_ENVIRONMENTS", str(tmp_path / "environments"))

    with run_streamlit_app(tmp_path) as server:
        page.goto(server.url)
        upload_to_dropzone(page, "study", model_file, table_file)
        expect(get_main_area(page)).to_contain_text("saved with scikit-learn 1.6.1")
        assert not (tmp_path / "environments").exists()
        click_button(page, "Open it in a matching environment")
        # With every package cached, the progress message can be gone before it is polled.
        progress_or_result = re.compile("Setting up a matching environment|What was understood")
        expect(get_main_area(page)).to_contain_text(progress_or_result)
        wait_for_study(page)
        first_url = page.url

        open_study_files(page, server.url, model_file, table_file)
        assert page.url != first_url
        expect(page.locator(".st-key-study_summary")).to_contain_text("scikit-learn 1.6.1")
