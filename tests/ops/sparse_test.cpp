// Sparse assembly, against sums into a dense matrix.
#include <ream/sparse.hpp>

#include "../support/dice.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace sparse_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(sparse_assembly)

using host = ream::array<double>;
using indices = ream::array<std::int64_t>;

/// Zeros where the pattern has no entry, and 1000 more than the value where it has.
host marked(const ream::sparse_pattern& pattern, const host& entries) {
    host whole(shape{pattern.rows(), pattern.cols()});
    const int *starts = pattern.column_starts().data(), *rows = pattern.row_indices().data();
    BOOST_REQUIRE_EQUAL(entries.shape(), shape{starts[pattern.cols()]});
    for (std::int64_t j = 0; j < pattern.cols(); ++j) {
        BOOST_TEST(std::is_sorted(rows + starts[j], rows + starts[j + 1], std::less_equal{}));
        for (int k = starts[j]; k < starts[j + 1]; ++k) whole(rows[k], j) = 1000 + entries.data()[k];
    }
    return whole;
}

void add_to(host& whole, const ream::sparse_blocks& term, const host& matrices) {
    const auto position = [](const indices& all, std::int64_t item, std::int64_t i, std::int64_t size,
                             std::int64_t extent) {
        const std::int64_t block = all(item, i / size);
        return (block < 0 ? block + extent / size : block) * size + i % size;
    };
    for (std::int64_t k = 0; k < matrices.size(); ++k) {
        const std::int64_t m = matrices.shape()[1], n = matrices.shape()[2], item = k / n / m;
        double& sum = whole(term.first_row + position(term.row_indices, item, k / n % m, term.row_size,
                                                      whole.shape()[0] - term.first_row),
                            position(term.column_indices, item, k % n, term.column_size, whole.shape()[1]));
        sum += matrices.data()[k] + (sum == 0 ? 1000 : 0);
    }
}

BOOST_AUTO_TEST_CASE(any_two_kinds_of_block_add_up_as_in_a_dense_matrix) {
    for (unsigned seed = 0; seed < 40; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        dice draw(seed, false);
        host whole(shape{12 + draw.below(13), 12 + draw.below(13)});
        std::vector<ream::sparse_blocks> terms;
        std::vector<host> matrices;
        const std::int64_t unit = 1 + draw.below(3);
        for (int k = 0; k < 2; ++k) {
            const std::int64_t items = draw.below(6), first = draw.below(2) * draw.below(5);
            const auto side = [&](std::int64_t blocks) {
                indices made(shape{items, 1 + draw.below(3)});
                for (std::int64_t i = 0; i < made.size(); ++i) made.data()[i] = draw.below(2 * blocks) - blocks;
                return made;
            };
            const std::int64_t height = unit * (1 + draw.below(2)), width = unit * (1 + draw.below(2));
            const auto& term = terms.emplace_back(ream::sparse_blocks{side((whole.shape()[0] - first) / height), height,
                                                                      side(whole.shape()[1] / width), width, first});
            const shape s{items, term.row_indices.shape()[1] * height, term.column_indices.shape()[1] * width};
            add_to(whole, term, matrices.emplace_back(random<double>(s, seed)));
        }
        const ream::sparse_pattern pattern(whole.shape()[0], whole.shape()[1], terms);
        const host entries = fetch(pattern.assemble(place(matrices[0]), place(matrices[1])));
        BOOST_CHECK_EQUAL(mismatch(marked(pattern, entries), whole, 1e-14), "");
    }
}

BOOST_AUTO_TEST_CASE(the_items_of_take_assemble_to_the_derivatives_of_the_whole) {
    using expr = lazy<double>;
    const indices pairs({4, 2}, {0, 1, 1, 2, 2, 0, 1, 1});
    const expr x = place(random<double>({3, 2}, 1)), at = take(x, place(pairs), 0);
    const auto residual = [](const expr& ends) -> expr {
        return sin(expr(block(ends, 0, 0, 1, 2) * block(ends, 1, 0, 1, 2)));
    };
    const auto energy = [&](const expr& ends) -> expr { return sum(residual(ends)); };
    const auto whole_of = [](const ream::sparse_pattern& pattern, const expr& matrices) {
        host whole = marked(pattern, fetch(pattern.assemble(matrices)));
        for (double& entry : std::span(whole.data(), static_cast<std::size_t>(whole.size())))
            entry -= entry != 0 ? 1000 : 0;
        return whole;
    };
    const auto total = [&](const expr& all) -> expr { return batch_sum(energy(take(all, place(pairs), 0))); };
    CHECK_CLOSE(ream::hessian(total, x), 1e-12,
                whole_of({6, 6, {ream::hessian_blocks(pairs, 2)}}, ream::hessian(energy, at)));
    const auto stacked = [&](const expr& all) -> expr { return reshape(residual(take(all, place(pairs), 0)), {8, 1}); };
    CHECK_CLOSE(ream::jacobian(stacked, x), 1e-12,
                whole_of({8, 6, {ream::jacobian_blocks(pairs, 2, 2)}}, ream::jacobian(residual, at)));

    const ream::sparse_pattern pattern(6, 6, {ream::hessian_blocks(pairs, 2)});
    const auto assembled = [&](const lazies<double>& h) { return lazies<double>{pattern.assemble(h[0])}; };
    CHECK_DERIVATIVES(double, assembled, {random<double>({4, 4}, 2)});
}

BOOST_AUTO_TEST_CASE(a_bad_index_or_shape_is_named) {
    const indices pairs({2, 2}, {0, 1, 1, 3});
    CHECK_THROWS(ream::shape_error,
                 "ream::sparse_pattern: item 1 has the row index 3, but there are 3 blocks of 2 rows",
                 ream::sparse_pattern(6, 6, {ream::hessian_blocks(pairs, 2)}));
    CHECK_THROWS(ream::shape_error, "at least one row", ream::sparse_pattern(6, 6, {ream::hessian_blocks(pairs, 0)}));
    const ream::sparse_pattern pattern(8, 8, {ream::hessian_blocks(pairs, 2)});
    const auto h = place(host(shape{2, 4, 1}));
    CHECK_THROWS(ream::shape_error, "term 0 needs matrices of shape (2, 4, 4), but has shape (2, 4, 1)",
                 pattern.assemble(h));
    CHECK_THROWS(ream::shape_error, "has 1 terms, but was given 2", pattern.assemble(h, h));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sparse_test
