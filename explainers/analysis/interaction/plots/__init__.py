"""Plots of feature interactions."""
