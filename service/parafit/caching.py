"""`cached_property` without the lock that Python 3.11 shares among all instances of a class.

With it, one model's eigendecomposition would hold up every other thread's.
"""

from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:  # noqa: N801
        def __init__(self, compute):
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __set_name__(self, owner, name):
            self._name = name

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            # The instance's own entry hides this descriptor from then on.
            value = vars(instance)[self._name] = self._compute(instance)
            return value
