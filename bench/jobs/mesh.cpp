// Times the energy, gradient and projected, assembled Hessian of a mesh beside the same by hand. It prints Markdown.
#include <array>
#include <cstdio>
#include <ream/eigen_sparse.hpp>
#include <ream/ream.hpp>

#include "mesh_peer.hpp"
#include "timing.hpp"

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
/// So many cubes along each side, of six tetrahedra each, make 105,456.
constexpr std::int64_t cubes = 26, side = cubes + 1, vertices = side * side * side, count = 6 * cubes * cubes * cubes;

/// Each runs from a corner of its cube to the opposite one, along the three axes in some order.
ream::array<std::int64_t> tetrahedra() {
    ream::array<std::int64_t> corners({count, 4});
    std::int64_t* next = corners.data();
    for (std::int64_t v = 0; v < vertices; ++v) {
        if (v % side == cubes || v / side % side == cubes || v / side / side == cubes) continue;
        std::array<std::int64_t, 3> steps{1, side, side * side};
        do {
            *next++ = v;
            next = std::inclusive_scan(steps.begin(), steps.end(), next, std::plus{}, v);
        } while (std::next_permutation(steps.begin(), steps.end()));
    }
    return corners;
}

array lattice() {
    array points({vertices, 3});
    for (std::int64_t v = 0; v < vertices; ++v) {
        for (std::int64_t k = 0, rest = v; k < 3; ++k, rest /= side) points(v, k) = static_cast<double>(rest % side);
    }
    return points;
}

lazy edges_of(const lazy& corners) { return transpose(block(corners, 1, 0, 3, 3) - block(corners, 0, 0, 1, 3)); }

}  // namespace

int main() try {
    const ream::array<std::int64_t> corners = tetrahedra();
    const array rest = lattice(), inverse_rest = inv(edges_of(take(rest, corners, 0)));
    const array x = rest + 0.15 * ream::random_normal<double>(rest.shape(), 1);
    const auto energy = [&](const lazy& points) -> lazy {
        const lazy f = matmul(edges_of(points), inverse_rest), stretch = sum(f * f);
        return 0.5 * (stretch - 3) + 2 * square(det(f) - 1.2) - 0.5 * log(stretch + 1);
    };
    const ream::sparse_pattern pattern(3 * vertices, 3 * vertices, {ream::hessian_blocks(corners, 3)});
    const lazy points = take(x, corners, 0);
    const auto [energies, forces] = ream::value_and_grad(energy, points);
    ream::plan step(batch_sum(energies), scatter_add(ream::zeros<double>(x.shape()), corners, forces, 0),
                    pattern.assemble(nearest_psd(ream::hessian(energy, points))));
    jobs::mesh_by_hand peer(corners.data(), inverse_rest.data(), count, vertices);
    const std::vector<double> times = jobs::times_of({[&] { step.run(); }, [&] { peer.evaluate(x.data()); }});

    const auto& [total, gradient, values] = step.run();
    if (std::abs(total.item() / peer.energy - 1) > 1e-10 ||
        !peer.gradient.isApprox(Eigen::VectorXd::Map(gradient.data(), gradient.size()), 1e-10) ||
        !peer.hessian.isApprox(as_eigen(pattern, values), 1e-10))
        throw std::runtime_error("the forms disagree");
    std::printf("| Tetrahedra | ream, ms | By hand on Eigen | Speed-up |\n|--:|--:|--:|--:|\n");
    std::printf("| 105,456 | %.1f | %.1f | %.1f× |\n", times[0], times[1], times[1] / times[0]);
    return 0;
} catch (const std::exception& e) {
    std::printf("bench/jobs: %s\n", e.what());
    return 1;
}
