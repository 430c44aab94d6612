"""The whole models of ream/workloads.cpp and ream/derivatives.cpp, and the chain, in PyTorch and JAX alike."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from array_rows import Function, Library, Table, total
from scalar_models import LAMBDA, MU


@dataclass
class Models:
    library: Library
    compiled: Function = lambda f: f
    """Wraps a loss, or the chain."""

    def gradients(self, loss: Function, variables: tuple[int, ...]) -> Function:
        """A row that differentiates some of its inputs, in this order."""
        compiled = self.compiled(loss)

        def row(*inputs: Any) -> list[Any]:
            def of_variables(*x: Any) -> Any:
                given = dict(zip(variables, x, strict=True))
                return compiled(*(given.get(i, other) for i, other in enumerate(inputs)))

            return self.library.value_and_grad(of_variables, *(inputs[i] for i in variables))

        return row

    def half_log_det(self, factor: Any) -> Any:
        return self.library.xp.log(self.library.diagonal(factor)).sum(-1)

    def gaussian(self, sigma: Any, mu: Any, x: Any) -> Any:
        factor = self.library.cholesky(sigma)
        return 0.5 * total(self.library.solve_lower(factor, x - mu) ** 2) + self.half_log_det(factor)

    def chain(self, a: Any, b: Any, c: Any) -> Any:
        ratio = (a * b + c) * (a - 0.5 * b) / (1 + c * c)
        return ratio + self.library.xp.sqrt(abs(a + b)) * (c - 2) - (a * a - b * c) * 0.25

    def mixture(self, points: Any, means: Any, covariances: Any, logits: Any) -> Any:
        """The points are the columns of one matrix, and a product with L⁻¹ is quicker than a solve."""
        lib = self.library
        factor = lib.cholesky(covariances)
        inverse = lib.solve_lower(factor, lib.xp.broadcast_to(lib.eye(factor), factor.shape))
        z = inverse @ (points[..., 0].T - means)
        offsets = logits[:, 0] - lib.logsumexp(logits[:, 0], 0) - self.half_log_det(factor)[:, None]
        return lib.logsumexp(offsets - 0.5 * (z * z).sum(1), 0).sum()

    def kalman_step(self, model: tuple[Any, ...], state: tuple[Any, ...], observed: Any) -> tuple[Any, ...]:
        lib, (a, c, q, r), (m, p, loglik) = self.library, model, state
        cp = c @ p
        factor = lib.cholesky(cp @ c.mT + r)
        z, w = lib.solve_lower(factor, observed[..., None] - c @ m), lib.solve_lower(factor, cp)
        term = 0.5 * total(z * z) + self.half_log_det(factor)
        return a @ (m + w.mT @ z), a @ (p - w.mT @ w) @ a.mT + q, loglik - term

    def kalman(self, fold: Function, a: Any, c: Any, q: Any, r: Any, y: Any) -> Any:
        zeros = self.library.xp.zeros_like(a)
        step = partial(self.kalman_step, (a, c, (q + q.mT) / 2, (r + r.mT) / 2))
        return fold(step, (zeros[..., :1], zeros + self.library.eye(a), zeros[:, 0, 0]), y.swapaxes(0, 1))[2]

    def fit_by_qr(self, design: Any, weights: Any, logs: Any) -> Any:
        return self.library.lstsq_by_qr(weights[..., None] * design, (weights * logs)[..., None])

    def fit_by_normal_equations(self, design: Any, weights: Any, logs: Any) -> Any:
        squares = weights * weights
        normal = squares @ (design[:, :, None] * design[:, None]).reshape(-1, 49)
        return self.library.solve(normal.reshape(-1, 7, 7), ((squares * logs) @ design)[..., None])

    def diffusion(self, fit: Function, signal: Any, designs: Any) -> Any:
        xp, design = self.library.xp, designs[0]
        logs = xp.log(xp.clip(signal[..., 0], 1e-4, None))
        entries = fit(design, xp.exp(logs @ xp.linalg.pinv(design).T @ design.T), logs)
        tensors = xp.stack([entries[:, i] for i in (0, 1, 3, 1, 2, 4, 3, 4, 5)], 1).reshape(-1, 3, 3)
        rates = xp.clip(self.library.eigvalsh(tensors), 1e-9, None)
        return xp.sqrt(1.5 * total((rates - rates.mean(1)[:, None]) ** 2) / total(rates**2)).mean()

    def alignment(self, structures: Any) -> Any:
        """The best rotation's trace is the sum of the singular values, the last one signed."""
        xp = self.library.xp
        x = structures - structures.mean(1)[:, None]
        h = xp.einsum("sai,taj->stij", x, x)
        s = xp.linalg.svdvals(h)
        traces = s[..., 0] + s[..., 1] + xp.where(xp.linalg.det(h) < 0, -s[..., 2], s[..., 2])
        return 2 * len(x) * (x * x).sum() - 2 * traces.sum()

    def gaussian_process(self, times: Any, log_theta: Any, y: Any) -> Any:
        xp = self.library.xp
        lag, t = times - times.mT, xp.exp(log_theta[0, :, 0])

        def smooth(i: int) -> Any:
            return t[i] ** 2 * xp.exp(-0.5 * (lag / t[i + 1]) ** 2)

        seasonal = smooth(2) * xp.exp(-2 * (xp.sin(math.pi * lag) / t[4]) ** 2)
        irregular = t[5] ** 2 * (1 + (lag / t[6]) ** 2 / (2 * t[7])) ** -t[7]
        noise = smooth(8) + t[10] ** 2 * self.library.eye(lag)
        return -self.gaussian(smooth(0) + seasonal + irregular + noise, 0, y)

    def energy(self, f: Any) -> Any:
        """Of one matrix. The triple product is quicker than `det`, which factorises."""
        xp = self.library.xp
        # With no axis left, PyTorch's forward mode would promote tangents in float to double.
        size, log_j = (f * f).sum()[None], xp.log((f[0] * xp.linalg.cross(f[1], f[2])).sum()[None])
        return (0.5 * MU * (size - 3) + (0.5 * LAMBDA * log_j - MU) * log_j)[0]

    def reprojection(self, x: Any, pixel: Any) -> Any:
        """Of one point."""
        xp, w, point = self.library.xp, x[:3], x[6:9]
        angle = xp.sqrt((w * w).sum())
        turn = xp.linalg.cross(w, point) / angle
        moved = point + xp.sin(angle) * turn + (1 - xp.cos(angle)) / angle * xp.linalg.cross(w, turn) + x[3:6]
        image = moved[:2] / moved[2]
        radius2 = (image * image).sum()
        return x[9] * (1 + radius2 * (x[10] + radius2 * x[11])) * image - pixel

    def derivative_rows(self, transforms: Any) -> Table:
        """`transforms` is torch.func or jax."""

        def hessian(differentiate: Function, f: Any) -> list[Any]:
            def gradient(at: Any) -> Any:
                first, value = transforms.grad(lambda x: (self.energy(x),) * 2, has_aux=True)(at)
                return first, (value, first)

            second, lower_orders = differentiate(gradient, has_aux=True)(f)
            return [*lower_orders, second.reshape(9, 9)]

        def jacobian(differentiate: Function, x: Any, pixel: Any) -> list[Any]:
            first, value = differentiate(lambda at: (self.reprojection(at, pixel[:, 0]),) * 2, has_aux=True)(x[:, 0])
            return [value, first]

        return {
            "hessian/forward": transforms.vmap(partial(hessian, transforms.jacfwd)),
            "hessian/reverse": transforms.vmap(partial(hessian, transforms.jacrev)),
            "jacobian": transforms.vmap(partial(jacobian, transforms.jacrev)),
        }

    def table(self, form: str = "") -> Table:
        rows = {
            "gaussian": self.gradients(self.gaussian, (1, 0)),
            "chain": self.compiled(self.chain),
            "mixture": self.gradients(self.mixture, (1, 2, 3)),
            "diffusion": self.gradients(partial(self.diffusion, self.fit_by_qr), (0,)),
            "diffusion_normal": self.gradients(partial(self.diffusion, self.fit_by_normal_equations), (0,)),
            "alignment": self.gradients(self.alignment, (0,)),
            "gaussian_process": self.gradients(self.gaussian_process, (1, 2)),
        }
        return {f"{name}/{form}": row for name, row in rows.items()}

    def kalman_row(self, fold: Function) -> Table:
        return {"kalman": self.gradients(partial(self.kalman, fold), (0, 1, 2, 3))}
