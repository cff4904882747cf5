"""Synthetic help desk tickets, whose messages are assembled from fixed phrases."""

import numpy as np
import pandas as pd
from scipy import special

_PRODUCTS = ("kettle", "lamp", "desk", "printer", "bicycle", "heater", "camera", "mattress")
# A message takes one phrase from each group. Values are effects on the log-odds of escalation.
_PHRASE_GROUPS = (
    {"Hello,": 0, "Good morning,": -0.2, "Hi there,": -0.2, "Urgent:": 1.0, "Dear team,": 0},
    {
        "the {} arrived broken.": 1.2,
        "my {} is three weeks late.": 1.0,
        "I was charged twice for the {}.": 1.6,
        "the {} is not working.": 1.0,
        "the {} is working well, but the manual is missing.": -1.0,
        "I have a question about the {}.": -1.2,
        "where is the invoice for my {}?": -0.8,
        "the {} came in the wrong colour.": 0.0,
    },
    {
        "Nobody answers my calls.": 1.2,
        "This is unacceptable.": 1.5,
        "There is no hurry.": -1.2,
        "I ordered it last month.": 0,
        "It was a present.": 0,
        "Delivery was quick.": -0.5,
    },
    {
        "I want a refund.": 1.2,
        "I will contact my lawyer.": 2.4,
        "Could you send a replacement?": 0,
        "Please let me know what to do.": -0.3,
        "Thanks for your help!": -1.0,
        "Kind regards.": -0.4,
    },
)


def make_ticket_table(row_count: int, seed: int) -> pd.DataFrame:
    """Return `row_count` tickets. Escalation depends mostly on the text of the message."""
    rng = np.random.default_rng(seed)
    sampled_phrases = [rng.choice(list(group), row_count) for group in _PHRASE_GROUPS]
    products = rng.choice(_PRODUCTS, row_count)
    contact_counts = rng.poisson(0.9, row_count)
    order_value = rng.lognormal(4.3, 0.7, row_count).round()
    channel = rng.choice(["email", "chat", "web form"], row_count)
    log_odds = -3.3 + 0.6 * contact_counts + 0.004 * order_value - 0.4 * (channel == "chat")
    for group, phrases in zip(_PHRASE_GROUPS, sampled_phrases, strict=True):
        log_odds += [group[phrase] for phrase in phrases]
    return pd.DataFrame(
        {
            "ticket_id": [f"T-{number:04}" for number in range(1, row_count + 1)],
            "message": [
                " ".join(phrases).format(product)
                for product, *phrases in zip(products, *sampled_phrases, strict=True)
            ],
            "channel": channel,
            "earlier_contacts": contact_counts,
            "order_value": order_value,
            "escalated": (rng.random(row_count) < special.expit(log_odds)).astype(int),
        }
    )
