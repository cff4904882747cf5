"""Interpretable views of a model: LIME, a surrogate or native decision tree, and linear weights."""
