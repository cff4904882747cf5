"""A uniform interface to fitted models: prediction, input encoding and structure extraction."""
