import pyarrow as pa
import pytest

from parafit.modelling.parts import Census, code_groups


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.string()])
def test_a_group_has_one_code_in_every_part(kind):
    parts = [pa.array(cells, pa.int64()).cast(kind) for cells in ([7, 3, 7], [], [5, 7, 1])]
    coders = code_groups([Census(len(part), 0, {}, part.unique()) for part in parts])
    codes = [coder.of(part).tolist() for coder, part in zip(coders, parts, strict=True)]
    assert codes == [[3, 1, 3], [], [2, 3, 0]]
    assert len(coders[1].of(parts[0])) == 3  # a part whose rows are all left out
