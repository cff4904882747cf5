"""Mapping from the vocabulary of a pipeline's text vectorizers to the encoded columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import FunctionTransformer

from explainers.models.model import Model
from explainers.models.pipeline_inspection import (
    VECTORIZER_TYPES,
    flatten_pipeline,
    has_vectorizer,
    list_branches,
)
from explainers.models.transform_steps import list_all_steps
from explainers.utils.array_types import Integers


@dataclass(frozen=True)
class VectorizerTerms:
    """One vectorizer's terms: `vocabulary_indices[i]` is encoded column `encoded_indices[i]`."""

    feature_index: int  # the index of the text column in the model's inputs
    vectorizer: Any
    vocabulary_indices: Integers
    encoded_indices: Integers

    @property
    def has_vocabulary(self) -> bool:
        """False where terms are hashed."""
        return hasattr(self.vectorizer, "vocabulary_")


def find_vectorizer_terms(model: Model) -> list[VectorizerTerms]:
    """Return the vectorizers whose terms each map to one encoded column (unlike after SVD)."""
    text_indices = [
        index for index, model_input in enumerate(model.inputs) if model_input.kind == "text"
    ]
    if not text_indices:
        return []
    return _trace_terms(list_all_steps(model), text_indices)


def _trace_terms(steps: Sequence[Any], text_indices: list[int]) -> list[VectorizerTerms]:
    """Trace terms through `steps`. `text_indices` are the model inputs of their text columns."""
    traced_terms: list[VectorizerTerms] = []
    for step in steps:
        traced_terms = (
            _propagate_terms(traced_terms, step)
            if traced_terms
            else _find_step_terms(step, text_indices)
        )
    return traced_terms


def _find_step_terms(step: Any, text_indices: list[int]) -> list[VectorizerTerms]:
    if isinstance(step, VECTORIZER_TYPES):
        term_indices = np.arange(_count_terms(step))
        return [VectorizerTerms(text_indices[0], step, term_indices, term_indices)]
    sources: list[tuple[Any, list[int], int]] = []  # (transformer, text indices, column offset)
    if isinstance(step, ColumnTransformer):
        text_branches = [
            entry for entry in list_branches(step) if has_vectorizer(flatten_pipeline(entry[1]))
        ]
        input_indices = sorted({indices[0] for _, _, indices in text_branches})
        if len(input_indices) == len(text_indices):
            sources = [
                (
                    branch,
                    [text_indices[input_indices.index(indices[0])]],
                    step.output_indices_[name].start,
                )
                for name, branch, indices in text_branches
            ]
    elif isinstance(step, FeatureUnion):
        start = 0
        for _, member in step.transformer_list:
            steps = flatten_pipeline(member)
            member_terms = _trace_terms(steps, text_indices) if has_vectorizer(steps) else []
            if not member_terms:
                break  # its width is unknown, and so are the offsets of later members
            sources.append((member, text_indices, start))
            start += sum(len(terms.encoded_indices) for terms in member_terms)
    return [
        replace(terms, encoded_indices=terms.encoded_indices + start)
        for transformer, source_text_indices, start in sources
        for terms in _trace_terms(flatten_pipeline(transformer), source_text_indices)
    ]


def _propagate_terms(traced_terms: list[VectorizerTerms], step: Any) -> list[VectorizerTerms]:
    if hasattr(step, "get_support"):
        is_kept = step.get_support()
        new_indices = np.cumsum(is_kept) - 1
        masks = [is_kept[terms.encoded_indices] for terms in traced_terms]
        return [
            replace(
                terms,
                vocabulary_indices=terms.vocabulary_indices[mask],
                encoded_indices=new_indices[terms.encoded_indices[mask]],
            )
            for terms, mask in zip(traced_terms, masks, strict=True)
        ]
    is_identity = isinstance(step, FunctionTransformer) and step.func is None
    return traced_terms if is_identity or isinstance(step, OneToOneFeatureMixin) else []


def _count_terms(vectorizer: Any) -> int:
    is_hashed = isinstance(vectorizer, HashingVectorizer)
    return int(vectorizer.n_features) if is_hashed else len(vectorizer.vocabulary_)
