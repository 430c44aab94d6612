#include <ream/tensor.hpp>

#include "../kernels/cholesky.hpp"
#include "../kernels/lu.hpp"
#include "../support/test.hpp"

namespace tensor_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(tensors)

using host = ream::array<double>;

BOOST_AUTO_TEST_CASE(products_match_their_definitions) {
    const auto u = place(host({3, 1}, {1, 2, 3})), v = place(host({3, 1}, {4, 5, 7}));
    CHECK_CLOSE(outer(u, v), 0, host({3, 3}, {4, 5, 7, 8, 10, 14, 12, 15, 21}));
    CHECK_CLOSE(cross(u, v), 0, host({3, 1}, {-1, 5, -3}));
    CHECK_CLOSE(kron(place(host({2, 2}, {1, 2, 3, 4})), place(host({1, 2}, {1, 10}))), 0,
                host({2, 4}, {1, 10, 2, 20, 3, 30, 4, 40}));

    const host a = random<double>({2, 3, 4}, 1), b = random<double>({4, 5, 2}, 2);
    host want({3, 5});
    for (int n = 0; n < 120; ++n)
        want(n % 3, n / 3 % 5) += a(n / 15 % 2, n % 3, n / 30) * b(n / 30, n / 3 % 5, n / 15 % 2);
    CHECK_CLOSE(tensordot(place(a), place(b), {0, -1}, {2, 0}), 1e-14, want);
    CHECK_THROWS(ream::shape_error, "extents (3, 4) and (4, 5)", tensordot(place(a), place(b)));
    CHECK_THROWS(ream::shape_error, "must be columns", outer(transpose(u), v));
    CHECK_THROWS(ream::shape_error, "3 rows", cross(block(u, 0, 0, 2, 1), v));
}

BOOST_AUTO_TEST_CASE(tensor_solves_invert_tensordot) {
    const auto a = place(random<double>({2, 3, 6}, 3)), x = place(random<double>({6}, 4));
    CHECK_CLOSE(tensorsolve(a, tensordot(a, x, 1)), 1e-11, fetch(x));
    const auto wide = place(random<double>({3, 6, 2}, 5)), y = place(random<double>({2, 3}, 6));
    CHECK_CLOSE(tensorsolve(wide, tensordot(wide, y, {2, 0}, {0, 1}), {2, 0}), 1e-11, fetch(y));

    const auto t = place(random<double>({4, 6, 8, 3}, 7));
    BOOST_TEST(tensorinv(t).shape() == shape(8, 3, 4, 6));
    CHECK_CLOSE(tensordot(tensorinv(t), t), 1e-11, host(reshape(ream::eye<double>(24), {8, 3, 8, 3})));

    CHECK_THROWS(ream::shape_error, "b must have shape (2, 3)", tensorsolve(a, transpose(y)));
    CHECK_THROWS(ream::shape_error, "axis -1 is negative", tensorsolve(a, y, {-1}));
    CHECK_THROWS(ream::shape_error, "out of range", tensorsolve(a, y, {3}));
    CHECK_THROWS(ream::shape_error, "given twice", tensorsolve(a, y, {0, 0}));
    CHECK_THROWS(ream::shape_error, "6 equations in 3 unknowns", tensorsolve(slice(a, 2, 0, 3), y));
    CHECK_THROWS(ream::shape_error, "ind must be", tensorinv(t, 0));
    CHECK_THROWS(ream::shape_error, "differ in size", tensorinv(t, 1));
    CHECK_THROWS(ream::linalg_error, "tensorsolve: the matrix is singular",
                 fetch(tensorsolve(array<double>(shape{2, 3, 6}), y)));
}

BOOST_AUTO_TEST_CASE(cumsum_runs_along_any_axis_and_does_not_drift) {
    const host x = random<double>({9, 2, 3}, 8);
    for (int axis = 0; axis < 3; ++axis) {
        host want = x;
        const int stride = axis == 0 ? 6 : axis == 1 ? 3 : 1;
        for (int i = 0; i < 54; ++i) want.data()[i] += i / stride % x.shape()[axis] > 0 ? want.data()[i - stride] : 0;
        CHECK_CLOSE(cumsum(place(x), axis), 1e-14, want);
    }
    CHECK_CLOSE(cumsum(place(host({3}, {1, inf, 2})), 0), 0, host({3}, {1, inf, inf}));
    CHECK_CLOSE(cumsum(place(host({4, 1, 2}, {1, 1, -1, 1, 1, -1, -1, -1})) > 0, -1), 0,
                ream::array<std::int64_t>({4, 1, 2}, {1, 2, 0, 1, 1, 1, 0, 0}));
    const auto tenths = broadcast_to(place(ream::array<float>({1}, {0.1F})), {1000000});
    BOOST_TEST(fetch(index(cumsum(tenths, 0), 0, -1)).item() == 1e5F, boost::test_tools::tolerance(1e-6F));
}

BOOST_AUTO_TEST_CASE(choices_handle_ties_nan_and_large_values) {
    const auto x = place(host({3, 3}, {1, 5, 5, 9, test::nan, test::nan, -inf, -inf, -inf}));
    CHECK_CLOSE(argmax(x, 1), 0, ream::array<std::int64_t>({3, 1}, {1, 1, 0}));
    CHECK_CLOSE(argmax(x), 0, ream::array<std::int64_t>({1, 1}, {4}));
    CHECK_CLOSE(any(isnan(x), 1), 0, ream::array<bool>({3, 1}, {false, true, false}));
    CHECK_CLOSE(all(x > 0, 1), 0, ream::array<bool>({3, 1}, {true, false, false}));
    BOOST_TEST((fetch(all(slice(x, 0, 0, 0))).item() && !fetch(any(slice(x, 0, 0, 0))).item()));

    const auto logits = place(host({3}, {1000, 1001, -inf}));
    const double p = 1 / (1 + std::exp(1.0));
    CHECK_CLOSE(softmax(logits, 0), 1e-15, host({3}, {p, 1 - p, 0}));
    CHECK_CLOSE(log_softmax(logits, 0), 1e-15, host({3}, {std::log(p), std::log(1 - p), -inf}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(derivatives_match_finite_differences, T, double_types) {
    const auto products = []<class U>(const lazies<U>& x) -> lazies<U> {
        lazies<U> y{outer(x[0], x[1]), cross(x[0], x[1]), kron(x[0], transpose(x[1])), tensordot(x[0], x[1], {1}, {0}),
                    cumsum(x[0], 0),   cumsum(x[0], 1)};
        if constexpr (ream::detail::is_real<U>) y.insert(y.end(), {softmax(x[0], 0), log_softmax(x[0])});
        return y;
    };
    CHECK_BOTH_PRECISIONS(T, products, {random<T>({5, 3, 1}, 1), random<T>({3, 1}, 2)});
    const auto solves = []<class U>(const lazies<U>& x) -> lazies<U> {
        return {tensorsolve(x[0], x[1]), tensorinv(x[0])};
    };
    CHECK_BOTH_PRECISIONS(
        T, solves,
        {reshape(matrices<T>({6, 6}, spectrum::clustered, symmetry::general, 3), {2, 3, 6}), random<T>({2, 3}, 4)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tensor_test
