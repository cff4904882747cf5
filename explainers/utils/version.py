"""The package version. The build reads it from here, and records store it."""

__version__ = "0.2.0"
