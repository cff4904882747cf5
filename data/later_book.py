"""A later year of the synthetic loan book, with planted defects for a retrained model.

The applicants drift: as the year goes on, they use more of their cards and are younger.

The defects, which Review and Compare should detect:

- `collection_calls` is recorded after the loan is made, so it leaks the target;
- women's arrears were written off sooner, and `title` is a proxy for the dropped `sex`;
- large loans were vetted by hand, so borrowing more looks safer;
- arrears on incomes under 35,000 were written off at once, which makes a discontinuity.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from data.loan_book import compute_default_log_odds, make_loan_table

DISCONTINUITY_INCOME = 35_000
_CANDIDATES_PER_ROW = 8


def make_drifted_loan_table(row_count: int, seed: int) -> pd.DataFrame:
    """Return applications in date order, with the columns of the loan table and three more."""
    rng = np.random.default_rng(seed)
    year_fraction = np.sort(rng.random(row_count))
    loans = _sample_drifted_applicants(year_fraction, rng).drop(
        columns=["application_id", "defaulted"]
    )
    log_odds = compute_default_log_odds(loans) + _compute_label_bias(loans)
    defaulted = rng.binomial(1, expit(log_odds))
    loans.insert(0, "application_id", [f"L-{20001 + index}" for index in range(row_count)])
    loans.insert(1, "applied_on", np.datetime64("2025-01-01") + (365 * year_fraction).astype(int))
    loans.insert(4, "title", _sample_titles(loans["sex"], rng))
    loans["collection_calls"] = rng.poisson(np.where(defaulted, 2.6, 0.04))
    return loans.assign(defaulted=defaulted)


def _sample_drifted_applicants(year_fraction: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Sample one candidate per row (Gumbel-max), increasingly favoring youth and high card use."""
    row_count = len(year_fraction)
    candidates = make_loan_table(row_count * _CANDIDATES_PER_ROW, seed=int(rng.integers(2**31)))
    logits = (
        (2.4 * candidates["card_use"] - 0.03 * candidates["age"]).to_numpy().reshape(row_count, -1)
    )
    perturbed_logits = logits * (0.3 + 1.5 * year_fraction[:, None]) + rng.gumbel(size=logits.shape)
    selected_indices = np.arange(row_count) * _CANDIDATES_PER_ROW + perturbed_logits.argmax(axis=1)
    return candidates.take(selected_indices).reset_index(drop=True)


def _compute_label_bias(loans: pd.DataFrame) -> pd.Series:
    """Return what the lender's practices add to the log-odds of a recorded default."""
    return (
        -0.7
        + 0.9 * (loans["sex"] == "female")
        - 1.3 * np.log(loans["loan_amount"] / 12_000)
        + 1.8 * (loans["income"] < DISCONTINUITY_INCOME)
    )


def _sample_titles(sex: pd.Series, rng: np.random.Generator) -> np.ndarray:
    gendered_titles = np.where(sex == "male", "Mr", rng.choice(["Ms", "Mrs"], len(sex)))
    return np.where(rng.random(len(sex)) < 0.05, "Dr", gendered_titles)
