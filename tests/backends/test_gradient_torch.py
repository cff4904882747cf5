"""PyTorch modules and exported programs. Captum is also the oracle for scikit-learn's MLPs."""

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators
from torch import nn

from explainers import InputError, Settings, attributions, open_study, story, verify
from explainers.backends.options import ExplainOptions, list_supported_methods
from explainers.io.model_files.allow_list import iter_estimator_classes
from tests.support.service_server import start_test_service

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))
TENSOR = torch.tensor(TABLE.to_numpy(), dtype=torch.float32)


def make_network(output_count, *final_layers):
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(4, 6), nn.Tanh(), nn.Dropout(), nn.Linear(6, output_count), *final_layers
    )


class FunctionalNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.last, self.first = nn.Linear(6, 1), nn.Linear(4, 6)

    def forward(self, rows):
        return torch.sigmoid(self.last(torch.relu(self.first(rows)))).squeeze(-1)


def save_program(program, directory):
    torch.export.save(program, directory / "network.pt2")
    return directory / "network.pt2"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("activation", "layer", "tolerance"), [("tanh", nn.Tanh, 1e-3), ("relu", nn.ReLU, 1e-2)]
)
def test_integrated_gradients_of_mlp_match_captum(activation, layer, tolerance):
    model = MLPClassifier((5, 3), activation, solver="lbfgs", max_iter=8, random_state=0)
    model.fit(TABLE, TABLE.a * TABLE.b > 0)
    torch_model = nn.Sequential(nn.Linear(4, 5), layer(), nn.Linear(5, 3), layer(), nn.Linear(3, 1))
    for linear, weights, biases in zip(
        torch_model[::2], model.coefs_, model.intercepts_, strict=True
    ):
        linear.weight.data, linear.bias.data = torch.tensor(weights.T), torch.tensor(biases)
    rows = torch.tensor(TABLE.to_numpy())
    expected = IntegratedGradients(torch_model).attribute(
        rows, rows.mean(0, keepdim=True), target=0, n_steps=1000, method="riemann_middle"
    )
    magnitudes = expected.abs().sum(1, keepdim=True).numpy()
    for candidate in (model, nn.Sequential(torch_model, nn.Sigmoid())):
        actual = attributions(open_study(candidate, TABLE), range(10)).values.to_numpy()
        assert (np.abs(actual - expected.numpy()[:10]) / magnitudes[:10]).max() < tolerance


def test_iter_estimator_classes_equals_sklearn_all_estimators():
    assert set(iter_estimator_classes("sklearn")) == {
        estimator_class for _, estimator_class in all_estimators()
    }


def test_integrated_gradients_of_linear_module_equal_closed_form():
    module = nn.Linear(4, 1)
    study = open_study(module, TABLE)
    expected = (TABLE - TABLE.mean()) * module.weight.detach().numpy()
    np.testing.assert_allclose(attributions(study).values, expected, atol=1e-5)
    assert "If it is log-odds" in study.notes[0]


@pytest.mark.parametrize(
    ("module", "to_probability", "scale"),
    [
        (make_network(1, nn.Sigmoid()), lambda outputs: outputs[:, 0], "log-odds"),
        (FunctionalNetwork(), lambda outputs: outputs, "log-odds"),
        (make_network(2), lambda outputs: outputs.softmax(1)[:, 1], "log-odds"),
        (make_network(3), lambda outputs: outputs.softmax(1)[:, 1], "raw score"),
        (make_network(3, nn.Softmax(1)), lambda outputs: outputs[:, 1], "raw score"),
        (make_network(3, nn.LogSoftmax(1)), lambda outputs: outputs.exp()[:, 1], "raw score"),
    ],
)
def test_attributions_sum_to_probability_for_each_output_layer(module, to_probability, scale):
    study = open_study(module, TABLE, outcome=1)
    assert module.training  # the caller's module is not modified
    expected = to_probability(module.eval()(TENSOR)).detach().numpy()
    np.testing.assert_allclose(study.predictions, expected, atol=1e-6)
    assert ("deep" in list_supported_methods(study)) != isinstance(module, FunctionalNetwork)
    for method in list_supported_methods(study):
        result = attributions(study, [0, 1], options=ExplainOptions(method=method))
        assert result.scale == scale
        np.testing.assert_allclose(result.in_unit("prediction").output, expected[:2], atol=1e-5)


def test_deep_method_matches_shap_deep_explainer():
    import shap

    module = make_network(1).eval()
    result = attributions(open_study(module, TABLE, settings=Settings(method="deep")), [0, 1])
    expected = shap.DeepExplainer(module, TENSOR).shap_values(
        TENSOR[:2].clone(), check_additivity=False
    )
    np.testing.assert_allclose(result.values, expected[:, :, 0], atol=1e-5)
    assert (result.provenance.method, result.provenance.background_size) == ("deep", 30)


def test_open_study_applies_preprocessor_to_module():
    table = 50 * TABLE + 9
    module = make_network(2).eval()
    scaler = StandardScaler().fit(table)
    study = open_study(module, table[list("dcba")], preprocessor=scaler)
    expected = module(torch.tensor(scaler.transform(table), dtype=torch.float32)).softmax(1)[:, 1]
    np.testing.assert_allclose(study.predictions, expected.detach(), atol=1e-6)
    assert len(story(study, 0).sentences) == 3


@pytest.mark.parametrize("shapes", [None, [{0: torch.export.Dim("rows")}]])
def test_open_study_requires_trust_for_exported_program(shapes, tmp_path):
    module = FunctionalNetwork().eval()
    path = save_program(torch.export.export(module, (TENSOR[:7],), dynamic_shapes=shapes), tmp_path)
    with pytest.raises(InputError, match="--trust"):
        open_study(path, TABLE)
    study, reopened_study = (open_study(path, TABLE, trust=True) for _ in range(2))
    assert study.model_data.fingerprint == reopened_study.model_data.fingerprint
    module_result = attributions(open_study(module, TABLE), [0, 1])
    np.testing.assert_allclose(attributions(study, [0, 1]).values, module_result.values, atol=1e-4)


def test_service_returns_verifiable_records_of_module():
    module = make_network(1, nn.Sigmoid()).eval()
    study = open_study(module, TABLE)
    with start_test_service(study) as client:
        records = client.post("/explain", json=TABLE[:3].to_dict("records")).json()
    expected = module(TENSOR[:3]).detach().ravel()
    np.testing.assert_allclose([record["prediction"] for record in records], expected, atol=1e-6)
    assert records[0]["computation_log"]["algorithm"] == "integrated gradients"
    assert [verify(record, study) for record in records] == [[], [], []]


def test_open_study_rejects_unsupported_torch_models_with_hint(tmp_path):
    torch.save(make_network(1).state_dict(), tmp_path / "weights.pt")
    model_by_message = {
        "torch.export.save": tmp_path / "weights.pt",
        "one float tensor": nn.Bilinear(4, 4, 1),
        "3 targets": make_network(3, nn.Sigmoid()),
        r"eval\(\)": torch.export.export(make_network(1).train(), (TENSOR,)),
    }
    for message, model in model_by_message.items():
        with pytest.raises(InputError, match=message):
            open_study(model, TABLE, trust=True)
