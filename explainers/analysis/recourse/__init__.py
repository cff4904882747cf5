"""Counterfactual explanations and algorithmic recourse under the study's rules."""
