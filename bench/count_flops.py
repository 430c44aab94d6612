"""Prints the counts at the top of flops.py. Needs CasADi."""

import math

import casadi as ca

import scalar_models as models
from casadi_rows import Symbolic, hessian_item, jacobian_item, kalman_steps, mixture_point, symbols, traced

FREE = (ca.OP_INPUT, ca.OP_OUTPUT, ca.OP_CONST, ca.OP_NEG)
"""A negation folds into the operation beside it."""


def operations(f: Symbolic) -> int:
    return sum(f.instruction_id(i) not in FREE for i in range(f.n_instructions()))


def kalman_step() -> Symbolic:
    """Forward and in reverse, with what the two have in common computed once."""
    forward, reverse = kalman_steps(models.Kalman(ca, 3, 5))
    bars, *inputs = reverse.sx_in()
    return traced([bars, *inputs], [*forward(*inputs), reverse(bars, *inputs)])


def kernel_entry() -> Symbolic:
    """Off the diagonal, with its share of the gradient. The parameters are squared and inverted beforehand."""
    lag, t, weight, sums = inputs = symbols(1, 10, 1, 10)
    square = lag * lag
    seasonal = t[2] * ca.exp(t[3] * square + t[4] * ca.sin(math.pi * lag) ** 2)
    irregular = t[5] * ca.exp(t[7] * ca.log(1 + t[6] * square))
    entry = t[0] * ca.exp(t[1] * square) + seasonal + irregular + t[8] * ca.exp(t[9] * square)
    return traced(inputs, [entry, sums + ca.jtimes(entry, t, weight, True)])


if __name__ == "__main__":
    point = mixture_point(4, 8 * 15)
    print("MIXTURE =", operations(point) + point.nnz_out(0))  # Each result is added to a sum.
    print("KALMAN_STEP =", operations(kalman_step()))
    print("HESSIAN =", operations(hessian_item()))
    print("JACOBIAN =", operations(jacobian_item()))
    print("KERNEL_ENTRY =", operations(kernel_entry()))
