// Neither the number of threads nor a matrix's neighbours change a bit of any value or gradient.
#include "../kernels/eig.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/ldl.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "thread_count.hpp"

namespace same_bits_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using expr = lazy<double>;
using function = expr (*)(const expr&);

const std::pair<const char*, function> functions[] = {
    {"tanh", [](const expr& a) -> expr { return tanh(a); }},
    {"prod", [](const expr& a) -> expr { return prod(a, -1); }},
    {"norm", [](const expr& a) -> expr { return norm(a); }},
    {"matmul", [](const expr& a) -> expr { return matmul(a, a); }},
    {"cholesky_solve", [](const expr& a) -> expr { return cholesky_solve(expr(cholesky(a)), expr(tril(a))); }},
    {"solve", [](const expr& a) -> expr { return solve(a, expr(tril(a))); }},
    {"inv", [](const expr& a) -> expr { return inv(a); }},
    {"det", [](const expr& a) -> expr { return det(a); }},
    {"lu", [](const expr& a) -> expr { return lu(a).u; }},
    {"ldl", [](const expr& a) -> expr { return ldl(a).l; }},
    {"qr", [](const expr& a) -> expr { return qr(a).q; }},
    {"lstsq", [](const expr& a) -> expr { return lstsq(a, expr(tril(a))); }},
    {"eigh", [](const expr& a) -> expr { return eigh(a).vectors; }},
    {"svd", [](const expr& a) -> expr { return svd(a).u; }},
    {"eig", [](const expr& a) -> expr { return real(eig(a).vectors); }},
};

/// f(a + shift), and its gradients by a and by the shift, which is a sum over the batch.
std::vector<array<double>> value_and_gradients(function f, const expr& a) {
    const expr shift = array<double>(shape{a.shape()[-1], a.shape()[-1]});
    const auto [y, pull] = ream::vjp([&](const expr& x, const expr& s) { return f(x + s); }, a, shift);
    const auto [by_a, by_shift] = pull(y);
    const auto [value, first, second] = ream::eval(y, by_a, by_shift);
    return {value, first, second};
}

array<double> positive(const shape& s) { return matrices<double>(s, spectrum::random, symmetry::positive, 1); }

}  // namespace

BOOST_AUTO_TEST_SUITE(same_bits_always)

#ifdef _OPENMP
BOOST_AUTO_TEST_CASE(on_any_number_of_threads) {
    for (const shape& s : {shape{2503, 3, 3}, shape{5, 66, 66}}) {
        const expr a = positive(s);
        for (const auto& entry : functions) {
            const auto on_threads = [&](int count) {
                const thread_count scope(count);
                return value_and_gradients(entry.second, a);
            };
            const auto alone = on_threads(1), shared = on_threads(3);
            for (std::size_t k = 0; k < alone.size(); ++k)
                BOOST_CHECK_MESSAGE(same_bits(alone[k], shared[k]), entry.first << " of " << s << ", result " << k);
        }
    }
}
#endif

BOOST_AUTO_TEST_CASE(whatever_the_neighbours_hold) {
    const ream::errstate quiet(ream::on_failure::nan);
    const double factors[] = {test::nan, inf, 0, -1, 1e300, 1e-300, 1e-310};
    for (const shape& s : {shape{3, 2, 2}, shape{43, 3, 3}, shape{43, 4, 4}, shape{22, 9, 9}, shape{4, 66, 66}}) {
        // Every third matrix stays. The others become extreme, or slow to converge.
        const array<double> usual = positive(s);
        array<double> odd = matrices<double>(s, spectrum::rank_deficient, symmetry::general, 2);
        for (int64_t i = 0; i < odd.size(); ++i) {
            const int64_t item = i / (s[1] * s[2]);
            if (item % 3 != 2) odd.data()[i] = usual.data()[i] * (item % 3 == 0 ? 1 : factors[item / 3 % 7]);
        }
        for (const auto& [name, f] : functions) {
            const auto want = value_and_gradients(f, usual), got = value_and_gradients(f, odd);
            const auto kept = [&](const expr& x) { return array<double>(slice(x, 0, 0, s[0], 3)); };
            for (const std::size_t k : {0U, 1U})
                BOOST_CHECK_MESSAGE(same_bits(kept(got[k]), kept(want[k])), name << " of " << s << ", result " << k);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace same_bits_test
