"""Explanation of a table in batches with bounded memory, locally or on a Dask cluster."""
