"""Plots of one feature's effect."""
