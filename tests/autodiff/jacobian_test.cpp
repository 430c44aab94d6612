// Jacobians and Hessians: one matrix for each item, by rows or by columns.
#include <cmath>
#include <ream/scan.hpp>
#include <string>
#include <vector>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "../support/transformations.hpp"

namespace jacobian_test {

using namespace test;
using namespace test::transformations;
using ream::shape;

namespace {

expr first_rows(const expr& x, std::int64_t count) { return slice(x, -2, 0, count); }
expr row_of(const expr& x, std::int64_t i) { return slice(x, -2, i, i + 1); }

/// Each item's Jacobian from `derivative(unit)`, which gives the change of all items along one unit matrix.
expr from_columns(const shape& x, const shape& y, const std::function<expr(const doubles&)>& derivative) {
    const shape column = ream::detail::with_matrix(y, y[-2] * y[-1], 1);
    lazies<double> columns;
    for (std::int64_t j = 0; j < x[-2] * x[-1]; ++j) {
        doubles unit(shape{x[-2], x[-1]});
        unit.data()[j] = 1;
        columns.emplace_back(reshape(derivative(unit), column));
    }
    return concat(columns, -1);
}

expr by_tangents(const function& f, const expr& x) {
    return from_columns(x.shape(), f(x).shape(), [&](const doubles& unit) { return tangent(f, x, place(unit)); });
}

expr by_differences(const function& f, const expr& x) {
    return from_columns(x.shape(), f(x).shape(), [&](const doubles& unit) {
        const expr step = times(1e-5, place(unit));
        return times(5e4, f(plus(x, step)) - f(x - step));
    });
}

/// How many nodes of a schedule have this in their name.
std::int64_t count_nodes(const expr& x, const std::string& name) {
    const std::string text = ream::explain(x);
    std::int64_t count = 0;
    for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) ++count;
    return count;
}

/// From 3 x 3 matrices to fewer than nine numbers. `other` is captured, and has the batch or a part of it.
std::vector<function> narrowing_functions(const expr& other) {
    const auto positive = [](const expr& a) { return plus(matmul(a, transpose(a)), ream::eye<double>(3)); };
    return {
        [](const expr& a) -> expr { return det(a); },
        [=](const expr& a) -> expr { return matmul(first_rows(a, 2), squared(plus(a, other))); },
        [=](const expr& a) -> expr { return solve(positive(a), diagonal(other)); },
        [=](const expr& a) -> expr { return diagonal(cholesky(positive(a))); },
        [=](const expr& a) -> expr { return eigvalsh(positive(a)); },
        [](const expr& a) -> expr { return logsumexp(a, -2); },
        [](const expr& a) -> expr {
            return take(diagonal(squared(a)), given<std::int64_t>({2}, {2, 2}), -2);
        },
        [=](const expr& a) -> expr {
            const auto step = [&](const expr& c, const expr& /*step*/) -> expr { return tanh(matmul(a, c)); };
            return ream::scan(step, diagonal(other), array<double>(shape{3}));
        },
    };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(jacobians)

BOOST_AUTO_TEST_CASE(what_where_drops_stays_out_of_a_hessian) {
    const auto x = given({3, 1, 1}, {4, 0, -9});
    const function entropy = [](const expr& p) { return kept(p > 0, p * log(p)); };
    CHECK_CLOSE(hessian_of(entropy, x), 1e-15, values({3, 1, 1}, {0.25, 0, 0}));
    CHECK_CLOSE(jacobian_of(entropy, x), 1e-15, values({3, 1, 1}, {1 + std::log(4), 0, 0}));
}

BOOST_AUTO_TEST_CASE(a_jacobian_is_one_matrix_for_each_item) {
    const auto a = given({2, 2, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
    const function linear = [&](const expr& x) { return matmul(a, x); };
    CHECK_CLOSE(jacobian_of(linear, array<double>({2, 3, 1})), 0, fetch(a));
    CHECK_CLOSE(jacobian_of(linear, array<double>({3, 1})), 0, fetch(a));
    const function wide = [&](const expr& x) { return matmul(ream::index(a, 0, 0), x); };
    CHECK_CLOSE(jacobian_of(wide, array<double>({3, 1})), 0, values({2, 3}, {1, 2, 3, 4, 5, 6}));
    const function flipped = [](const expr& x) { return transpose(x); };
    CHECK_CLOSE(jacobian_of(flipped, array<double>({2, 2})), 0,
                values({4, 4}, {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1}));
    CHECK_CLOSE(jacobian_of(squared, given({2}, {3, 4})), 0, values({2, 2}, {6, 0, 0, 8}));
    CHECK_CLOSE(jacobian_of(squared, array<double>({0, 2, 1})), 0, doubles(shape{0, 2, 2}));
    CHECK_CLOSE(jacobian_of(squared, array<double>({5, 0, 1})), 0, doubles(shape{5, 0, 0}));
}

BOOST_AUTO_TEST_CASE(items_that_read_each_other_have_no_jacobian_of_their_own) {
    const auto x = given({4, 1, 1}, {1, 2, 3, 4});
    CHECK_THROWS(ream::shape_error, "ream::jacobian: f must keep the batch of x (4, 1, 1), but gave shape (1, 1)",
                 jacobian_of([](const expr& v) { return batch_sum(v); }, x));
    const function coupled = [](const expr& v) { return squared(batch_sum(v)); };
    CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch", fetch(hessian_of(coupled, x)));
    const function as_one_item = [&](const expr& v) { return coupled(reshape(v, x.shape())); };
    CHECK_CLOSE(hessian_of(as_one_item, reshape(x, {4, 1})), 0, doubles({4, 4}, std::vector<double>(16, 2)));
}

BOOST_AUTO_TEST_CASE(every_single_coupling_of_two_items_is_found) {
    constexpr std::int64_t items = 8;
    const auto x = place(random<double>({items, 1, 1}, 10));
    for (std::int64_t reader = 0; reader < items; ++reader) {
        for (std::int64_t read = 0; read < items; ++read) {
            ream::array<std::int64_t> picks(shape{items});
            for (std::int64_t i = 0; i < items; ++i) picks(i) = i == reader ? read : i;
            const function f = [&](const expr& v) { return times(v, take(v, place(picks), 0)); };
            if (reader == read) {
                CHECK_CLOSE(jacobian_of(f, x), 0, fetch(plus(x, x)));
            } else {
                CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch", fetch(jacobian_of(f, x)));
                CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch", fetch(hessian_of(f, x)));
            }
        }
    }
    const function by_largest = [](const expr& v) -> expr { return v / max(v, 0); };
    CHECK_THROWS(ream::linalg_error, "ream::jacobian", fetch(jacobian_of(by_largest, given({3, 1, 1}, {1, 4, 2}))));
}

BOOST_AUTO_TEST_CASE(a_coupling_that_cancels_is_none_but_a_weak_one_is_found) {
    const auto x = place(random<double>({9, 3, 1}, 12));
    const function shifted = [](const expr& v) -> expr {
        const expr peak = max(max(v), 0);
        return plus(peak, log(sum(exp(v - peak))));
    };
    CHECK_CLOSE(jacobian_of(shifted, x), 1e-14, fetch(transpose(exp(x - shifted(x)))));
    const function weak = [](const expr& v) { return plus(v, times(1e-12, batch_sum(v))); };
    CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch", fetch(jacobian_of(weak, x)));
}

BOOST_AUTO_TEST_CASE(items_that_the_graph_keeps_apart_need_no_check) {
    const auto x = place(random<double>({2, 3, 2, 1}, 11));
    const auto twice = given({2, 2}, {2, 0, 0, 2});
    const std::vector<function> doubled{
        [&](const expr& v) -> expr {
            return reshape(matmul(reshape(v, {6, 2}), twice), v.shape());
        },
        [&](const expr& v) -> expr {
            return sum(stack(lazies<double>{v, v}, 0), 0);
        },
        [&](const expr& v) -> expr { return solve(inv(twice), v); },
        [](const expr& v) -> expr {
            return ream::scan([&](const expr& c, const expr&) { return plus(c, v); }, 0.0, array<double>(shape{2}));
        },
    };
    for (const function& f : doubled) {
        const expr jacobian = jacobian_of(f, x);
        BOOST_TEST(fetch(max(reshape(abs(jacobian - twice), {24, 1}))).item() == 0);
        BOOST_TEST(ream::explain(jacobian).find("greater") == std::string::npos);
    }
}

BOOST_AUTO_TEST_CASE(a_hessian_is_one_matrix_for_each_item_or_the_total_for_a_shared_argument) {
    const function determinant = [](const expr& a) { return det(a); };
    const auto pattern = values({4, 4}, {0, 0, 0, 1, 0, 0, -1, 0, 0, -1, 0, 0, 1, 0, 0, 0});
    const auto a = place(matrices<double>({9, 2, 2}, spectrum::clustered, symmetry::general, 3));
    CHECK_CLOSE(hessian_of(determinant, a), 1e-14, doubles(broadcast_to(pattern, {9, 4, 4})));
    const function shared = [&](const expr& w) { return det(plus(a, w)); };
    CHECK_CLOSE(hessian_of(shared, array<double>({2, 2})), 1e-13, fetch(times(9.0, place(pattern))));

    // One step of Newton's method solves each quadratic problem.
    const auto target = given({2, 2, 1}, {1, 2, 3, 4});
    const function f = [&](const expr& x) -> expr { return sum(squared(matmul(ream::index(a, 0, 0), x - target))); };
    const expr x = array<double>({2, 2, 1});
    const auto next = x - solve(ream::hessian(f, x), ream::grad(f, x));
    CHECK_CLOSE(next, 1e-13, fetch(target));
}

BOOST_AUTO_TEST_CASE(rows_agree_with_columns_and_with_finite_differences) {
    const shape batches[] = {{3, 3}, {1, 3, 3}, {19, 3, 3}, {2, 1, 5, 3, 3}};
    for (const shape& s : batches) {
        const expr x = times(0.5, place(random<double>(s, 1)));
        const expr other = place(random<double>(s.rank() > 3 ? shape{5, 3, 3} : s, 2));
        for (const function& f : narrowing_functions(other)) {
            BOOST_TEST_INFO_SCOPE(s << " to " << f(x).shape());
            const expr jacobian = jacobian_of(f, x);
            CHECK_CLOSE(jacobian, 1e-13, fetch(by_tangents(f, x)));
            CHECK_CLOSE(jacobian, 1e-7, fetch(by_differences(f, x)));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_jacobian_costs_a_product_for_each_row_or_column_whichever_are_fewer) {
    const auto products = [](const shape& matrices, const shape& x) {
        const expr a = place(random<double>(matrices, 3));
        const expr jacobian = jacobian_of([&](const expr& v) { return matmul(a, v); }, array<double>(x));
        CHECK_CLOSE(jacobian, 0, fetch(a));
        return count_nodes(jacobian, "matmul");
    };
    BOOST_CHECK_LE(products({9, 2, 12}, {9, 12, 1}), 2);
    BOOST_CHECK_LE(products({9, 12, 2}, {9, 2, 1}), 2);
    // A pullback would give only the total over the items that share an x.
    BOOST_CHECK_LE(products({9, 2, 12}, {12, 1}), 12);
    BOOST_CHECK_LE(products({4, 9, 2, 12}, {4, 1, 12, 1}), 12);
}

BOOST_AUTO_TEST_CASE(columns_share_what_does_not_depend_on_the_direction) {
    const function wave = [](const expr& v) -> expr { return sum(v * sin(v)); };
    const auto cosines = [&](std::int64_t n) { return count_nodes(hessian_of(wave, array<double>({9, n, 1})), "cos"); };
    BOOST_CHECK_GT(cosines(2), 0);
    BOOST_CHECK_EQUAL(cosines(7), cosines(2));
}

BOOST_AUTO_TEST_CASE(rows_take_any_rank_and_empty_shapes) {
    const function total = [](const expr& v) -> expr { return sum(squared(v), -1); };
    CHECK_CLOSE(jacobian_of(total, given({3}, {1, 2, 3})), 0, values({1, 3}, {2, 4, 6}));
    const function second = [](const expr& v) -> expr { return ream::index(squared(v), 0, 1); };
    CHECK_CLOSE(jacobian_of(second, given({3}, {1, 2, 3})), 0, values({1, 3}, {0, 4, 0}));
    const function unbatched = [&](const expr& v) -> expr { return ream::index(total(v), 0, 0); };
    CHECK_CLOSE(jacobian_of(unbatched, given({1, 1, 2}, {1, 2})), 0, values({1, 2}, {2, 4}));
    CHECK_CLOSE(jacobian_of(total, array<double>({0, 2, 3})), 0, doubles(shape{0, 2, 6}));
    const function nothing = [](const expr& v) { return first_rows(v, 0); };
    CHECK_CLOSE(jacobian_of(nothing, array<double>({5, 2, 3})), 0, doubles(shape{5, 0, 6}));
    const function constant = [](const expr& v) -> expr { return sum(stop_gradient(v)); };
    CHECK_CLOSE(jacobian_of(constant, array<double>({5, 2, 3})), 0, doubles(shape{5, 1, 6}));
}

BOOST_AUTO_TEST_CASE(items_that_read_each_other_are_refused_where_rows_are_fewer_too) {
    const expr x = place(random<double>({4, 3, 1}, 4));
    const std::vector<function> coupled{
        [](const expr& v) -> expr { return sum(times(v, batch_sum(v))); },
        [](const expr& v) -> expr { return sum(slice(v, 0, -1, -5, -1)); },
        [](const expr& v) -> expr { return sum(plus(v, ream::index(v, 0, 0))); },
        [](const expr& v) -> expr { return sum(cumsum(v, 0)); },
        [](const expr& v) -> expr {
            return sum(take(v, given<std::int64_t>({4}, {0, 1, 3, 2}), 0));
        },
        [](const expr& v) -> expr {
            return sum(permute(reshape(v, {3, 4, 1}), {1, 0, 2}));
        },
        [](const expr& v) -> expr {
            const auto step = [](const expr& c, const expr& item) { return std::pair{plus(c, item), plus(c, item)}; };
            return sum(ream::scan(step, array<double>({3, 1}), v).second);
        },
    };
    for (const function& f : coupled)
        CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch", fetch(jacobian_of(f, x)));
    const function swapped = [](const expr& v) -> expr { return sum(permute(v, {1, 0, 2, 3})); };
    CHECK_THROWS(ream::linalg_error, "depends on other matrices of the batch",
                 fetch(jacobian_of(swapped, array<double>({2, 2, 3, 1}))));
    // Only the indices tell that these items stay apart.
    const function in_place = [](const expr& v) -> expr {
        return sum(squared(take(v, given<std::int64_t>({4}, {0, 1, 2, 3}), 0)));
    };
    CHECK_CLOSE(jacobian_of(in_place, x), 0, fetch(transpose(plus(x, x))));
    // What no gradient crosses is a constant.
    const function frozen = [](const expr& v) -> expr { return sum(times(v, stop_gradient(batch_sum(v)))); };
    CHECK_CLOSE(jacobian_of(frozen, x), 0, fetch(broadcast_to(transpose(batch_sum(x)), {4, 1, 3})));
}

BOOST_AUTO_TEST_CASE(rows_keep_the_type_and_the_digits_of_the_result) {
    const auto w = random<cdouble>({9, 2, 5}, 5);
    const lazy<cdouble> weights = place(w);
    const auto complex = [&](const expr& v) { return matmul(weights, lazy<cdouble>(v)); };
    CHECK_CLOSE(ream::jacobian(complex, array<double>({9, 5, 1})), 0, w);

    const auto narrow = [](const expr& v) { return ream::cast<float>(sum(squared(v))); };
    CHECK_CLOSE(ream::jacobian(narrow, given({2, 2, 1}, {1, 2, 3, 4})), 0, values<float>({2, 1, 2}, {2, 4, 6, 8}));
    const auto wide = [](const lazy<float>& v) -> expr { return sum(times(0.1, ream::cast<double>(v))); };
    CHECK_CLOSE(ream::jacobian(wide, array<float>({2, 2, 1})), 0, values({2, 1, 2}, {0.1, 0.1, 0.1, 0.1}));
}

BOOST_AUTO_TEST_CASE(rows_and_columns_agree_at_kinks_and_beside_what_is_dropped) {
    const expr x = given({4, 3, 1}, {0, 0, 0, 2, 2, -1, -9, 4, 0, 1, test::nan, 4});
    const function kinked = [](const expr& v) -> expr {
        const expr sound = kept(v == v, v);
        return concat(plus(norm(sound), max(sound)), sum(plus(abs(sound), kept(v > 0, sqrt(v)))), -2);
    };
    const expr jacobian = jacobian_of(kinked, x);
    CHECK_CLOSE(jacobian, 1e-15, fetch(by_tangents(kinked, x)));
    CHECK_CLOSE(ream::index(jacobian, 0, 0), 1e-15, values({2, 3}, {1.0 / 3, 1.0 / 3, 1.0 / 3, 0, 0, 0}));
    CHECK_CLOSE(row_of(ream::index(jacobian, 0, 3), 1), 1e-15, values({1, 3}, {1.5, 0, 1.25}));
}

BOOST_AUTO_TEST_CASE(where_zero_meets_infinity_a_row_is_the_gradient) {
    const expr x = given({2, 3, 1}, {0, 0, 0, 1, 2, 2});
    const std::vector<function> singular{[](const expr& v) -> expr { return sqrt(sum(squared(v))); },
                                         [](const expr& v) -> expr { return sum(squared(sqrt(v))); }};
    for (const function& f : singular) CHECK_CLOSE(jacobian_of(f, x), 0, fetch(transpose(gradient(f, x))));
}

BOOST_AUTO_TEST_CASE(a_matrix_without_a_value_or_a_derivative_fails_alone_by_rows) {
    const expr x = given({3, 2, 2}, {4, 1, 1, 3, 0, 0, 0, 0, 2, 1, 1, 5});
    const std::vector<function> failing{[](const expr& a) -> expr { return diagonal(cholesky(a)); },
                                        [](const expr& a) -> expr { return first_rows(eigh(a).vectors, 1); },
                                        [](const expr& a) -> expr { return slogdet(a).logabsdet; }};
    for (const function& f : failing) {
        CHECK_THROWS(ream::linalg_error, "1 of 3 matrices failed; the first is [1]", fetch(jacobian_of(f, x)));
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_TEST(std::isnan(norm1(matrix_at(fetch(jacobian_of(f, x)), 1))));
        // Compiled code may keep the zeros of the failed matrix, and rows have other zeros than columns.
        const bool keeps_zeros = compiles_every_stage();
        const auto compared = given<bool>({3, 1, 1}, {true, !keeps_zeros, true});
        CHECK_CLOSE(kept(compared, jacobian_of(f, x)), 1e-14, fetch(kept(compared, by_tangents(f, x))));
        const function dropped = [&](const expr& a) { return kept(given<bool>({3, 1, 1}, {true, false, true}), f(a)); };
        BOOST_CHECK_EQUAL(norm1(matrix_at(fetch(jacobian_of(dropped, x)), 1)), 0);
        CHECK_CLOSE(jacobian_of(dropped, x), 1e-14, fetch(by_tangents(dropped, x)));
    }
}

BOOST_AUTO_TEST_CASE(jacobians_by_rows_nest) {
    const expr x = times(0.5, place(random<double>({5, 3, 3}, 6))), other = place(random<double>({5, 3, 3}, 7));
    for (const function& f : narrowing_functions(other)) {
        BOOST_TEST_INFO_SCOPE(f(x).shape());
        const function inner = [&](const expr& a) { return jacobian_of(f, a); };
        const function corner = [&](const expr& a) -> expr { return block(inner(a), 0, 0, 1, 4); };
        CHECK_CLOSE(jacobian_of(inner, x), 1e-6, fetch(by_differences(inner, x)));
        CHECK_CLOSE(jacobian_of(corner, x), 1e-6, fetch(by_differences(corner, x)));
        BOOST_CHECK_LT(gradient_error(inner, x), 1e-7);
    }

    // Steps of Gauss and Newton towards a sphere for each item, from one shared start.
    const auto solved = [](const expr& radii, bool scanned) -> expr {
        const function residual = [&](const expr& v) -> expr { return sum(squared(v)) - squared(radii); };
        const auto step = [&](const expr& v, const expr& /*step*/) -> expr {
            const expr j = jacobian_of(residual, v);
            return v - times(transpose(j), residual(v) / sum(squared(j)));
        };
        expr v = given({3, 1}, {1, 2, 2});
        if (scanned) return ream::scan(step, v, array<double>(shape{7}));
        for (int i = 0; i < 7; ++i) v = step(v, v);
        return v;
    };
    const expr radii = given({4, 1, 1}, {1.5, 3, 4.5, 6}), direction = given({3, 1}, {1.0 / 3, 2.0 / 3, 2.0 / 3});
    for (const bool scanned : {true, false}) {
        CHECK_CLOSE(solved(radii, scanned), 1e-14, fetch(times(radii, direction)));
        CHECK_CLOSE(jacobian_of([&](const expr& r) { return solved(r, scanned); }, radii), 1e-13,
                    fetch(broadcast_to(direction, {4, 3, 1})));
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace jacobian_test
