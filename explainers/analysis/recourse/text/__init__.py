"""Text for counterfactuals, rules and recourse coverage."""
