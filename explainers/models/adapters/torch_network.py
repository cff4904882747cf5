"""A PyTorch module as a `Network`. Only this file imports PyTorch and Captum."""

import copy
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from explainers.models.links import Link
from explainers.models.networks import MAX_GAUSS_STEPS, Network
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.utils.array_types import Floats, Integers, Matrix, to_dense
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import require_optional_library
from explainers.utils.threads import make_slices

_CELLS_PER_BLOCK = 2_000_000
_PROBE_ROW_COUNT = 6
_OUTPUT_ACTIVATIONS = ("sigmoid", "softmax", "log_softmax")


class _ActivationRecorder(TorchFunctionMode):
    """Records the last sigmoid or softmax call, whether by a layer, a function or a graph node."""

    name: str | None = None
    logits: Tensor
    result: Tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if args and (name := func.__name__.partition(".")[0]) in _OUTPUT_ACTIVATIONS:
            self.name = name
            self.logits = args[0]
            self.result = result
        return result


class _MarginModule(nn.Module):
    """Returns the logits of `module`. Two logits are reduced to the second class's log-odds."""

    def __init__(
        self, module: nn.Module, has_output_activation: bool, batch_size: int | None
    ) -> None:
        super().__init__()
        self.module = module
        self.has_output_activation = has_output_activation
        self.batch_size = batch_size

    def forward(self, rows: Tensor) -> Tensor:
        if self.batch_size is None:
            scores = self._compute_logits(rows)
        else:  # a program that was exported for one size of batch
            padded = torch.cat([rows, rows[:1].expand(-len(rows) % self.batch_size, -1)])
            batches = padded.reshape(-1, self.batch_size, rows.shape[1])
            scores = torch.vmap(self._compute_logits)(batches).flatten(0, 1)[: len(rows)]
        return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores

    def _compute_logits(self, rows: Tensor) -> Tensor:
        if not self.has_output_activation:
            return self.module(rows).reshape(len(rows), -1)
        with _ActivationRecorder() as recorder:
            self.module(rows)
        return recorder.logits.reshape(len(rows), -1)


class TorchNetwork(Network):
    """A module whose link is inferred by running it on a few random rows."""

    def __init__(self, module: nn.Module, input_count: int, batch_size: int | None) -> None:
        self.input_count = input_count
        self._dtype = next((parameter.dtype for parameter in module.parameters()), torch.float32)
        probe_rows = np.random.default_rng(0).random((_PROBE_ROW_COUNT, input_count))
        rows = self._to_tensor(np.resize(probe_rows, (batch_size or _PROBE_ROW_COUNT, input_count)))
        with torch.no_grad(), _ActivationRecorder() as recorder:
            outputs = module(rows).reshape(len(rows), -1)
        has_output_activation = bool(recorder.name) and torch.equal(
            recorder.result.flatten(), outputs.flatten()
        )
        self.output_count: int = outputs.shape[1]
        if has_output_activation and recorder.name == "sigmoid" and self.output_count > 1:
            raise MultipleOutputsError(self.output_count)
        if self.output_count == 2 or (self.output_count == 1 and has_output_activation):
            self.link = Link.LOGIT
        else:
            self.link = Link.SOFTMAX if self.output_count > 1 else Link.IDENTITY
        self._margin_module = _MarginModule(module, has_output_activation, batch_size)
        batch_margins = self.compute_margins(probe_rows)[:2]
        subset_margins = self.compute_margins(probe_rows[:2])
        if not np.allclose(batch_margins, subset_margins, rtol=1e-3, atol=1e-4, equal_nan=True):
            raise InputError(
                translate("The network's output for the same row varies. Call eval() and retry.")
            )

    @property
    def floats_per_gradient(self) -> int:
        """The input, and the units of all layers."""
        return self.input_count + sum(
            len(parameter) for parameter in self._margin_module.parameters() if parameter.ndim
        )

    def compute_margins(self, encoded: Matrix) -> Floats:
        """See the base class. Rows are converted to dense tensors one block at a time."""
        blocks = make_slices(encoded.shape[0], max(1, _CELLS_PER_BLOCK // self.floats_per_gradient))
        with torch.no_grad():
            parts = [self._margin_module(self._to_tensor(encoded[block])) for block in blocks]
        return torch.cat(parts).double().numpy()

    def compute_integrated_gradients(
        self,
        encoded: Matrix,
        baseline: Floats,
        source_feature_indices: Integers,
        output_index: int,
        step_count: int,
    ) -> Floats:
        """See the base class. Captum does the computation."""
        with require_optional_library("captum"):
            from captum.attr import IntegratedGradients

        column_attributions = IntegratedGradients(self._margin_module).attribute(
            self._to_tensor(encoded),
            self._to_tensor(baseline[None]),
            target=output_index,
            n_steps=step_count,
            method="gausslegendre" if step_count <= MAX_GAUSS_STEPS else "riemann_middle",
        )
        return _sum_by_feature(column_attributions.detach().numpy(), source_feature_indices)

    def build_deep_explainer(
        self, background: Matrix, source_feature_indices: Integers
    ) -> Callable[[Matrix], Floats]:
        """Return a function from rows to Deep SHAP values (row_count, feature_count, outputs)."""
        import shap

        # shap registers hooks on the layers, so it gets a copy that no other thread runs.
        explainer = shap.DeepExplainer(
            copy.deepcopy(self._margin_module), self._to_tensor(background)
        )

        def compute_shap_values(encoded: Matrix) -> Floats:
            with warnings.catch_warnings():  # unsupported layers; the caller checks additivity
                warnings.simplefilter("ignore", UserWarning)
                shap_values = explainer.shap_values(
                    self._to_tensor(encoded), check_additivity=False
                )
            return _sum_by_feature(shap_values, source_feature_indices)

        return compute_shap_values

    def _to_tensor(self, encoded: Matrix) -> Tensor:
        return torch.tensor(np.ascontiguousarray(to_dense(encoded)), dtype=self._dtype)


def load_network(file: BinaryIO) -> TorchNetwork:
    """Load a file written by `torch.export.save`. Loading can execute arbitrary code."""
    try:
        program = torch.export.load(file)
    except Exception as error:
        message = translate(
            "PyTorch {version} cannot load this program.", version=torch.__version__
        )
        raise InputError(
            " ".join([message, translate("Export it again with that version.")])
        ) from error
    return build_network(program)


def build_network(model: Any) -> TorchNetwork:
    """Return the network of a module or an exported program, on the CPU and in eval mode."""
    first_error: Exception | None = None
    for module, input_count, batch_size in _list_call_signatures(model):
        try:
            return TorchNetwork(module, input_count, batch_size)
        except InputError:
            raise
        except Exception as error:  # noqa: BLE001 - the user's module may raise anything
            first_error = first_error or error
    raise InputError(
        translate(
            "The network must take one float tensor of rows by columns, and give one tensor. "
            "Wrap it in a module that does, and call eval(). {reason}",
            reason=str(first_error or "").partition("\n")[0],
        )
    ) from first_error


def _list_call_signatures(model: Any) -> list[tuple[nn.Module, int, int | None]]:
    """Return (module, input count, fixed batch size or None) for each plausible input shape."""
    if isinstance(model, torch.export.ExportedProgram):
        names = model.graph_signature.user_inputs
        shapes = [node.meta["val"].shape for node in model.graph.nodes if node.name in names]
        return [
            (model.module(), int(shape[1]), shape[0] if isinstance(shape[0], int) else None)
            for shape in shapes[:1]
            if len(shape) == 2
        ]
    with suppress(NotImplementedError):  # an exported module stays in the mode that it had
        model.eval()
    input_counts = dict.fromkeys(
        parameter.shape[-1] for parameter in model.cpu().parameters() if parameter.ndim == 2
    )
    return [(model, input_count, None) for input_count in input_counts]


def _sum_by_feature(column_attributions: Floats, source_feature_indices: Integers) -> Floats:
    values = np.zeros(
        (len(column_attributions), source_feature_indices.max() + 1, *column_attributions.shape[2:])
    )
    np.add.at(values.swapaxes(0, 1), source_feature_indices, column_attributions.swapaxes(0, 1))
    return values
