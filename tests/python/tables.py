"""A small table with text, a category, a flag and gaps, and both kinds of target."""

import numpy as np
import pandas as pd


def loans(n=240):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(size=n),
            "age": rng.normal(40, 9, n),
            "home": rng.choice(["own", "rent", "other"], n),
            "zone": pd.Categorical(rng.choice([10, 20, 30], n)),
            "married": rng.random(n) < 0.5,
        },
        index=rng.permutation(n) + 1000,
    )
    amount = np.log(frame.income) + (frame.age / 20) ** 2 + (frame.home == "own") + rng.normal(0, 0.5, n)
    frame.loc[rng.random(n) < 0.1, "age"] = np.nan
    frame.loc[rng.random(n) < 0.1, "home"] = None
    status = pd.Series(np.where(amount > 4.5, "good", "bad"), frame.index, name="status")
    return frame, status, amount.rename("amount")
