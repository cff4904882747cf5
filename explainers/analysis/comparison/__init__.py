"""Comparison of two models on one table, and of two tables under one model (drift)."""
