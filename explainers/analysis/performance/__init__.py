"""Predictive performance of the model on the study's table."""
