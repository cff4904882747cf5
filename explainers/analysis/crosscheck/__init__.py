"""Verification of PDP, ICE, ALE and SHAP values against pdpbox, alibi and shap."""
