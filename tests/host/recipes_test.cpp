// The recipes of the manual's pages on fits, meshes and loops.
#include <ream/ream.hpp>

#include "../kernels/cholesky.hpp"
#include "../kernels/lstsq.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace recipes_test {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
using test::nan;

BOOST_AUTO_TEST_SUITE(recipes)

BOOST_AUTO_TEST_CASE(a_fit_leaves_out_missing_samples_and_is_differentiated_afterwards) {
    const array t({4, 1}, {1, 2, 3, 4}), y({4, 1}, {2, 5, nan, 7}), start({1, 1}, {0});
    const auto residual = [&](const lazy& slope, const lazy& samples) -> lazy {
        return where(isnan(samples), 0.0, slope * t - samples);
    };

    const auto fit = ream::least_squares([&](const lazy& slope) { return residual(slope, y); }, start);
    const auto solution = [&](const lazy& samples) {
        return ream::find_least_squares([&](const lazy& slope) { return residual(slope, samples); }, fit.parameters);
    };
    const array influence = ream::jacobian(solution, y);

    // The slope is Σ t y / Σ t², over the three samples that are there.
    CHECK_CLOSE(fit.parameters, 1e-7, array({1, 1}, {40.0 / 21}));
    CHECK_CLOSE(influence, 1e-12, array({1, 4}, {1.0 / 21, 2.0 / 21, 0, 4.0 / 21}));
}

BOOST_AUTO_TEST_CASE(a_pinned_vertex_has_a_row_and_a_column_of_the_identity) {
    const ream::array<std::int64_t> edges({2, 2}, {0, 1, 1, 2}), each_vertex({3, 1}, {0, 1, 2});
    const array hessians({2, 2, 2}, {3, -3, -3, 3, 5, -5, -5, 5}), is_free({3, 1}, {0, 1, 1});
    const std::int64_t vertices = 3, dimensions = 1;

    const std::int64_t unknowns = vertices * dimensions;
    const ream::sparse_pattern pattern(unknowns, unknowns,
                                       {hessian_blocks(edges, dimensions), hessian_blocks(each_vertex, dimensions)});
    const lazy keep = reshape(take(is_free, edges, 0), {edges.shape()[0], 2 * dimensions, 1});
    const array values = pattern.assemble(keep * hessians * transpose(keep), diag(as_vectors(1 - is_free)));

    CHECK_CLOSE(values, 0, array({7}, {1, 0, 0, 8, -5, -5, 5}));
}

BOOST_AUTO_TEST_CASE(a_loop_with_no_input_scans_zeros) {
    const array start({1, 1}, {1});
    const auto step = [](const lazy& x, const lazy& /*unused*/) { return std::pair{2 * x, x}; };
    const auto [last, history] = ream::scan(step, start, ream::zeros<double>({3}));

    CHECK_CLOSE(last, 0, array({1, 1}, {8}));
    CHECK_CLOSE(history, 0, array({3, 1, 1}, {1, 2, 4}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace recipes_test
