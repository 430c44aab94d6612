"""ream on NumPy arrays, with no copy either way. Build ream_gaussian.cpp first, as docs/interop.md says.

All are float64, and batches broadcast: x and mu are (..., d, 1), sigma is (..., d, d) and the result is (..., 1, 1).
"""

from dataclasses import dataclass

import numpy as np
import ream_gaussian  # type: ignore[import-not-found]
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass
class Result:
    """A capsule from ream, as `from_dlpack` wants it."""

    capsule: object

    def __dlpack__(self, **_options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # the CPU


def to_numpy(capsule: object) -> Array:
    return np.from_dlpack(Result(capsule))  # type: ignore[arg-type, return-value]


def nll(x: Array, mu: Array, sigma: Array) -> Array:
    return to_numpy(ream_gaussian.forward(x.__dlpack__(), mu.__dlpack__(), sigma.__dlpack__()))


def nll_pullback(x: Array, mu: Array, sigma: Array, cotangent: Array) -> list[Array]:
    capsules = ream_gaussian.backward(*(a.__dlpack__() for a in (x, mu, sigma, cotangent)))
    return [to_numpy(capsule) for capsule in capsules]
