"""Explanation backends: how attributions and counterfactual predictions of a model are computed.

`base.Backend` is the interface, and `selection.select_backend` returns the backend of a model.
To add one, subclass `Backend` and return it from `select_backend`.
"""
