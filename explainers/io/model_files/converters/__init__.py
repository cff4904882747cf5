"""Conversion of inert pickled state to estimators that Whybench evaluates itself."""
