"""Converters from each library's tree models to `TreeEnsemble`."""
