"""The adapter for PyTorch modules and exported programs that take one 2-D tensor."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from explainers.models.base import ModelAdapter, to_float_matrix, to_output_matrix
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.structure import ModelStructure
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import require_optional_library

if TYPE_CHECKING:
    from explainers.models.adapters.torch_network import TorchNetwork


@dataclass(frozen=True)
class SavedProgram:
    """The bytes written by `torch.export.save`, whose digest is stable, unlike the program's."""

    content: bytes


def is_torch_model(candidate: Any) -> bool:
    """Return whether `candidate` is a module or an exported program, without importing torch."""
    class_names = {
        f"{base_class.__module__}.{base_class.__name__}" for base_class in type(candidate).__mro__
    }
    return isinstance(candidate, SavedProgram) or not class_names.isdisjoint(
        ["torch.nn.modules.module.Module", "torch.export.exported_program.ExportedProgram"]
    )


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for a PyTorch model, unless it has its own `predict_proba`."""
    if not is_torch_model(estimator) or hasattr(estimator, "predict_proba"):
        return None
    with require_optional_library("torch"):
        from explainers.models.adapters import torch_network

    if isinstance(estimator, SavedProgram):
        return TorchAdapter(estimator, torch_network.load_network(io.BytesIO(estimator.content)))
    return TorchAdapter(estimator, torch_network.build_network(estimator))


class TorchAdapter(ModelAdapter):
    """Several outputs are classes. A single output is a probability if it ends in a sigmoid."""

    def __init__(self, estimator: Any, network: "TorchNetwork") -> None:
        super().__init__(estimator)
        self._network = network

    @property
    def description(self) -> str:
        """The library's name."""
        return "PyTorch"

    @property
    def notes(self) -> tuple[str, ...]:
        """How the outputs are interpreted, which a module does not declare."""
        if self._network.link is not Link.IDENTITY:
            return (translate("The network's classes are numbered from 0."),)
        return (
            translate(
                "The network's one output is taken as a number. If it is log-odds, give "
                "torch.nn.Sequential(module, torch.nn.Sigmoid()) instead."
            ),
        )

    @property
    def classes(self) -> tuple[Any, ...]:
        """Numbers from 0."""
        class_count = {Link.IDENTITY: 0, Link.LOGIT: 2}.get(
            self._network.link, self._network.output_count
        )
        return tuple(range(class_count))

    @property
    def has_predict_proba(self) -> bool:
        """Always True: logits are converted to probabilities."""
        return True

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numbers without names."""
        return (ModelInput(None, "number"),) * self._network.input_count

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self.predict_encoded(to_float_matrix(features))

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        outputs = self._network.link.to_prediction(self._network.compute_margins(encoded))
        return to_output_matrix(outputs, len(self.classes))

    def extract_structure(self) -> ModelStructure:
        """Return the module, with its final sigmoid or softmax as the link."""
        return ModelStructure(self._network, self._network.link)
