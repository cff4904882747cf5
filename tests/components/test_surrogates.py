import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from explainers.io.study_loading import open_study
from tests.support.app_driver import add_workspace, run_page


def test_global_surrogates_render_when_expanded_and_filter_weights():
    features = [*(f"pay_{index}" for index in range(15)), "[rate]"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 16)), columns=features)
    study = open_study(LinearRegression().fit(table, table @ 2.0 ** np.arange(16)), table)
    tab = run_page("overview", add_workspace(study))
    assert len(tab.dataframe) == 1
    for query, expected in (("P*_1*4", ["pay_14"]), ("[r", ["[rate]"])):
        tab.session_state["view_weights"] = True
        tab.session_state["view_tree"] = True
        tab.session_state["filter_weights"] = query
        tab.run()
        assert not tab.error
        assert list(tab.dataframe[1].value["Column"]) == expected
    assert list(tab.dataframe[1].value["Weight"]) == ["+32,768"]
    assert "If" in tab.dataframe[2].value
