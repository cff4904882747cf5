"""The effect of one feature: partial dependence (PDP), ICE, ALE and the SHAP scatter plot."""
