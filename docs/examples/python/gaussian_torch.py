"""The function of gaussian.py as a custom autograd function of PyTorch: `GaussianNll.apply(x, mu, sigma)`."""

from typing import Any

import ream_gaussian  # type: ignore[import-not-found]
import torch


def capsules(*tensors: torch.Tensor) -> list[object]:
    # DLPack cannot say that a tensor's negation is still pending.
    return [t.detach().resolve_neg().__dlpack__() for t in tensors]


class GaussianNll(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, mu: torch.Tensor, sigma: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x, mu, sigma)
        return torch.from_dlpack(ream_gaussian.forward(*capsules(x, mu, sigma)))

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(torch.from_dlpack(g) for g in ream_gaussian.backward(*capsules(*ctx.saved_tensors, cotangent)))
