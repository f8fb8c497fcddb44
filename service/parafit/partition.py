"""How tables and training rows alike are cut into parts."""

from functools import lru_cache


@lru_cache
def part_size(n_columns: int) -> int:
    """Rows in a part: a few megabytes, yet enough to outweigh the cost of merging its summary."""
    return min(max((1 << 19) // max(n_columns, 1), 4096), 65_536)
