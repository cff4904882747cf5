"""Synthetic pump failures. The risk is a smooth function, which suits a neural network."""

import numpy as np
import pandas as pd
from scipy import special

_FLUID_EFFECTS = {"water": 0.0, "oil": -0.5, "slurry": 1.0}


def make_pump_table(row_count: int, seed: int) -> pd.DataFrame:
    """Return `row_count` pumps. Risk is U-shaped in load, which interacts with temperature."""
    rng = np.random.default_rng(seed)
    load = rng.beta(4, 3, row_count).round(2)
    temperature = (45 + 25 * load + rng.normal(0, 8, row_count)).round()
    vibration = rng.lognormal(1.0, 0.4, row_count).round(1)
    days_since_service = rng.integers(0, 365, row_count)
    age = rng.integers(1, 16, row_count)
    fluid = rng.choice(list(_FLUID_EFFECTS), row_count, p=[0.5, 0.3, 0.2])
    log_odds = (
        -6.3
        + 0.25 * load * np.logaddexp(0, temperature - 58)
        + 14 * (load - 0.55) ** 2
        + 0.65 * vibration
        + 0.006 * days_since_service
        + np.array([_FLUID_EFFECTS[name] for name in fluid])
    )
    return pd.DataFrame(
        {
            "pump_id": [f"P-{number:04}" for number in range(1, row_count + 1)],
            "temperature": temperature,
            "vibration": vibration,
            "load": load,
            "days_since_service": days_since_service,
            "age_years": age,
            "fluid": fluid,
            "failed": (rng.random(row_count) < special.expit(log_odds)).astype(int),
        }
    )
