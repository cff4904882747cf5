"""Global feature importance: mean absolute SHAP values, their trends and the beeswarm plot."""
