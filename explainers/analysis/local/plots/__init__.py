"""Plots of local explanations."""
