"""A synthetic loan book whose true risk is known. No row describes a real person.

Planted effects, which the explanations should recover:

- risk is U-shaped in age, lowest in the middle forties;
- heavy card use and late payments interact: together they add more risk than apart;
- the loan amount follows income, so the two are correlated;
- `debt_to_income` is `debt / income`;
- a missing credit history raises the risk;
- sex has no effect.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

# For each category: (sampling probability, effect on the log-odds of default).
EMPLOYMENT = {
    "salaried": (0.68, 0.0),
    "self-employed": (0.16, 0.45),
    "part-time": (0.11, 0.35),
    "temporary": (0.05, 0.8),
}
PURPOSE = {
    "car": (0.27, -0.2),
    "debt consolidation": (0.30, 0.3),
    "home improvement": (0.22, -0.15),
    "education": (0.09, 0.0),
    "small business": (0.12, 0.7),
}
HOUSING = {"renting": 0.3, "mortgage": -0.1, "owned outright": -0.4}
PENSION_AGE = 66


def make_loan_table(row_count: int, seed: int) -> pd.DataFrame:
    """Return `row_count` applications, with `application_id` and the target `defaulted`."""
    rng = np.random.default_rng(seed)
    loans = _make_applicants(row_count, rng)
    loans = loans.join(_make_credit_records(loans, rng)).join(_make_loan_terms(loans, rng))
    loans["defaulted"] = rng.binomial(1, expit(compute_default_log_odds(loans)))
    loans.insert(0, "application_id", [f"L-{10001 + index}" for index in range(row_count)])
    return loans


def _make_applicants(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    age = np.round(19 + 60 * rng.beta(1.8, 2.6, row_count)).astype(int)
    is_retired = (age >= PENSION_AGE) & (rng.random(row_count) < 0.85)
    employment = np.where(is_retired, "retired", _sample_categories(EMPLOYMENT, row_count, rng))
    years_employed = np.floor((age - 18) * rng.beta(1.2, 3.0, row_count))
    log_income_offset = -0.35 * ((age - 50) / 25) ** 2 - 0.4 * np.isin(
        employment, ["part-time", "retired"]
    )
    housing_score = age + rng.normal(0, 12, row_count)
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["female", "male"], row_count),
            "housing": np.array(list(HOUSING))[np.digitize(housing_score, [38, 62])],
            "employment": employment,
            "years_employed": np.where(is_retired, np.nan, years_employed),
            "income": np.round(56_000 * rng.lognormal(log_income_offset, 0.4), -2).astype(int),
        }
    )


def _make_credit_records(loans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    row_count = len(loans)
    financial_stress = rng.normal(size=row_count)  # latent cause of debt, card use and lateness
    debt_share = 1.2 * expit(-1.2 + 0.25 * financial_stress + rng.normal(0, 0.65, row_count))
    debt = np.round(loans["income"] * debt_share, -2).astype(int)
    history_years = np.ceil((loans["age"] - 18) * rng.beta(4, 2, row_count))
    return pd.DataFrame(
        {
            "debt": debt,
            "debt_to_income": (debt / loans["income"]).round(4),
            "card_use": expit(-0.4 + 0.55 * financial_stress + rng.normal(0, 1.2, row_count)).round(
                2
            ),
            "late_payments": rng.poisson(0.6 * np.exp(0.5 * financial_stress)),
            "credit_history_years": history_years.mask(rng.random(row_count) < 0.06),
        }
    )


def _make_loan_terms(loans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    row_count = len(loans)
    amount = 0.25 * loans["income"] * rng.lognormal(0, 0.3, row_count)
    return pd.DataFrame(
        {
            "loan_amount": (500 * np.ceil(amount / 500)).astype(int),
            "term_months": rng.choice([24, 36, 60], row_count, p=[0.2, 0.5, 0.3]),
            "purpose": _sample_categories(PURPOSE, row_count, rng),
        }
    )


def compute_default_log_odds(loans: pd.DataFrame) -> pd.Series:
    """Return each row's true log-odds of default, from which the target is sampled."""
    late_payments = loans["late_payments"].clip(upper=3)
    near_card_limit = expit((loans["card_use"] - 0.7) / 0.06)
    return (
        -4.3
        + 1.3 * (((loans["age"] - 45) / 22) ** 2).clip(upper=1.4)
        + 0.9 * loans["card_use"]
        + 0.3 * late_payments
        + 1.1 * late_payments * near_card_limit
        + 2.8 * loans["debt_to_income"]
        - 0.6 * np.log(loans["income"] / 50_000)
        + 0.3 * np.log(loans["loan_amount"] / 12_000)
        - 0.08 * loans["years_employed"].fillna(8).clip(upper=12)
        + 0.8 * loans["credit_history_years"].isna()
        + 0.4 * (loans["term_months"] == 60)
        + loans["housing"].map(HOUSING)
        + _get_category_effects(EMPLOYMENT, loans["employment"])
        + _get_category_effects(PURPOSE, loans["purpose"])
    )


def _sample_categories(
    categories: dict[str, tuple[float, float]], row_count: int, rng: np.random.Generator
) -> pd.Series:
    probabilities = [probability for probability, _ in categories.values()]
    return pd.Series(rng.choice(list(categories), row_count, p=probabilities))


def _get_category_effects(
    categories: dict[str, tuple[float, float]], column: pd.Series
) -> pd.Series:
    return column.map({name: effect for name, (_, effect) in categories.items()}).fillna(0)
