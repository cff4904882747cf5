"""Local explanations: one row's SHAP values, its narrative, and comparisons between rows."""
