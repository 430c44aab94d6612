#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(cholesky_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(cholesky_reconstructs_its_input, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        if (kind == spectrum::rank_deficient) continue;
        const auto a = matrices<T>({batch, n, n}, kind, symmetry::positive, 1);
        const auto l = fetch(cholesky(place(a)));
        for (std::int64_t i = 0; i < batch; ++i) {
            BOOST_TEST_INFO("n = " << n << ", item " << i << " of " << batch);
            const dense factor = matrix_at(l, i), input = matrix_at(a, i);
            BOOST_CHECK_LT(scaled_error<T>(factor * adjoint(factor) - input, norm1(input)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(cholesky_derivatives_match_finite_differences, T, double_types) {
    const auto f = [](const lazies<T>& x) -> lazies<T> { return {cholesky(x[0] + conj_transpose(x[0]))}; };
    for (const shape& s : {shape{1, 1}, shape{3, 3}, shape{9, 4, 4}, shape{2, 5, 7, 7}, shape{66, 66}}) {
        CHECK_DERIVATIVES(T, f, {matrices<T>(s, spectrum::clustered, symmetry::positive, 2)});
    }
}

BOOST_AUTO_TEST_SUITE_END()
