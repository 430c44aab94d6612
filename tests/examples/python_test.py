"""Calls docs/examples/python on NumPy arrays, and on PyTorch's if it is installed. Usage: python_test.py MODULE"""

import importlib
import importlib.util
import sys
import unittest
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
sys.path += [
    str(Path(sys.argv.pop(1)).resolve().parent),
    str(Path(__file__).resolve().parents[2] / "docs/examples/python"),
]
gaussian = importlib.import_module("gaussian")


class Gaussian(unittest.TestCase):
    def setUp(self) -> None:
        random = np.random.default_rng(1)
        roots = random.normal(size=(9, 3, 3))
        self.x = random.normal(size=(3, 18)).T[::2, :, None]
        self.mu = random.normal(size=(3, 1))
        self.sigma = roots @ roots.transpose(0, 2, 1) + np.eye(3)

    def test_strided_and_broadcast_arrays_give_the_closed_form(self) -> None:
        inverse, r = np.linalg.inv(self.sigma), self.x[::-1] - self.mu
        w, g = inverse @ r, np.arange(9.0).reshape(9, 1, 1)
        value = (r.transpose(0, 2, 1) @ w + np.linalg.slogdet(self.sigma)[1][:, None, None]) / 2
        np.testing.assert_allclose(gaussian.nll(self.x[::-1], self.mu, self.sigma), value, rtol=1e-12)
        wanted = [g * w, -(g * w).sum(0), g * (inverse - w @ w.transpose(0, 2, 1)) / 2]
        for got, want in zip(gaussian.nll_pullback(self.x[::-1], self.mu, self.sigma, g), wanted, strict=True):
            np.testing.assert_allclose(got, want, atol=1e-12)

    def test_errors_arrive_and_every_argument_is_released(self) -> None:
        before = sys.getrefcount(self.mu)
        gaussian.nll(self.x, self.mu, self.sigma)
        with self.assertRaisesRegex(ValueError, "the elements are float32, not float64"):
            gaussian.nll(self.x, self.mu, self.sigma.astype(np.float32))
        self.sigma[4] *= -1
        with self.assertRaisesRegex(ValueError, r"the first is \[4\], which is not positive definite"):
            gaussian.nll(self.x, self.mu, self.sigma)
        self.assertEqual(sys.getrefcount(self.mu), before)

    @unittest.skipIf(importlib.util.find_spec("torch") is None, "this Python has no PyTorch")
    def test_autograd_agrees_with_finite_differences(self) -> None:
        torch, function = importlib.import_module("torch"), importlib.import_module("gaussian_torch").GaussianNll
        arguments = [torch.tensor(a, requires_grad=True) for a in (self.x, self.mu, self.sigma)]
        self.assertTrue(torch.autograd.gradcheck(lambda x, mu, s: function.apply(x, mu, (s + s.mT) / 2), arguments))


unittest.main()
