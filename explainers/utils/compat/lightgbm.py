"""LightGBM's private API."""


def get_library_path() -> str:
    """Return the path of the shared library that LightGBM has loaded."""
    import lightgbm

    return str(lightgbm.basic._LIB._name)  # type: ignore[attr-defined]
