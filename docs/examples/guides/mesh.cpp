// The program of docs/guides/mesh.md: the sparse Hessian of a mesh whose edges are springs.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <ream/ream.hpp>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

bool run() {
    const array x({4, 2}, {0, 0, 4, 0, 4, 3, 0, 3});
    const ream::array<std::int64_t> edges({5, 2}, {0, 1, 1, 2, 2, 3, 3, 0, 0, 2});

    constexpr double rest = 3.5;
    const auto energy = [&](const lazy& ends) -> lazy {
        const lazy length = norm(block(ends, 1, 0, 1, 2) - block(ends, 0, 0, 1, 2));
        return 0.5 * square(length - rest);
    };
    const lazy hessians = nearest_psd(ream::hessian(energy, take(x, edges, 0)));

    const ream::sparse_pattern pattern(8, 8, {hessian_blocks(edges, 2)});
    const array values = pattern.assemble(hessians);

    array dense(ream::shape{8, 8});
    const int *starts = pattern.column_starts().data(), *rows = pattern.row_indices().data();
    for (int j = 0; j < 8; ++j) {
        for (int k = starts[j]; k < starts[j + 1]; ++k) dense(rows[k], j) = values(k);
    }
    const array rounded = round(1000 * dense) / 1000 + 0.0;  // Adding 0 turns −0 into 0.
    std::cout << pattern.entries() << " entries\n" << rounded << '\n';

    // A spring along the unit vector n adds blocks ±(n nᵀ + t (I − n nᵀ)), with t = max(0, 1 − rest / length).
    array expected(ream::shape{8, 8});
    for (std::int64_t e = 0; e < 5; ++e) {
        array ends(ream::shape{4, 1});
        ends(edges(e, 0), 0) = -1;
        ends(edges(e, 1), 0) = 1;
        const array d = matmul(transpose(x), ends), along = matmul(d, transpose(d)) / sum(d * d);
        const double t = std::max(0.0, 1 - rest / eval(norm(d)).item());
        expected += kron(matmul(ends, transpose(ends)), along + t * (ream::eye<double>(2) - along));
    }
    return pattern.entries() == 56 && eval(norm(dense - expected)).item() < 1e-12;
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "mesh: the Hessian differs from its closed form\n";
    } catch (const std::exception& e) {
        std::cerr << "mesh: " << e.what() << '\n';
    }
    return 1;
}
