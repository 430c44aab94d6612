// The code of the README and the reference pages, with a check on what each claims.
#include <ream/ream.hpp>

#include "../kernels/eig.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/ldl.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace manual_test {

using namespace test;

/// A has eigenvalues 1 and 3, and A (1, -2) = b.
struct small_system {
    const array<double> a = values({2, 2}, {2, 1, 1, 2}), b = values({2, 1}, {0, -3});
    const array<double> solution = values({2, 1}, {1, -2});
    const double close = 30 * epsilon<double>;
};

BOOST_FIXTURE_TEST_SUITE(manual, small_system)

BOOST_AUTO_TEST_CASE(readme) {
    const array<double> x = b, mu(b.shape()), sigma = a;
    auto nll = [&](const auto& mu, const auto& sigma) {
        auto l = ream::cholesky(sigma);
        auto z = ream::solve_triangular(l, x - mu, ream::lower);
        return 0.5 * sum(z * z) + sum(log(diagonal(l)));
    };
    auto [value, d_mu, d_sigma] = ream::eval(ream::value_and_grad(nll, mu, sigma));
    CHECK_CLOSE(value, close, values({1, 1}, {3 + std::log(3) / 2}));
    CHECK_CLOSE(d_mu, close, values({2, 1}, {-1, 2}));
    CHECK_CLOSE(d_sigma, close, values({2, 2}, {-1.0 / 6, 5.0 / 6, 5.0 / 6, -5.0 / 3}));
}

BOOST_AUTO_TEST_CASE(cholesky_page) {
    auto l = cholesky(a);
    auto z = solve_triangular(l, b, ream::lower);
    auto x = cholesky_solve(l, b);
    CHECK_CLOSE(matmul(l, z), close, b);
    CHECK_CLOSE(x, close, solution);
}

BOOST_AUTO_TEST_CASE(lu_page) {
    const auto& c = b;
    auto x = ream::solve(a, b);
    auto [sign, logabsdet] = ream::slogdet(a);
    auto factors = ream::eval(ream::lu_factor(a));
    auto y = ream::lu_solve(factors, c);
    CHECK_CLOSE(x, close, solution);
    CHECK_CLOSE(y, close, solution);
    CHECK_CLOSE(sign * logabsdet, close, values({1, 1}, {std::log(3)}));
}

BOOST_AUTO_TEST_CASE(ldl_page) {
    auto factors = ream::ldl(a);
    auto x = ream::ldl_solve(factors, b);
    auto [p, l, d] = ream::eval(factors);
    CHECK_CLOSE(x, close, solution);
    CHECK_CLOSE(matmul(p, l, d, transpose(l), transpose(p)), close, a);
}

BOOST_AUTO_TEST_CASE(qr_page) {
    auto [q, r] = ream::qr(a);
    auto whole = ream::qr(a, ream::complete, ream::positive_diagonal);
    auto triangle = ream::qr(a, ream::r_only);
    auto [q2, r2, permutation] = ream::qr_pivoted(a);
    CHECK_CLOSE(matmul(q, r), close, a);
    CHECK_CLOSE(matmul(q, triangle), close, a);
    CHECK_CLOSE(diagonal(whole.r), close, values({2, 1}, {std::sqrt(5), 3 / std::sqrt(5)}));
    CHECK_CLOSE(matmul(q2, r2), close, a);
    CHECK_CLOSE(permutation, 0, values<std::int64_t>({2, 1}, {0, 1}));
}

BOOST_AUTO_TEST_CASE(lstsq_page) {
    auto x = ream::lstsq(a, b);
    auto [coefficients, squared_residuals, rank] = ream::lstsq_fit(a, b, 1e-10);
    CHECK_CLOSE(x, close, solution);
    CHECK_CLOSE(coefficients, close, solution);
    CHECK_CLOSE(squared_residuals, close, values({1, 1}, {0}));
    BOOST_TEST(fetch(rank).item() == 2);
}

BOOST_AUTO_TEST_CASE(eigh_page) {
    auto [w, v] = ream::eigh(a);
    auto values = ream::eigvalsh(a);
    auto basis = ream::eigh(a, ream::on_tie::mask).vectors;
    CHECK_CLOSE(matmul(v, w * transpose(basis)), close, a);
    CHECK_CLOSE(values, close, test::values({2, 1}, {1, 3}));
}

BOOST_AUTO_TEST_CASE(eig_page) {
    auto [values, vectors] = ream::eig(a);
    auto spectral_radius = max(abs(values));
    CHECK_CLOSE(spectral_radius, close, test::values({1, 1}, {3}));
}

BOOST_AUTO_TEST_CASE(svd_page) {
    const auto [u, s, vh] = ream::svd(a);
    const auto again = matmul(u, s * vh);
    const auto size = norm(a, ream::two_norm);
    CHECK_CLOSE(again, close, a);
    CHECK_CLOSE(size, close, values({1, 1}, {3}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace manual_test
