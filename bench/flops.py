"""The operations in one item of each workload, with its derivatives.

An addition, a product, a division and an elementary function count one each. Work shared by a batch is left out.
"""

# From count_flops.py.
MIXTURE = 673
KALMAN_STEP = 1701
HESSIAN = 283
JACOBIAN = 259
KERNEL_ENTRY = 54

EIGH_3X3, SVD_3X3 = 9 * 3**3, 21 * 3**3
"""With vectors. They iterate, so these are the textbook's figures, as for their own rows."""


def fit_by_qr(m: int, k: int) -> float:
    weigh, factorise, reflect, substitute = m * (k + 1), 2 * m * k**2 - 2 * k**3 / 3, 4 * m * k - 2 * k**2, k**2
    return weigh + factorise + reflect + substitute


def fit_by_normal_equations(m: int, k: int) -> float:
    """The products of the design's columns are shared, and only one triangle is formed."""
    weigh, triangle, right_side, factorise, substitute = 2 * m, m * k * (k + 1), 2 * m * k, k**3 / 3, 2 * k**2
    return weigh + triangle + right_side + factorise + substitute


def diffusion(*, by_qr: bool, m: int = 65, k: int = 7) -> float:
    """For m signals and k unknowns, with the design D and the weights w."""
    logarithms = 2 * m
    weights = 4 * m * k + m  # exp(D D⁺ logs)
    fit = (fit_by_qr if by_qr else fit_by_normal_equations)(m, k)
    anisotropy = EIGH_3X3 + 22
    anisotropy_adjoint = 13 + 39  # In the eigenvalues, and then a triangle of V diag(·) Vᵀ.
    # u = (Dᵀ W² D)⁻¹ x̄ from the factor, D u, the residual r, and the cotangents w² D u and 2 w r D u.
    fit_adjoint = 2 * k**2 + 2 * m * k + (2 * m * k + m) + 4 * m
    return 2 * (logarithms + weights) + fit + fit_adjoint + anisotropy + anisotropy_adjoint


def alignment(structures: int = 128, atoms: int = 20) -> float:
    """For one structure against each."""
    product = 2 * 9 * atoms  # H = Xᵀ Y, and again for the gradient in each of X and Y.
    sign, trace, rotation = 14, 3, 45  # det H, the signed sum of the singular values, and U Vᵀ.
    return structures * (3 * product + SVD_3X3 + sign + trace + rotation)


def gaussian_process(n: int = 512) -> float:
    """The kernel's cotangent is ½ (v vᵀ - K⁻¹) with v = K⁻¹ y: two operations for each entry of a triangle."""
    factorise, invert, substitute = n**3 / 3, 2 * n**3 / 3, 2 * n**2
    return n * (n + 1) / 2 * (KERNEL_ENTRY + 2) + factorise + invert + substitute
