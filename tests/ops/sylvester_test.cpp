// A change of the states' units, A → D A D⁻¹, changes neither the accuracy of expm and of the Sylvester solvers in
// those units, nor which equations are singular. REAM_UNIT_ROUNDS repeats the sweeps with further seeds and more sizes.
#include <cmath>
#include <cstdlib>
#include <functional>
#include <vector>

#include "../kernels/matrix_functions.hpp"
#include "../support/dice.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(units)

using std::int64_t;

namespace {

using wide = long double;
using number = dense::entry;
using types = std::tuple<float, double, cdouble>;

enum class equation { sylvester, lyapunov, discrete };
constexpr equation all_equations[] = {equation::sylvester, equation::lyapunov, equation::discrete};

enum pattern {
    full,
    triangular,
    block_triangular,
    diagonal,
    tridiagonal,
    cycle,
    chain,
    companion,
    sparse,
    weakly_coupled,
    nearly_triangular,
    nearly_a_chain,
    drifting,
    pattern_count
};

/// The sizes of a sweep, each with a seed of its own. 48 goes to LAPACK.
void for_each_size(const std::function<void(int64_t, unsigned)>& f) {
    const char* asked = std::getenv("REAM_UNIT_ROUNDS");
    const int64_t rounds = asked != nullptr ? std::atoi(asked) : 1;
    unsigned seed = 0;
    for (int64_t round = 0; round < rounds; ++round) {
        for (const int64_t n : {int64_t{2}, int64_t{3}, 4 + round % 4, 12 + round % 29}) f(n, ++seed);
        if (round % 8 == 0) f(48 + round % 61, ++seed);
    }
}

template <class Function>
dense tabulate(int64_t rows, int64_t cols, Function entry) {
    dense a(rows, cols);
    for (int64_t i = 0; i < rows; ++i) {
        for (int64_t j = 0; j < cols; ++j) a(i, j) = entry(i, j);
    }
    return a;
}

dense operator+(const dense& a, const dense& b) {
    return tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return a(i, j) + b(i, j); });
}
dense scaled_by(wide s, const dense& a) {
    return tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return s * a(i, j); });
}

/// A unit for each state: a matrix in those units has the entries rows[i] a(i, j) / columns[j].
using unit_list = std::vector<wide>;

unit_list reciprocals(unit_list list) {
    for (wide& unit : list) unit = 1 / unit;
    return list;
}

dense in_units(const unit_list& rows, const dense& a, const unit_list& columns) {
    return tabulate(a.rows, a.cols,
                    [&](int64_t i, int64_t j) { return a(i, j) * (rows.data()[i] / columns.data()[j]); });
}

/// The largest error of an entry, back in the units of `want`, beside the largest entry there.
double error_in_units(const dense& got, const unit_list& rows, const dense& want, const unit_list& columns) {
    const dense difference = in_units(reciprocals(rows), got, reciprocals(columns)) - want;
    wide error = 0, size = 0;
    for (const number& x : difference.entries) error = std::isnan(std::abs(x)) ? inf : std::max(error, std::abs(x));
    for (const number& x : want.entries) size = std::max(size, std::abs(x));
    return static_cast<double>(error / size);
}

template <class T>
lazy<T> stacked(const std::vector<dense>& items) {
    ream::array<T> batch(shape{std::ssize(items), items[0].rows, items[0].cols});
    T* next = batch.data();
    for (const dense& item : items) {
        for (const number& x : item.entries) {
            if constexpr (ream::detail::is_complex<T>) {
                *next++ = static_cast<T>(x);
            } else {
                *next++ = static_cast<T>(x.real());
            }
        }
    }
    return place(batch);
}

class generator {
public:
    generator(unsigned seed, bool complex) : dice_(seed, complex), complex_(complex) {}

    int64_t below(int64_t count) { return dice_.below(count); }
    wide uniform() { return static_cast<wide>(below(1 << 23)) / (1 << 22) - 1; }
    number entry() { return {uniform(), complex_ ? uniform() : 0}; }
    dense entries(int64_t rows, int64_t cols) {
        return tabulate(rows, cols, [&](int64_t, int64_t) { return entry(); });
    }

    /// Up to 2^15 apart: at random, in a ramp either way, at both ends, or all alike.
    unit_list units(int64_t n) {
        const int64_t kind = below(6);
        unit_list list;
        for (int64_t i = 0; i < n; ++i) {
            const wide ramp = static_cast<wide>(i) / static_cast<wide>(std::max<int64_t>(n - 1, 1));
            const wide shares[] = {
                std::abs(uniform()), static_cast<wide>(below(16)) / 15, ramp, -ramp, static_cast<wide>(below(2)), 0};
            list.push_back(std::exp2(15 * shares[kind]));
        }
        return list;
    }

    /// Its rows and columns sum to at most 3/4 in magnitude.
    dense contraction(int64_t n, int64_t kind) {
        const int64_t width = 2 + below(n / 2);
        const wide tiny = std::pow(10.0L, -static_cast<wide>(3 + below(28))), centre = uniform();
        const dense a = tabulate(n, n, [&](int64_t i, int64_t j) -> number {
            const number x = entry(), link = 1.0L + x / 4.0L;
            switch (kind) {
                case triangular: return j >= i ? x : 0;
                case block_triangular: return j / width >= i / width ? x : 0;
                case diagonal: return i == j ? x : 0;
                case tridiagonal: return std::abs(i - j) <= 1 ? link : 0;
                case cycle: return j == (i + 1) % n ? link : 0;
                case chain: return j == i + 1 ? link : i == j ? x / 8.0L : 0;
                case companion: return i == 0 ? x / static_cast<wide>(n) : j == i - 1 ? 1 : 0;
                case sparse: return i == j || below(n) < 2 ? x : 0;
                case weakly_coupled: return j / width == i / width ? x : x * tiny;
                case nearly_triangular: return j >= i ? x : x * tiny;
                case nearly_a_chain: return j == i + 1 ? 1 : i == j ? centre : i == n - 1 && j == 0 ? tiny : 0;
                case drifting: return j == i + 1 ? 1 : i == j ? centre : j == i - 1 ? 1e-3L : 0;
                default: return x;
            }
        });
        const dense bounded = scaled_by(0.75L / std::max(norm1(a), norm1(adjoint(a))), a);
        return below(2) == 0 ? bounded : shuffled(bounded);
    }

    /// A matrix with the given eigenvalues among its own, which are ill-conditioned. A value that is not real stands
    /// for a conjugate pair too.
    dense with_eigenvalues(int64_t n, const std::vector<number>& wanted) {
        std::vector<number> roots;
        for (const number& root : wanted) {
            const bool pair = root.imag() != 0;
            if (std::ssize(roots) + (pair ? 2 : 1) > n) break;
            roots.push_back(root);
            if (pair) roots.push_back(std::conj(root));
        }
        const int64_t given = std::ssize(roots);
        while (std::ssize(roots) < std::min<int64_t>(n, 12)) roots.emplace_back(0.95L * uniform());
        const dense core = companion_of(below(2) == 0 ? roots : std::vector(roots.begin(), roots.begin() + given));
        const dense a = tabulate(n, n, [&](int64_t i, int64_t j) -> number {
            return j < core.rows ? (i < core.rows ? core(i, j) : 0) : j >= i ? entry() / 2.0L : 0;
        });
        if (below(2) == 0) return below(2) == 0 ? a : shuffled(a);
        const dense v = entries(n, 1), mirror = identity(n) - scaled_by(2 / norm1(adjoint(v) * v), v * adjoint(v));
        return mirror * a * mirror;
    }

    /// The transition matrix of the autoregression with these roots.
    static dense companion_of(const std::vector<number>& roots) {
        const int64_t n = std::ssize(roots);
        dense polynomial(1, n + 1);
        polynomial(0, 0) = 1;
        for (const number& root : roots) {
            for (int64_t k = n; k > 0; --k) polynomial(0, k) -= root * polynomial(0, k - 1);
        }
        return tabulate(
            n, n, [&](int64_t i, int64_t j) { return i == 0 ? -polynomial(0, j + 1) : number(j == i - 1 ? 1 : 0); });
    }

private:
    dense shuffled(const dense& a) {
        const auto order = dice_.order(a.rows);
        return tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return a(order.data()[i], order.data()[j]); });
    }

    dice dice_;
    bool complex_;
};

template <class T>
lazy<T> solution(equation kind, const lazy<T>& a, const lazy<T>& b, const lazy<T>& c) {
    if (kind == equation::sylvester) return solve_sylvester(a, b, c);
    if (kind == equation::lyapunov) return solve_lyapunov(a, c);
    return solve_discrete_lyapunov(a, c);
}

dense left_side(equation kind, const dense& a, const dense& b, const dense& x) {
    return kind == equation::discrete ? x - a * x * b : a * x + x * b;
}

template <class T>
ream::array<T> gradient_of(const std::function<lazy<T>(const lazy<T>&)>& f, const lazy<T>& at,
                           const lazy<T>& cotangent) {
    return fetch(ream::vjp(f, at).second(cotangent));
}

/// By its Taylor series, for a norm of at most 8.
dense exponential(const dense& a) {
    const dense eighth = scaled_by(0.125L, a);
    dense sum = identity(a.rows);
    for (int k = 20; k > 0; --k) sum = identity(a.rows) + scaled_by(1.0L / k, eighth * sum);
    for (int k = 0; k < 3; ++k) sum = sum * sum;
    return sum;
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

BOOST_AUTO_TEST_CASE_TEMPLATE(expm_and_its_gradient_are_accurate_in_any_units, T, types) {
    for_each_size([](int64_t n, unsigned seed) {
        if (n > 16 && seed % 16 != 0) return;
        generator random(seed, ream::detail::is_complex<T>);
        std::vector<dense> points, cotangents, as, gs;
        std::vector<unit_list> lists;
        for (int64_t item = 0; item < (n < 8 ? 4 : 1) * pattern_count; ++item) {
            points.push_back(scaled_by(std::exp2(3 * random.uniform()), random.contraction(n, item % pattern_count)));
            cotangents.push_back(random.entries(n, n));
            unit_list d = random.units(n);
            // Up to 2^60 apart.
            for (wide& unit : d) unit = item % 3 == 0 ? std::pow(unit, 4.0L) : unit;
            as.push_back(in_units(d, points.back(), d));
            gs.push_back(in_units(reciprocals(d), cotangents.back(), reciprocals(d)));
            lists.push_back(d);
        }
        const ream::errstate quiet(ream::on_failure::nan);
        const auto values = fetch(expm(stacked<T>(as)));
        const auto slopes = gradient_of<T>([](const lazy<T>& a) { return expm(a); }, stacked<T>(as), stacked<T>(gs));
        for (int64_t item = 0; item < std::ssize(as); ++item) {
            BOOST_TEST_INFO_SCOPE("n " << n << ", seed " << seed << ", item " << item);
            // exp([Aᴴ G / n; 0 Aᴴ]) holds exp(A)ᴴ, and the gradient over n.
            const dense ah = adjoint(points.data()[item]),
                        g = scaled_by(1 / static_cast<wide>(n), cotangents.data()[item]);
            const dense whole = exponential(tabulate(2 * n, 2 * n, [&](int64_t i, int64_t j) {
                return i / n == j / n ? ah(i % n, j % n) : i < j ? g(i, j - n) : 0;
            }));
            const dense value = tabulate(n, n, [&](int64_t i, int64_t j) { return std::conj(whole(j, i)); });
            const dense slope =
                tabulate(n, n, [&](int64_t i, int64_t j) { return whole(i, j + n) * static_cast<wide>(n); });
            const unit_list &d = lists.data()[item], over_d = reciprocals(d);
            BOOST_CHECK_LT(error_in_units(matrix_at(values, item), d, value, d), 200 * epsilon<T>);
            BOOST_CHECK_LT(error_in_units(matrix_at(slopes, item), over_d, slope, over_d), 200 * epsilon<T>);
        }
    });
}

BOOST_AUTO_TEST_CASE(expm_reaches_the_end_of_a_chain_of_integrators) {
    constexpr int64_t n = 12;
    const dense chain = tabulate(n, n, [](int64_t i, int64_t j) { return j == i + 1 ? 0.125L : 0; });
    const auto e = fetch(expm(stacked<float>({chain})));
    double want = 1;
    for (int k = 1; k < n; ++k) {
        want *= 0.125 / k;
        BOOST_CHECK_CLOSE_FRACTION(double{e(0, 0, k)}, want, 1e-5);
    }
}

BOOST_AUTO_TEST_CASE(expm_takes_units_as_far_apart_as_the_type_allows) {
    // A damped oscillator: exp(A) = e^(-1/4) (cos(w) I + sin(w) / w (A + I / 4)), where w² = 2 - 1/16.
    const auto e = fetch(expm(lazy<float>(given<float>({2, 2}, {0, 1e-30F, -2e30F, -0.5F}))));
    const double w = std::sqrt(1.9375), even = std::exp(-0.25) * std::cos(w), odd = std::exp(-0.25) * std::sin(w) / w;
    const double want[] = {even + odd / 4, 1e-30 * odd, -2e30 * odd, even - odd / 4};
    for (int k = 0; k < 4; ++k) BOOST_CHECK_CLOSE_FRACTION(double{e.data()[k]}, want[k], 2e-4);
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
