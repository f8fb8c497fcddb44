import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from parafit.modelling.inputs import training
from parafit.modelling.parts import Census, code_groups
from tests.modelling.requests import on, opened


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.string()])
def test_a_group_has_one_code_in_every_part(kind):
    parts = [pa.array(cells, pa.int64()).cast(kind) for cells in ([7, 3, 7], [], [5, 7, 1])]
    coders = code_groups([Census(len(part), 0, {}, part.unique()) for part in parts])
    codes = [coder.of(part).tolist() for coder, part in zip(coders, parts, strict=True)]
    assert codes == [[3, 1, 3], [], [2, 3, 0]]
    assert len(coders[1].of(parts[0])) == 3  # a part whose rows are all left out


@pytest.mark.parametrize("way", ["identifier", "copies"])
def test_a_large_tables_twins_stay_together_in_a_bounded_number_of_groups(way):
    twins, rng = np.arange(300_000) // 2, np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300_000, 3)), columns=["a", "b", "y"])
    if way == "copies":
        frame[["a", "b"]] = frame[["a", "b"]].to_numpy()[twins]
    else:
        frame["customer_id"] = "C" + pd.Series(twins).astype(str)
    data = training(*opened(on(frame)), classifies=False, keeps_together=True)
    groups = data.rows.sample(300_000).groups
    assert data.source.kept_together == way
    assert (groups[::2] == groups[1::2]).all()
    assert 1000 < len(np.unique(groups)) < 5000
