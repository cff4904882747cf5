"""XGBoost's private API."""


def get_library_path() -> str:
    """Return the path of the shared library that XGBoost has loaded."""
    import xgboost

    return str(xgboost.core._LIB._name)
