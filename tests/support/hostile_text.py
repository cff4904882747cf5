"""A model and table whose column names contain HTML, TeX, Markdown and spreadsheet syntax."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

HOSTILE_NAMES = ["信用卡使用率", "<b>$a$</b> %{x}", "*b* ![x](y) & c", "=1+1"]


def make_hostile_model_and_table():
    """Return a regression that uses every column, with an interaction of the first two."""
    table = pd.DataFrame(np.random.default_rng(0).integers(4, size=(150, 4)), columns=HOSTILE_NAMES)
    target = table.iloc[:, 0] * table.iloc[:, 1] + table.iloc[:, 2] - table.iloc[:, 3]
    model = DecisionTreeRegressor(random_state=0).fit(table, target)
    return model, table.assign(customer_id=[f"ID-{row_index:03}" for row_index in range(150)])
