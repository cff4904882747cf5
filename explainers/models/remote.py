"""Proxies for a model that runs in a worker process with other library versions."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from explainers.models.base import ModelAdapter
from explainers.models.custom_links import CustomLink
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.models.saved_preprocessing import SavedPreprocessing
from explainers.models.serialization import deserialize, serialize
from explainers.models.structure import ModelStructure
from explainers.trees.ensemble import UnsupportedTreesError
from explainers.utils.array_types import Floats, Integers, Matrix, stack_rows
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.persistent_worker import PersistentWorker

_ROWS_PER_CALL = 50_000  # bounds the message size, and how long other callers wait


class RemoteAdapter(ModelAdapter):
    """A proxy for the whole remote model, including its preprocessing."""

    def __init__(self, worker: PersistentWorker) -> None:
        super().__init__(None)
        self.worker = worker
        self.metadata: dict[str, Any] = self._call_worker("get_metadata")

    @property
    def description(self) -> str:
        """See the base class."""
        return self.metadata["description"]

    @property
    def notes(self) -> tuple[str, ...]:
        """A note on the environment, followed by the remote model's notes."""
        environment_note = translate(
            "The model runs in an environment of its own, with {versions}.",
            versions=", ".join(self.metadata["versions"]),
        )
        return environment_note, *self.metadata["notes"]

    @property
    def classes(self) -> tuple[Any, ...]:
        """See the base class."""
        return self.metadata["classes"]

    @property
    def has_predict_proba(self) -> bool:
        """See the base class."""
        return self.metadata["has_predict_proba"]

    @property
    def quantile(self) -> float | None:
        """See the base class."""
        return self.metadata["quantile"]

    @property
    def replaced_intercept(self) -> float:
        """See the base class."""
        return self.metadata["replaced_intercept"]

    @property
    def has_independent_labels(self) -> bool:
        """See the base class."""
        return self.metadata["has_independent_labels"]

    @property
    def score_cutoff(self) -> float | None:
        """See the base class."""
        return self.metadata["score_cutoff"]

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The training columns of the first step."""
        return self.metadata["training_inputs"]

    @property
    def has_complete_metadata(self) -> bool:
        """See the base class."""
        return self.metadata["has_complete_metadata"]

    def infer_metadata(self, features: Any) -> "RemoteAdapter":
        """Return a proxy with its own worker, which receives `features` on every start."""
        return RemoteAdapter(_copy_worker(self.worker, table=serialize(features)))

    @property
    def output_names(self) -> tuple[str, ...]:
        """See the base class."""
        return self.metadata["output_names"]

    @property
    def has_default_output(self) -> bool:
        """See the base class."""
        return self.metadata["has_default_output"]

    def select_output(self, output_index: int) -> "RemoteAdapter":
        """Return a proxy with its own worker, which selects the output on every start."""
        return RemoteAdapter(_copy_worker(self.worker, output_index=output_index))

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self._call_in_blocks("predict", features)

    def predict_class_indices(self, features: Any) -> Integers:
        """See the base class."""
        return self._call_in_blocks("predict_class_indices", features)

    def encode(self, features: Any) -> Matrix:
        """See the base class."""
        return self._call_in_blocks("encode", features)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class."""
        return self._call_in_blocks("predict_encoded", encoded)

    def read_training_stats(self, features: Any) -> tuple[tuple[Any, ...], ...]:
        """Return the fields of each `ColumnStats` of the remote model."""
        return self._call_worker("read_training_stats", rows=serialize(features))

    def get_native_importances(self) -> Floats | None:
        """See the base class."""
        return self._call_worker("get_native_importances")

    def extract_structure(self) -> ModelStructure | None:
        """Fetch the trees or weights, so that backends can use them without calling the worker."""
        structure = self._call_worker("extract_structure")
        if isinstance(structure, str):
            raise UnsupportedTreesError(structure)
        if structure is None or isinstance(structure, ModelStructure):
            return structure
        return ModelStructure(
            structure,
            CustomLink(lambda margins: self._call_worker("apply_custom_link", margins=margins)),
        )

    def _call_in_blocks(self, name: str, rows: Any) -> Any:
        indexer = getattr(rows, "iloc", rows)
        starts = range(0, max(rows.shape[0], 1), _ROWS_PER_CALL)
        blocks = [
            self._call_worker(name, rows=serialize(indexer[start : start + _ROWS_PER_CALL]))
            for start in starts
        ]
        return stack_rows(blocks)

    def _call_worker(self, name: str, **arguments: Any) -> Any:
        response = self.worker.call(name, **arguments)
        if "output_count" in response:
            raise MultipleOutputsError(response["output_count"])
        if "error" in response:
            raise InputError(deserialize(response["error"]))
        return deserialize(response["value"])


@dataclass(frozen=True, eq=False)
class RemoteModel(Model):
    """A model without local steps: the worker names and preprocesses the columns."""

    adapter: RemoteAdapter

    @cached_property
    def dropped_indices(self) -> frozenset[int]:
        """See the base class."""
        return frozenset(self.adapter.metadata["dropped_indices"])

    def _preprocess(self, frame: pd.DataFrame) -> Any:
        return frame


def build_remote_model(worker: PersistentWorker, content: bytes) -> Model:
    """Return a proxy for the model that `worker` loads from the file bytes `content`."""
    adapter = RemoteAdapter(worker)
    digest = hashlib.sha256(repr(worker.environment_spec.pins).encode())
    digest.update(content)
    return _build_proxy(adapter, digest.hexdigest())


def _build_proxy(adapter: RemoteAdapter, digest: str) -> Model:
    saved_preprocessing = SavedPreprocessing(
        adapter.metadata["preprocessor_names"],
        adapter.metadata["saved_codes"],
        partial(_rebuild_proxy, adapter.worker, digest),
    )
    threshold = adapter.metadata["threshold"]
    return RemoteModel((), adapter, threshold, digest, saved_preprocessing=saved_preprocessing)


def _rebuild_proxy(worker: PersistentWorker, digest: str, skipped_names: tuple[str, ...]) -> Model:
    adapter = RemoteAdapter(_copy_worker(worker, skipped_preprocessors=list(skipped_names)))
    return _build_proxy(adapter, digest)


def _copy_worker(worker: PersistentWorker, **extra_arguments: Any) -> PersistentWorker:
    arguments = worker.start_arguments | extra_arguments
    return PersistentWorker(worker.environment_spec, worker.script, worker.name, arguments)
