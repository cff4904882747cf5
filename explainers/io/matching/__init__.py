"""Matching of a table to a model: columns, dtypes, categories, and the target and ID columns."""
