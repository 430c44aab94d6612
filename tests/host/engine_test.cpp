// What the host's scheduler promises: one stage, no allocation, bounded memory, and results that do not depend on
// tiles or threads.
#include <random>

#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "heap.hpp"
#include "thread_count.hpp"

namespace engine_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using expr = lazy<double>;

/// The negative log-likelihood of each point, and its gradients.
template <class T>
auto gaussian(const lazy<T>& x, const lazy<T>& mean, const lazy<T>& covariance) {
    const auto nll = [&](const auto& mu, const auto& sigma) {
        auto l = ream::cholesky(sigma);
        auto z = ream::solve_triangular(l, x - mu, ream::lower);
        return 0.5 * sum(z * z) + sum(log(diagonal(l)));
    };
    return ream::value_and_grad(nll, mean, covariance);
}

template <class T>
array<T> covariances(const shape& s) {
    return matrices<T>(s, spectrum::random, symmetry::positive, 1);
}

/// A seeded function of n x n matrices that never mixes the items of a batch.
expr random_program(unsigned seed, int64_t n, lazies<double> pool) {
    std::mt19937 engine(seed);
    const auto holding = [](const expr& x, int64_t rows, int64_t cols) {
        return ream::detail::with_matrix(x.shape(), rows, cols);
    };
    const auto step = [&](const expr& a, const expr& b) -> expr {
        const expr whole = broadcast_to(a, holding(a, n, n));
        const auto factor = [&] { return cholesky(matmul(whole, transpose(whole)) + ream::eye<double>(n)); };
        const expr right = broadcast_to(b, holding(b, n, b.shape()[-1]));
        switch (engine() % 18) {
            case 0: return a - b;
            case 1: return a * b;
            case 2: return tanh(a * b + a) * 2 - b;
            case 3: return where(a > 0.125, b, -a);
            case 4: return matmul(whole, right);
            case 5: return transpose(a);
            case 6: return factor();
            case 7: return solve_triangular(transpose(factor()), right, ream::upper);
            case 8: return cholesky_solve(factor(), right);
            case 9: return sum(a);
            case 10: return max(a, -2);
            case 11: return logsumexp(a, -1);
            case 12: return diagonal(whole);
            case 13: return diag(diagonal(whole)) + triu(b);
            case 14: return slice(a, -1, -1, -n - 1, -1);
            case 15: return concat(block(whole, 1, 0, n - 1, n), -block(whole, 0, 0, 1, n), -2);
            case 16: return reshape(transpose(reshape(transpose(whole), holding(whole, 1, n * n))), whole.shape());
            default: return stop_gradient(a) * b;
        }
    };
    for (int k = 0; k < 10; ++k) {
        const expr a = pool[pool.size() - 1 - engine() % 3], b = pool[engine() % pool.size()];
        pool.push_back(step(a, b));
    }
    return tanh(pool.back()) + pool[7] * pool[0] + pool[9];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(host_engine)

BOOST_AUTO_TEST_CASE(the_gaussian_and_its_gradients_are_one_stage) {
    const ream::use_engine tiles(ream::host_engine::tiles);
    const expr x = random<double>({100, 3, 1}, 2), mu = random<double>({100, 3, 1}, 3);
    const std::string text = ream::explain(gaussian<double>(x, mu, covariances<double>({100, 3, 3})));
    BOOST_TEST_INFO_SCOPE(text);
    for (const char* part : {"host: 1 stage\n", "100 items in tiles", "cholesky -> (100, 3, 3)", "scratch: 0 bytes"}) {
        BOOST_CHECK(text.find(part) != std::string::npos);
    }
}

BOOST_AUTO_TEST_CASE(a_second_run_of_a_plan_allocates_nothing) {
    for (const shape& s : {shape{3, 3}, shape{2, 40, 40}, shape{100, 4, 4}, shape{4, 70, 70}}) {
        const expr x = random<double>({s.rank() == 2 ? 20000 : s[0], s[-1], 1}, 2);
        ream::plan p(gaussian<double>(x, random<double>({s[-1], 1}, 3), covariances<double>(s)));
        const auto first = p.run();
        BOOST_CHECK_EQUAL(bytes_allocated_by([&] { p.run(); }), 0U);
        BOOST_CHECK(same_bits(std::get<2>(first), std::get<2>(p.run())));
    }
    BOOST_CHECK_GT(bytes_allocated_by([] { const array<double> counted(shape{100000}); }), 800000U);
}

BOOST_AUTO_TEST_CASE(memory_does_not_grow_with_a_batch_that_is_summed) {
    const auto bytes_for = [](int64_t batch) {
        const array<double> x({batch, 4, 1}), mu({4, 1}), sigma = covariances<double>({4, 4});
        return bytes_allocated_by([&] {
            const auto [value, d_mu, d_sigma] = gaussian<double>(x, mu, sigma);
            (void)ream::eval(batch_sum(value), d_mu, d_sigma);
        });
    };
    const auto check = [&](ream::host_engine engine, int64_t batch, int64_t longer) {
        const ream::use_engine chosen(engine);
        (void)bytes_for(batch);
        const std::size_t few = bytes_for(batch), many = bytes_for(longer);
        BOOST_CHECK_LE(many, few);
    };
    check(ream::host_engine::tiles, 8192, 64 * 8192);
    check(ream::host_engine::compiled, 16 * 8192, 64 * 8192);
}

#ifdef _OPENMP
BOOST_AUTO_TEST_CASE(the_number_of_threads_changes_no_bit) {
    const lazy<float> x = random<float>({30011, 3, 1}, 2), mu = random<float>({2, 1, 3, 1}, 3);
    const auto results = gaussian<float>(x, mu, covariances<float>({2, 1, 3, 3}));
    const auto on_threads = [&](int count) {
        const thread_count scope(count);
        return ream::eval(std::get<0>(results), std::get<1>(results), std::get<2>(results), x * x);
    };
    const auto [value, d_mu, d_sigma, squares] = on_threads(1);
    for (const int count : {2, 3}) {
        const auto other = on_threads(count);
        BOOST_CHECK(same_bits(value, std::get<0>(other)));
        BOOST_CHECK(same_bits(d_mu, std::get<1>(other)));
        BOOST_CHECK(same_bits(d_sigma, std::get<2>(other)));
        BOOST_CHECK(same_bits(squares, std::get<3>(other)));
    }
}

BOOST_AUTO_TEST_CASE(failures_on_several_threads_are_counted_together) {
    array<double> a = broadcast_to(expr(ream::eye<double>(2)), {60000, 2, 2});
    for (const int bad : {59999, 25000, 31000}) a(bad, 1, 1) = -1;
    const thread_count scope(3);
    CHECK_THROWS(ream::linalg_error, "3 of 60000 matrices failed; the first is [25000]", ream::eval(cholesky(a)));
}
#endif

BOOST_AUTO_TEST_CASE(random_programs_in_tiles_match_item_by_item_evaluation) {
    const std::pair<int64_t, int64_t> batches[] = {{1, 7}, {1, 8}, {9, 1}, {3, 5}, {2, 17}, {16, 3}, {4, 4}, {1, 131}};
    for (unsigned seed = 0; seed < 240; ++seed) {
        const auto [outer, inner] = batches[seed % 8];
        const int64_t n = seed % 61 == 60 ? 65 : 1 + seed / 8 % 5;
        if (n == 65 && outer * inner > 16) continue;
        // Every third program broadcasts along part of the batch.
        const bool uneven = seed % 3 == 0;
        const array<double> inputs[] = {random<double>({outer, inner, n, n}, seed) * 0.25,
                                        random<double>({outer, uneven ? 1 : inner, n, 1}, seed + 1000),
                                        random<double>({1, seed % 6 == 0 ? inner : 1, n, n}, seed + 2000) * 0.25};
        const auto run = [&](const expr& a, const expr& b, const expr& c) {
            const auto f = [&](const expr& x, const expr& y, const expr& z) {
                return random_program(seed, n, {x, y, z});
            };
            const auto [y, pull] = ream::vjp(f, a, b, c);
            const auto [da, db, dc] = pull(y);
            auto all = ream::eval(da, db, dc, y);
            return std::apply([](auto&... result) { return std::array{std::move(result)...}; }, all);
        };
        const auto got = run(inputs[0], inputs[1], inputs[2]);
        std::vector<array<double>> want;
        for (const auto& result : got) want.emplace_back(result.shape());
        for (int64_t i = 0; i < outer; ++i) {
            for (int64_t j = 0; j < inner; ++j) {
                const auto start = [&](auto& a) { return &a(i % a.shape()[0], j % a.shape()[1], 0, 0); };
                const auto item = [&](const array<double>& a) {
                    return view<const double>(start(a), {a.shape()[2], a.shape()[3]});
                };
                const auto one = run(item(inputs[0]), item(inputs[1]), item(inputs[2]));
                for (std::size_t k = 0; k < one.size(); ++k) {
                    double* sum = start(want[k]);
                    for (int64_t e = 0; e < one[k].size(); ++e) sum[e] += one[k].data()[e];
                }
            }
        }
        for (std::size_t k = 0; k < got.size(); ++k) {
            BOOST_TEST_INFO("seed " << seed << ", result " << k);
            BOOST_CHECK_EQUAL(mismatch(got[k], want[k], 1e-9), "");
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace engine_test
