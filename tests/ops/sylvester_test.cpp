// The Sylvester and Lyapunov equations.
#include <array>
#include <cmath>
#include <vector>

#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"
#include "../support/units.hpp"

namespace sylvester_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using namespace test::functions;

BOOST_AUTO_TEST_CASE_TEMPLATE(sylvester_and_lyapunov_solutions_have_small_residuals, T, types) {
    for (const auto& [batch, m, n] :
         {std::array<int64_t, 3>{3, 1, 1}, std::array<int64_t, 3>{19, 2, 3}, std::array<int64_t, 3>{6, 7, 4},
          std::array<int64_t, 3>{1, 50, 5}, std::array<int64_t, 3>{1, 2, 192}, std::array<int64_t, 3>{5, 0, 2},
          std::array<int64_t, 3>{0, 2, 2}}) {
        BOOST_TEST_INFO_SCOPE(m << " x " << n);
        const auto as = random<T>({batch, m, m}, 1), bs = random<T>({n, n}, 2);
        const auto cs = random<T>({batch, m, n}, 3), qs = random<T>({m, m}, 4);
        const lazy<T> left = place(as), right = place(bs), side = place(cs), square = place(qs);
        const auto xs = fetch(solve_sylvester(left, right, side)), ys = fetch(solve_lyapunov(left, square));
        const auto zs = fetch(solve_discrete_lyapunov(left, square));
        BOOST_REQUIRE_EQUAL(xs.shape(), cs.shape());
        for (int64_t i = 0; i < batch; ++i) {
            const dense a = matrix_at(as, i), b = matrix_at(bs, 0), c = matrix_at(cs, i), q = matrix_at(qs, 0);
            const dense x = matrix_at(xs, i), y = matrix_at(ys, i), z = matrix_at(zs, i);
            BOOST_CHECK_LT(scaled_error<T>(c - a * x - x * b, (norm1(a) + norm1(b)) * norm1(x)), 30);
            BOOST_CHECK_LT(scaled_error<T>(q - a * y - y * adjoint(a), 2 * norm1(a) * norm1(y)), 30);
            BOOST_CHECK_LT(scaled_error<T>(z - a * z * adjoint(a) - q, (1 + norm1(a) * norm1(a)) * norm1(z)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sylvester_derivatives_match_finite_differences, T, double_types) {
    const auto f = [](const lazies<T>& x) {
        return lazies<T>{solve_sylvester(x[0], x[1], x[2]), solve_lyapunov(x[0], x[3]),
                         solve_discrete_lyapunov(x[0], x[3])};
    };
    // Random, defective and a multiple of the identity, all with eigenvalues near 3.
    dense jordan = times(3, identity(3));
    jordan(0, 1) = jordan(1, 2) = 1;
    std::vector<dense> points{jordan, times(3, identity(3))};
    for (unsigned seed = 1; seed <= 3; ++seed)
        points.push_back(plus(jordan, 0.5L, matrix_at(random<T>({3, 3}, seed), 0)));
    const auto b = batch_of<T>({plus(identity(2), 1, unitary<T>(2, 4))});
    CHECK_DERIVATIVES(T, f, {batch_of<T>(points), b, random<T>({3, 2}, 5), random<T>({5, 3, 3}, 6)});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(easy_and_nearly_singular_tiny_equations_share_a_batch_and_have_gradients, T, types) {
    constexpr int64_t count = 21;
    for (const auto& [m, n] : {std::array<int64_t, 2>{1, 1}, {3, 3}, {4, 4}, {2, 5}, {7, 1}}) {
        BOOST_TEST_INFO_SCOPE(m << " x " << n);
        // The eigenvalues of the two lie near 1 and near -0.999 in every third equation, and otherwise near 1 and 1.
        std::vector<dense> lefts, rights;
        for (unsigned i = 0; i < count; ++i) {
            const long double spread = i % 3 == 0 ? 1e-5L : 0.2L;
            lefts.push_back(plus(identity(m), spread, matrix_at(random<T>({m, m}, i), 0)));
            rights.push_back(
                plus(times(i % 3 == 0 ? -0.999L : 1, identity(n)), spread, matrix_at(random<T>({n, n}, i + 99), 0)));
        }
        const auto as = batch_of<T>(lefts), bs = batch_of<T>(rights);
        const auto cs = random<T>({count, m, n}, 1), seeds = random<T>({count, m, n}, 2);
        const lazy<T> left = place(as), right = place(bs), side = place(cs);
        const function<T> f = [&](const lazy<T>& c) { return solve_sylvester(left, right, c); };
        const auto xs = fetch(f(side)), gs = fetch(pull_back<T>(f, side, place(seeds)));
        for (int64_t i = 0; i < count; ++i) {
            const dense a = matrix_at(as, i), b = matrix_at(bs, i), x = matrix_at(xs, i), g = matrix_at(gs, i);
            const auto size = norm1(a) + norm1(b);
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(cs, i) - a * x - x * b, size * norm1(x)), 30);
            BOOST_CHECK_LT(scaled_error<T>(matrix_at(seeds, i) - adjoint(a) * g - g * adjoint(b), size * norm1(g)), 30);
        }
    }
}

BOOST_AUTO_TEST_CASE(weakly_coupled_states_keep_their_small_covariance_with_a_shared_coefficient_too) {
    for (const double e : {1e-10, 1e-17, 1e-25}) {
        const lazy<double> a = given({2, 2}, {-2, e, 3 * e, -3}), c = given({2, 2}, {-1, 0, 0, -1});
        for (const lazy<double>& side : {c, lazy<double>(broadcast_to(c, shape{2, 2, 2}))})
            BOOST_CHECK_CLOSE_FRACTION(fetch(solve_lyapunov(a, side)).data()[1], (e / 6 + 3 * e / 4) / 5, 1e-14);
    }
}

BOOST_AUTO_TEST_CASE(an_equation_without_a_unique_solution_fails_alone) {
    // The second matrix has the eigenvalues i and -i.
    const lazy<double> a = given({3, 2, 2}, {-2, 0, 0, -2, 1, -2, 1, -1, test::nan, 0, 0, 1});
    const lazy<double> c = given({2, 2}, {12, 0, 0, 24}), pair = slice(a, 0, 0, 2), turn = given({2, 2}, {0, 1, -1, 0});
    CHECK_THROWS(ream::linalg_error, "[1], which has an eigenvalue in common with -b",
                 fetch(solve_sylvester(pair, turn, c)));
    CHECK_THROWS(ream::linalg_error, "ream::solve_discrete_lyapunov: 1 of 2", fetch(solve_discrete_lyapunov(pair, c)));
    CHECK_THROWS(ream::shape_error, "c must hold 2 x 2 matrices", solve_lyapunov(a, lazy<double>(slice(c, 0, 0, 1))));
    CHECK_THROWS(ream::shape_error, "ream::solve_sylvester: the batches", solve_sylvester(a, c, pair));
    const function<double> f = [&](const lazy<double>& x) { return solve_lyapunov(x, c); };
    const auto statuses = fetch(status(f(a)));
    for (int i = 0; i < 3; ++i) BOOST_CHECK_EQUAL(statuses(i, 0, 0), (std::array{0, -5, -1}.data()[i]));
    const ream::errstate quiet(ream::on_failure::nan);
    const double n = test::nan;
    CHECK_CLOSE(f(a), 1e-15, values({3, 2, 2}, {-3, 0, 0, -6, n, n, n, n, n, n, n, n}));
    CHECK_CLOSE(pull_back<double>(f, a, given({3, 2, 2}, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})), 1e-15,
                values({3, 2, 2}, {-1.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

// An emulated build leaves out the sweeps over units.
#ifndef REAM_TEST_EMULATED
BOOST_AUTO_TEST_SUITE(units)

using namespace test::any_units;

namespace {

enum class equation { sylvester, lyapunov, discrete };
constexpr equation all_equations[] = {equation::sylvester, equation::lyapunov, equation::discrete};

template <class T>
lazy<T> solution(equation kind, const lazy<T>& a, const lazy<T>& b, const lazy<T>& c) {
    if (kind == equation::sylvester) return solve_sylvester(a, b, c);
    if (kind == equation::lyapunov) return solve_lyapunov(a, c);
    return solve_discrete_lyapunov(a, c);
}

dense left_side(equation kind, const dense& a, const dense& b, const dense& x) {
    return kind == equation::discrete ? x - a * x * b : a * x + x * b;
}

/// The covariance of an autoregression's states under noise of variance 1, by the Levinson recursion run backwards.
dense autocovariances(const dense& transition) {
    const int64_t n = transition.rows;
    // Row k holds the coefficients of the best predictor of order k + 1.
    dense predictors = tabulate(n, n, [&](int64_t, int64_t j) { return transition(0, j); }), lags(n, 1);
    lags(0, 0) = 1;
    for (int64_t k = n - 1; k >= 0; --k) {
        const number reflection = predictors(k, k), rest = 1.0L - reflection * reflection;
        lags(0, 0) /= rest;
        for (int64_t j = 0; j < k; ++j)
            predictors(k - 1, j) = (predictors(k, j) + reflection * predictors(k, k - 1 - j)) / rest;
    }
    for (int64_t k = 1; k < n; ++k) {
        for (int64_t j = 0; j < k; ++j) lags(k, 0) += predictors(k - 1, j) * lags(k - 1 - j, 0);
    }
    return tabulate(n, n, [&](int64_t i, int64_t j) { return lags(std::abs(i - j), 0); });
}

/// A well-conditioned equation in its own units, with its solution X and the solution G of its adjoint.
struct known_equation {
    dense a, b, x, g;
    unit_list left, right;
    wide step;
};

known_equation make_equation(generator& random, equation kind, int64_t n, int64_t form) {
    const int64_t m = kind == equation::sylvester ? 1 + random.below(n + 2) : n;
    // A short step of a continuous system, I + dt A, costs the equation a factor of 1 / dt in accuracy.
    const wide step = kind == equation::discrete && random.below(2) == 0 ? 0.01L : 1;
    const dense stable = random.contraction(n, form) - identity(n);
    const dense a = kind == equation::discrete ? identity(n) + scaled_by(step, stable) : stable;
    const unit_list left = random.units(n);
    const dense x = m == n && random.below(4) == 0 ? identity(n) : random.entries(n, m), g = random.entries(n, m);
    if (kind != equation::sylvester) return {a, adjoint(a), x, g, left, reciprocals(left), step};
    return {a, random.contraction(m, random.below(pattern_count)) - identity(m), x, g, left, random.units(m), step};
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(well_posed_equations_and_their_gradients_are_accurate_in_any_units, T, types) {
    for_each_size([](int64_t n, unsigned seed) {
        generator random(seed, ream::detail::is_complex<T>);
        for (const equation kind : all_equations) {
            for (int64_t form = 0; form < pattern_count; form += n < 48 ? 1 : 1 + random.below(8)) {
                BOOST_TEST_INFO_SCOPE("n " << n << ", seed " << seed << ", equation " << static_cast<int>(kind)
                                           << ", pattern " << form);
                const auto [a, b, x, g, left, right, step] = make_equation(random, kind, n, form);
                const unit_list over_left = reciprocals(left), over_right = reciprocals(right);
                const lazy<T> as = stacked<T>({in_units(left, a, left)}), bs = stacked<T>({in_units(right, b, right)});
                const lazy<T> cs = stacked<T>({in_units(left, left_side(kind, a, b, x), right)});
                const lazy<T> cotangent =
                    stacked<T>({in_units(over_left, left_side(kind, adjoint(a), adjoint(b), g), over_right)});
                const double tolerance =
                    400 * std::sqrt(static_cast<double>(n)) * epsilon<T> / static_cast<double>(step);
                const ream::errstate quiet(ream::on_failure::nan);
                BOOST_CHECK_LT(error_in_units(matrix_at(fetch(solution(kind, as, bs, cs)), 0), left, x, right),
                               tolerance);

                const auto by_a =
                    gradient_of<T>([&](const lazy<T>& at) { return solution(kind, at, bs, cs); }, as, cotangent);
                const dense want = kind == equation::discrete   ? g * a * adjoint(x) + adjoint(g) * a * x
                                   : kind == equation::lyapunov ? scaled_by(-1, g * adjoint(x) + adjoint(g) * x)
                                                                : scaled_by(-1, g * adjoint(x));
                BOOST_CHECK_LT(error_in_units(matrix_at(by_a, 0), over_left, want, over_left), 4 * tolerance);
            }
        }
    });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(singular_equations_fail_in_any_units_whatever_the_right_side, T, types) {
    for_each_size([](int64_t n, unsigned seed) {
        generator random(seed, ream::detail::is_complex<T>);
        for (const equation kind : all_equations) {
            std::vector<dense> as, bs, cs;
            for (int64_t item = 0; item < (n < 12 ? 37 : 4); ++item) {
                const wide angle = 3 * random.uniform(), sign = item % 2 == 0 ? 1 : -1;
                const bool pair = random.below(3) == 0;
                number root = pair ? std::polar(1.0L, angle) : sign;
                if (kind == equation::lyapunov) root = pair ? number(0, angle) : 0;
                // Once, repeated, or two different eigenvalues that cancel each other.
                std::vector<number> roots(static_cast<std::size_t>(1 + random.below(3)), root);
                if (kind != equation::sylvester && random.below(5) == 0)
                    roots = {angle, kind == equation::lyapunov ? -angle : 1 / angle};
                const dense a = random.with_eigenvalues(n, roots);
                const std::vector<number> opposite(static_cast<std::size_t>(1 + random.below(3)), -root);
                const dense b = kind == equation::sylvester ? random.with_eigenvalues(n, opposite) : adjoint(a);
                const dense sides[] = {random.entries(n, n), dense(n, n), left_side(kind, a, b, random.entries(n, n))};
                const unit_list left = random.units(n),
                                right = kind == equation::sylvester ? random.units(n) : reciprocals(left);
                as.push_back(in_units(left, a, left));
                bs.push_back(in_units(right, b, right));
                cs.push_back(in_units(left, sides[item % 3], right));
            }
            const auto statuses = fetch(status(solution(kind, stacked<T>(as), stacked<T>(bs), stacked<T>(cs))));
            for (int64_t item = 0; item < statuses.size(); ++item) {
                BOOST_TEST_INFO("n " << n << ", seed " << seed << ", equation " << static_cast<int>(kind) << ", item "
                                     << item);
                BOOST_CHECK_EQUAL(statuses(item, 0, 0), -5);
            }
        }
    });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(autoregressions_near_a_unit_root_get_their_variance, T, types) {
    using root_lists = std::vector<std::vector<number>>;
    const root_lists cases =
        sizeof(T) == 4
            ? root_lists{{0.999L, 0.5L, -0.3L}, {0.99L, 0.99L}, {0.99L, 0.9L, 0.8L}, {-0.999L, 0.2L, 1e-9L}}
            : root_lists{
                  {1 - 1e-10L, 0.5L, -0.3L}, {0.99999L, 0.99999L}, {0.999L, 0.999L, 0.999L}, {-0.999L, 0.2L, 1e-30L}};
    generator random(1, false);
    for (const auto& roots : cases) {
        const dense a = generator::companion_of(roots);
        dense noise(a.rows, a.rows);
        noise(0, 0) = 1;
        const dense want = autocovariances(a);
        for (int trial = 0; trial < 12; ++trial) {
            BOOST_TEST_INFO_SCOPE("roots from " << roots[0] << ", trial " << trial);
            const unit_list d = random.units(a.rows), over_d = reciprocals(d);
            const auto x = fetch(
                solve_discrete_lyapunov(stacked<T>({in_units(d, a, d)}), stacked<T>({in_units(d, noise, over_d)})));
            BOOST_CHECK_LT(error_in_units(matrix_at(x, 0), d, want, over_d), sizeof(T) == 4 ? 1e-2 : 1e-4);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_nearly_singular_equation_in_float_is_solved_for_the_numbers_that_it_holds) {
    // The coefficients are exact in float.
    const std::vector<std::vector<number>> cases{
        {127 / 128.0L, 127 / 128.0L}, {127 / 128.0L, 0.875L, 0.75L}, {4095 / 4096.0L, 0.5L, -0.25L}};
    for (const auto& roots : cases) {
        const dense a = generator::companion_of(roots);
        dense noise(a.rows, a.rows);
        noise(0, 0) = 1;
        const unit_list ones(roots.size(), 1);
        const auto x = fetch(solve_discrete_lyapunov(stacked<float>({a}), stacked<float>({noise})));
        BOOST_CHECK_LT(error_in_units(matrix_at(x, 0), ones, autocovariances(a), ones), 1e-5);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_stiff_equation_is_solved_if_its_small_rates_are_known_to_rounding, T, types) {
    generator random(2, ream::detail::is_complex<T>);
    const wide fastest = sizeof(T) == 4 ? 1e6L : 4e14L;
    for (int trial = 0; trial < 20; ++trial) {
        BOOST_TEST_INFO_SCOPE("trial " << trial);
        const dense couplings = random.entries(3, 3), rough = random.entries(3, 3);
        const dense a = tabulate(3, 3, [&](int64_t i, int64_t j) {
            return i == j ? -std::pow(fastest, static_cast<wide>(i) / 2) : 0.1L * couplings(i, j);
        });
        const dense want = tabulate(3, 3, [&](int64_t i, int64_t j) { return rough(i, j) / (a(i, i) + a(j, j)); });
        const dense c = left_side(equation::lyapunov, a, adjoint(a), want);
        const unit_list d = random.units(3), over_d = reciprocals(d);
        const auto x = fetch(solve_lyapunov(stacked<T>({in_units(d, a, d)}), stacked<T>({in_units(d, c, over_d)})));
        BOOST_CHECK_LT(error_in_units(matrix_at(x, 0), d, want, over_d), sizeof(T) == 4 ? 1e-4 : 1e-12);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_very_short_step_is_solved_unless_its_system_has_a_rate_of_zero, T, types) {
    const wide step = 128 * epsilon<T>;
    generator random(1, ream::detail::is_complex<T>);
    for (const int64_t n : {2, 3, 5, 16, 48}) {
        BOOST_TEST_INFO_SCOPE("n " << n);
        const unit_list d = random.units(n), over_d = reciprocals(d);
        const dense a = identity(n) + scaled_by(step, random.contraction(n, full) - identity(n));
        const dense x = random.entries(n, n), drifts = identity(n) + scaled_by(step, random.with_eigenvalues(n, {0}));
        const lazy<T> c = stacked<T>({in_units(d, x - a * x * adjoint(a), over_d)});
        // Rounding the diagonal alone moves the rates by 1 / 512.
        const auto got = fetch(solve_discrete_lyapunov(stacked<T>({in_units(d, a, d)}), c));
        BOOST_CHECK_LT(error_in_units(matrix_at(got, 0), d, x, over_d), 0.015);
        const auto refused = fetch(status(solve_discrete_lyapunov(stacked<T>({in_units(d, drifts, d)}), c)));
        BOOST_CHECK_EQUAL(refused(0, 0, 0), -5);
    }
}

BOOST_AUTO_TEST_CASE(a_delay_line_with_faint_feedback_takes_noise_of_any_size) {
    // Balancing such a line spreads its units as far as a float allows, though the solution is a multiple of I.
    generator random(1, false);
    for (const int64_t n : {3, 12, 40}) {
        const dense a = tabulate(n, n, [&](int64_t i, int64_t j) {
            return j == i - 1 ? 1 : j == i + n - 1 ? 1e-36L : 0;
        });
        for (int exponent = -80; exponent <= 80; exponent += 20) {
            BOOST_TEST_INFO_SCOPE("n " << n << ", noise 2^" << exponent);
            const wide variance = std::ldexp(1.0L, exponent);
            const dense noise = tabulate(n, n, [&](int64_t i, int64_t j) { return i + j == 0 ? variance : 0; });
            const unit_list d = random.units(n);
            const auto x = fetch(solve_discrete_lyapunov(stacked<float>({in_units(d, a, d)}),
                                                         stacked<float>({in_units(d, noise, reciprocals(d))})));
            BOOST_CHECK_LT(error_in_units(matrix_at(x, 0), d, scaled_by(variance, identity(n)), reciprocals(d)), 1e-4);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(balancing_does_not_magnify_the_rounding_of_a_zero_entry, T, types) {
    // These solutions keep their size in the extreme units of a nearly triangular A, so only their zeros show an error.
    generator random(1, ream::detail::is_complex<T>);
    for (int64_t trial = 0; trial < 90; ++trial) {
        BOOST_TEST_INFO_SCOPE("trial " << trial);
        const equation kind = all_equations[trial % 3];
        const int64_t n = 2 + trial % 2;
        const dense small = random.contraction(n, nearly_a_chain);
        const dense a = kind == equation::discrete ? small : small - identity(n);
        const dense b = kind == equation::sylvester ? a : adjoint(a);
        const dense x = kind == equation::sylvester
                            ? identity(n)
                            : tabulate(n, n, [&](int64_t i, int64_t j) { return i + j == n - 1 ? 1 : 0; });
        const auto got =
            fetch(solution(kind, stacked<T>({a}), stacked<T>({b}), stacked<T>({left_side(kind, a, b, x)})));
        BOOST_CHECK_LT(norm1(matrix_at(got, 0) - x), 400 * epsilon<T>);
    }
}

BOOST_AUTO_TEST_CASE(a_solution_that_overflows_only_in_the_callers_units_fails) {
    const lazy<float> a = given<float>({2, 2}, {-1, 1e20F, 1e-22F, -1}), c = given<float>({2, 2}, {0, 0, 0, 1});
    BOOST_CHECK_EQUAL(fetch(status(solve_lyapunov(a, c)))(0, 0), -4);
}

BOOST_AUTO_TEST_CASE(stiff_and_resonant_equations_have_their_closed_forms) {
    const auto solve = [](const lazy<float>& a, const lazy<float>& c) { return fetch(solve_lyapunov(a, c)); };
    const auto resonator = solve(given<float>({2, 2}, {0, 1, -4e7F, -12}), given<float>({2, 2}, {0, 0, 0, -1}));
    BOOST_CHECK_CLOSE_FRACTION(resonator(0, 0), 1 / 9.6e8F, 1e-3);
    BOOST_CHECK_CLOSE_FRACTION(resonator(1, 1), 1 / 24.0F, 1e-3);
    const auto stiff = solve(given<float>({2, 2}, {-1e10F, 0, 0, -1e-10F}), given<float>({2, 2}, {-2, 0, 0, -2}));
    BOOST_CHECK_CLOSE_FRACTION(stiff(0, 0), 1e-10F, 1e-6);
    BOOST_CHECK_CLOSE_FRACTION(stiff(1, 1), 1e10F, 1e-6);
    // A slow pair of states beside a fast one. The pair is symmetric, so its X is the inverse of its A.
    const auto apart = solve(given<float>({3, 3}, {-1e18F, 0, 0, 0, -2e-18F, 1e-18F, 0, 1e-18F, -2e-18F}),
                             given<float>({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 2}));
    BOOST_CHECK_CLOSE_FRACTION(apart(1, 1), -2e18F / 3, 1e-5);
    BOOST_CHECK_CLOSE_FRACTION(apart(1, 2), -1e18F / 3, 1e-5);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_units_of_one_matrix_change_no_bit_of_another, T, types) {
    generator random(1, ream::detail::is_complex<T>);
    std::vector<dense> mixed;
    for (int64_t item = 0; item < 3 * pattern_count; ++item) {
        const unit_list d = random.units(4);
        mixed.push_back(in_units(d, random.contraction(4, item % pattern_count) - identity(4), d));
    }
    const lazy<T> c = stacked<T>({identity(4)});
    const auto both = [&](const lazy<T>& a) { return std::vector{fetch(expm(a)), fetch(solve_lyapunov(a, c))}; };
    const auto together = both(stacked<T>(mixed));
    for (int64_t item = 0; item < std::ssize(mixed); ++item) {
        const auto alike = both(stacked<T>(std::vector(mixed.size(), mixed.data()[item])));
        for (std::size_t k = 0; k < 2; ++k)
            BOOST_CHECK_EQUAL(norm1(matrix_at(together[k], item) - matrix_at(alike[k], item)), 0);
    }
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace sylvester_test
