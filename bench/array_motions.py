"""Rotations and rigid motions in closed form, for PyTorch and JAX. They are spared the series near 0 and π."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Motions:
    xp: Any
    """torch or jax.numpy."""

    def length(self, w: Any) -> Any:
        return self.xp.sqrt((w * w).sum(1))[:, None]

    def cross(self, a: Any, b: Any) -> Any:
        return self.xp.stack([a[:, i - 2] * b[:, i - 1] - a[:, i - 1] * b[:, i - 2] for i in range(3)], axis=1)

    def so3_exp(self, w: Any) -> Any:
        xp, angle = self.xp, self.length(w)
        x, y, z = w[:, 0], w[:, 1], w[:, 2]
        zero = xp.zeros_like(x)
        skew = xp.concatenate([zero, -z, y, z, zero, -x, -y, x, zero], axis=1).reshape(-1, 3, 3)
        cosine = xp.cos(angle)
        return cosine * xp.eye(3, dtype=w.dtype) + xp.sin(angle) / angle * skew + (1 - cosine) / angle**2 * w * w.mT

    def so3_log(self, r: Any) -> Any:
        axis = self.xp.stack([r[:, i - 1, i - 2] - r[:, i - 2, i - 1] for i in range(3)], axis=1)[:, :, None]
        twice_sine, twice_cosine = self.length(axis), (r[:, 0, 0] + r[:, 1, 1] + r[:, 2, 2] - 1)[:, None, None]
        return axis * (self.xp.arctan2(twice_sine, twice_cosine) / twice_sine)

    def se3_exp(self, twist: Any) -> Any:
        xp, w, v = self.xp, twist[:, :3], twist[:, 3:]
        angle, turned = self.length(w), self.cross(w, v)
        shift = v + (1 - xp.cos(angle)) / angle**2 * turned + (angle - xp.sin(angle)) / angle**3 * self.cross(w, turned)
        last_row = xp.concatenate([xp.zeros_like(w.mT), xp.ones_like(angle)], axis=2)
        return xp.concatenate([xp.concatenate([self.so3_exp(w), shift], axis=2), last_row], axis=1)

    def se3_log(self, motion: Any) -> Any:
        w, shift = self.so3_log(motion[:, :3, :3]), motion[:, :3, 3:]
        angle, turned = self.length(w), self.cross(w, shift)
        weight = (1 - angle / (2 * self.xp.tan(angle / 2))) / angle**2
        return self.xp.concatenate([w, shift - turned / 2 + weight * self.cross(w, turned)], axis=1)
