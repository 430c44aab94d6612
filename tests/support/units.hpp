// Matrices in units that lie far apart. A change of the states' units, A → D A D⁻¹, changes neither the accuracy of
// expm and of the Sylvester solvers in those units, nor which equations are singular.
// REAM_UNIT_ROUNDS repeats the sweeps with further seeds and more sizes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <vector>

#include "dice.hpp"
#include "test.hpp"

namespace test::any_units {

using ream::shape;
using std::int64_t;

using wide = long double;
using number = dense::entry;
using types = std::tuple<float, double, cdouble>;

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
inline void for_each_size(const std::function<void(int64_t, unsigned)>& f) {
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

inline dense operator+(const dense& a, const dense& b) {
    return tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return a(i, j) + b(i, j); });
}
inline dense scaled_by(wide s, const dense& a) {
    return tabulate(a.rows, a.cols, [&](int64_t i, int64_t j) { return s * a(i, j); });
}

/// A unit for each state: a matrix in those units has the entries rows[i] a(i, j) / columns[j].
using unit_list = std::vector<wide>;

inline unit_list reciprocals(unit_list list) {
    for (wide& unit : list) unit = 1 / unit;
    return list;
}

inline dense in_units(const unit_list& rows, const dense& a, const unit_list& columns) {
    return tabulate(a.rows, a.cols,
                    [&](int64_t i, int64_t j) { return a(i, j) * (rows.data()[i] / columns.data()[j]); });
}

/// The largest error of an entry, back in the units of `want`, beside the largest entry there.
inline double error_in_units(const dense& got, const unit_list& rows, const dense& want, const unit_list& columns) {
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
ream::array<T> gradient_of(const std::function<lazy<T>(const lazy<T>&)>& f, const lazy<T>& at,
                           const lazy<T>& cotangent) {
    return fetch(ream::vjp(f, at).second(cotangent));
}

}  // namespace test::any_units
