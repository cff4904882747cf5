import numpy as np
import pandas as pd
import pytest
from xgboost import XGBRegressor

from explainers import open_study
from tests.support.app_driver import add_workspace, get_element_text, get_widget, run_page


def make_workspace(**options):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 2)).round(2), columns=["age", "power"])
    years = rng.uniform(0.1, 1, 200)
    claims = rng.poisson(3 * years * np.exp(0.4 * rows.age * rows.power))
    model = XGBRegressor(objective="count:poisson", n_estimators=10, max_depth=2)
    model.fit(rows, claims, base_margin=np.log(years))
    table = rows.assign(years=years, share=rng.integers(0, 5, 200) / 700, claims=claims)
    return add_workspace(open_study(model, table, "claims", cutoff=2, **options))


@pytest.mark.parametrize(("label", "expected"), [("Use “years”", "years"), ("No exposure", None)])
def test_start_page_exposure_question(open_tab, label, expected):
    workspace = make_workspace()
    tab = open_tab(study=workspace.token)
    get_widget(tab.button, label).click().run()
    assert workspace.study.exposure_column == expected
    assert "trained with an exposure" not in get_element_text(tab.warning)


def test_start_page_weight_picker_keeps_study_after_invalid_column(open_tab):
    workspace = make_workspace()
    tab = open_tab(study=workspace.token)
    get_widget(tab.selectbox, "Weight column").set_value("share").run()
    assert "Rows are weighted by “share”" in get_element_text(tab.caption)
    get_widget(tab.selectbox, "Weight column").set_value("age").run()
    assert "cannot be the weight column" in get_element_text(tab.error)
    assert workspace.study.weight_column == "share"


@pytest.mark.parametrize(
    "page_name",
    ["overview", "effects", "interactions", "customer", "sandbox", "grandma", "settings"],
)
def test_page_renders_with_weights_and_exposure(page_name):
    tab = run_page(page_name, make_workspace(weight_column="share", exposure_column="years"))
    assert not tab.exception
    assert not tab.error
