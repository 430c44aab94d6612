// A Hessian and a Jacobian for each item of a batch. bench/README.md describes the models.
#include "offer.hpp"

namespace bench {
namespace {

/// ψ = μ/2 (|F|² − 3) − μ log J + λ/2 (log J)², where J = det F is also the triple product of the rows.
void offer_hessian(job& asked) {
    constexpr double mu = 0.8, lambda = 2.5;
    const lazy deformation = input(asked, 0);
    for (const bool by_det : {true, false}) {
        const auto energy = [&](const lazy& f) {
            const auto edge = [&](int i) { return transpose(block(f, i, 0, 1, 3)); };
            const lazy log_j = log(by_det ? lazy(det(f)) : lazy(sum(edge(0) * cross(edge(1), edge(2)))));
            return 0.5 * mu * (sum(f * f) - 3) + (0.5 * lambda * log_j - mu) * log_j;
        };
        const auto [value, gradient] = ream::value_and_grad(energy, deformation);
        offer_plan(asked, value, gradient, ream::hessian(energy, deformation));
        asked.forms.back().name = by_det ? "det" : "cross";
    }
}

/// x holds a rotation vector, a translation, a point, a focal length and two coefficients of radial distortion.
void offer_jacobian(job& asked) {
    const lazy unknowns = input(asked, 0), pixel = input(asked, 1);
    const auto residual = [&](const lazy& x) {
        const auto part = [&](int first, int size) { return lazy(block(x, first, 0, size, 1)); };
        const lazy w = part(0, 3), point = part(6, 3), angle = sqrt(sum(w * w));
        const lazy turn = cross(w, point) / angle;
        const lazy moved = point + sin(angle) * turn + (1 - cos(angle)) / angle * cross(w, turn) + part(3, 3);
        const lazy image = block(moved, 0, 0, 2, 1) / block(moved, 2, 0, 1, 1), radius2 = sum(image * image);
        return lazy(part(9, 1) * (1 + radius2 * (part(10, 1) + radius2 * part(11, 1))) * image - pixel);
    };
    offer_plan(asked, residual(unknowns), ream::jacobian(residual, unknowns));
}

const topic derivative_rows([](job& asked) {
    if (asked.row == "hessian") offer_hessian(asked);
    if (asked.row == "jacobian") offer_jacobian(asked);
});

}  // namespace
}  // namespace bench
