import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import logit

from explainers import open_study
from explainers.backends.model_agnostic import ModelAgnosticBackend
from explainers.io.model_files.loading import load_model
from explainers.utils.errors import InputError
from tests.support.library_checks import assert_study_matches, make_table
from tests.support.model_files import save_joblib, save_pickle

FEATURES, LABELS, AMOUNTS = make_table()
TABLE = FEATURES.assign(label=LABELS, amount=AMOUNTS, count=(3 * AMOUNTS).round())
TERMS = "age + I(age ** 2 / 100) + np.log(income) + region + C(grade, Treatment(reference=2))"
LINKS = sm.families.links


def compute_margins(result, link):
    return lambda rows: link(result.predict(rows))


@pytest.mark.parametrize(
    ("model_class", "target", "options", "link"),
    [
        (sm.OLS, "amount", {}, np.asarray),
        (sm.Logit, "label", {}, logit),
        (sm.Probit, "label", {}, LINKS.Probit()),
        (sm.Poisson, "count", {}, np.log),
        (sm.GLM, "amount", {"family": sm.families.Gamma(LINKS.Log())}, np.log),
        (sm.GLM, "count", {"family": sm.families.Poisson(LINKS.Sqrt())}, np.sqrt),
        (sm.GLM, "label", {"family": sm.families.Binomial(LINKS.Cauchy())}, LINKS.Cauchy()),
    ],
)
@pytest.mark.filterwarnings("ignore:The Sqrt link function")
def test_statsmodels_formula_is_explained_exactly(model_class, target, options, link, tmp_path):
    result = model_class.from_formula(f"{target} ~ {TERMS}", TABLE, **options).fit(disp=0)
    for source in (result, save_pickle(result, tmp_path)):
        margins = compute_margins(result, link)
        study = assert_study_matches(source, FEATURES, result.predict, margins, "linear")
        categories = {column.name: column.categories for column in study.model.inputs}
        assert categories["grade"] == (1, 2, 3)


@pytest.mark.parametrize("terms", ["age * C(region) + income:grade", "0 + region:income + age"])
def test_statsmodels_formula_with_interactions(terms, tmp_path):
    result = smf.ols(f"amount ~ {terms}", TABLE).fit()
    source = save_joblib(result, tmp_path)
    assert_study_matches(
        source, FEATURES, result.predict, result.predict, ModelAgnosticBackend.name
    )


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize("remove_data", [False, True])
def test_statsmodels_design_matrix_file(is_array, remove_data, tmp_path):
    features = FEATURES[["age", "income"]]
    exog = sm.add_constant(features.to_numpy() if is_array else features, prepend=False)
    result = sm.Logit(LABELS.to_numpy(), exog).fit(disp=0)
    result.save(tmp_path / "model.pkl", remove_data=remove_data)

    def predict(rows):
        return result.predict(np.column_stack([rows, np.ones(len(rows))]))

    source = tmp_path / "model.pkl"
    assert_study_matches(source, features, predict, lambda rows: logit(predict(rows)), "linear")


def test_statsmodels_file_with_awkward_training_table(tmp_path):
    features = FEATURES.rename(columns={"income": "net: pay"}).assign(
        region=FEATURES.region.map({"east": "a:b", "north": "[0, 5]", "west": "T.x"}),
        is_old=FEATURES.age > 45,
    )
    table = features.assign(status=np.where(LABELS, "bad", "good"), day=np.datetime64("2020", "s"))
    table = table.astype({"region": "category"}).set_axis(table.index[::-1])
    table.iloc[5, 0] = np.nan
    formula = "status ~ age + Q('net: pay') + region + is_old + grade"
    result = smf.glm(formula, table, family=sm.families.Binomial()).fit()
    study = open_study(save_pickle(result, tmp_path), features, outcome="bad")
    np.testing.assert_allclose(study.predictions, result.predict(features))


@pytest.mark.parametrize("term", ["np.tanh(income)", "center(age)", "C(region, Sum)"])
def test_load_model_formula_with_other_call_is_refused(term, tmp_path):
    result = smf.ols(f"amount ~ {term}", TABLE).fit()
    with pytest.raises(InputError, match=r"in its formula.*launch.*--trust"):
        load_model(save_pickle(result, tmp_path))


def test_load_model_formula_is_never_evaluated(tmp_path):
    marker = tmp_path / "marker"
    result = smf.ols("amount ~ age", TABLE).fit()
    result.model.formula = result.model.data.formula = f"amount ~ open({str(marker)!r}, 'w')"
    with pytest.raises(InputError, match=r"open\(\) in its formula"):
        load_model(save_pickle(result, tmp_path))
    assert not marker.exists()


def test_load_model_formula_with_redefined_function_is_refused(tmp_path):
    log = np.log10  # noqa: F841 - the formula reads it
    result = smf.ols("amount ~ log(income)", TABLE).fit()
    with pytest.raises(InputError, match=r"log\(income\) in its formula"):
        load_model(save_pickle(result, tmp_path))


def test_load_model_trusted_formula_may_call_functions(tmp_path):
    result = smf.ols("amount ~ center(age) + np.tanh(income)", TABLE).fit()
    study = open_study(save_pickle(result, tmp_path), FEATURES, trust=True)
    np.testing.assert_allclose(study.predictions, result.predict(FEATURES))
