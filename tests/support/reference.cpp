#include "reference.hpp"

#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>

namespace test {
namespace {

using std::int64_t;
using wide = long double;

template <class T>
T narrowed(dense::entry z) {
    if constexpr (ream::detail::is_complex<T>) {
        return T(z);
    } else {
        return static_cast<T>(z.real());
    }
}

dense::entry draw(std::mt19937_64& engine, bool complex) {
    std::normal_distribution<double> normal;
    const double re = normal(engine);
    return {re, complex ? normal(engine) : 0};
}

/// a ← H a for the Householder reflection along v.
void reflect(dense& a, const dense& v) {
    const dense vh = adjoint(v);
    dense row = vh * a;
    const wide factor = 2 / (vh * v)(0, 0).real();
    for (auto& x : row.entries) x *= factor;
    a = a - v * row;
}

wide singular_value(spectrum kind, int64_t i, int64_t count, wide eps, std::mt19937_64& engine) {
    const wide uniform = std::uniform_real_distribution<double>(0.1, 1)(engine);
    switch (kind) {
        case spectrum::graded: return std::pow(eps, static_cast<wide>(i) / static_cast<wide>(2 * count));
        case spectrum::clustered: return (i % 2 == 0 ? 1 : 0.5L) * (1 + 4 * eps * uniform);
        case spectrum::rank_deficient: return i < (count + 1) / 2 ? uniform : 0;
        default: return uniform;
    }
}

}  // namespace

dense::dense(int64_t row_count, int64_t col_count)
    : rows(row_count), cols(col_count), entries(static_cast<std::size_t>(row_count * col_count)) {}

dense identity(int64_t n) {
    dense a(n, n);
    for (int64_t i = 0; i < n; ++i) a(i, i) = 1;
    return a;
}

dense diagonal_of(const dense& column) {
    dense a(column.rows, column.rows);
    for (int64_t i = 0; i < a.rows; ++i) a(i, i) = column(i, 0);
    return a;
}

dense adjoint(const dense& a) {
    dense h(a.cols, a.rows);
    for (int64_t i = 0; i < a.rows; ++i) {
        for (int64_t j = 0; j < a.cols; ++j) h(j, i) = std::conj(a(i, j));
    }
    return h;
}

dense operator*(const dense& a, const dense& b) {
    if (a.cols != b.rows) throw std::logic_error("the reference product got mismatched shapes");
    const dense bh = adjoint(b);
    dense c(a.rows, b.cols);
    for (int64_t i = 0; i < c.rows; ++i) {
        for (int64_t j = 0; j < c.cols; ++j) {
            wide re = 0, im = 0;
            for (int64_t k = 0; k < a.cols; ++k) {
                re += a(i, k).real() * bh(j, k).real() + a(i, k).imag() * bh(j, k).imag();
                im += a(i, k).imag() * bh(j, k).real() - a(i, k).real() * bh(j, k).imag();
            }
            c(i, j) = {re, im};
        }
    }
    return c;
}

dense operator-(const dense& a, const dense& b) {
    if (a.rows != b.rows || a.cols != b.cols) throw std::logic_error("the reference difference got mismatched shapes");
    dense c = a;
    for (std::size_t i = 0; i < c.entries.size(); ++i) c.entries[i] -= b.entries[i];
    return c;
}

wide norm1(const dense& a) {
    wide largest = 0;
    for (int64_t j = 0; j < a.cols; ++j) {
        wide sum = 0;
        for (int64_t i = 0; i < a.rows; ++i) sum += std::sqrt(std::norm(a(i, j)));
        if (std::isnan(sum)) return sum;
        largest = std::max(largest, sum);
    }
    return largest;
}

template <class T>
ream::array<T> random(const ream::shape& s, unsigned seed) {
    std::mt19937_64 engine(seed);
    ream::array<T> a(s);
    for (int64_t i = 0; i < a.size(); ++i) a.data()[i] = narrowed<T>(draw(engine, ream::detail::is_complex<T>));
    return a;
}

template <class T>
dense matrix_at(const ream::array<T>& a, int64_t item) {
    dense m(a.shape()[-2], a.shape()[-1]);
    std::copy_n(a.data() + item * m.rows * m.cols, m.entries.size(), m.entries.begin());
    return m;
}

template <class T>
ream::array<T> matrices(const ream::shape& s, spectrum kind, symmetry form, unsigned seed) {
    using limits = std::numeric_limits<ream::detail::real_t<T>>;
    std::mt19937_64 engine(seed);
    const auto direction = [&](int64_t n) {
        dense v(n, 1);
        for (auto& x : v.entries) x = draw(engine, ream::detail::is_complex<T>);
        return v;
    };
    const wide eps = limits::epsilon();
    const wide scale = kind == spectrum::near_overflow    ? limits::max() * eps
                       : kind == spectrum::near_underflow ? limits::min() / eps
                                                          : 1;
    ream::array<T> result(s);
    const int64_t m = s[-2], n = s[-1], count = std::min(m, n);
    for (T* next = result.data(); next != result.data() + result.size();) {
        dense a(m, n);
        for (int64_t i = 0; i < count; ++i) {
            const wide sign = form == symmetry::hermitian && i % 3 == 1 ? -1 : 1;
            a(i, i) = sign * scale * singular_value(kind, i, count, eps, engine);
        }
        for (int round = 0; round < 4; ++round) {
            const dense left = direction(m);
            reflect(a, left);
            a = adjoint(a);
            reflect(a, form == symmetry::general ? direction(n) : left);
            a = adjoint(a);
        }
        for (int64_t i = 0; i < m; ++i) {
            for (int64_t j = 0; j < n; ++j) {
                *next++ = narrowed<T>(form == symmetry::general ? a(i, j) : (a(i, j) + std::conj(a(j, i))) / 2.0L);
            }
        }
    }
    return result;
}

std::vector<trial> trials() {
    std::vector<trial> all;
    const int64_t small_batches[] = {1, 7, 8, 9, 15, 16, 17};
    for (int64_t n = 0; n <= 70; ++n) {
        for (int64_t k = 0; k < 6; ++k) {
            if (n <= 12) {
                all.push_back({n, small_batches[(n + k) % 7], all_spectra[k]});
            } else if (n % 6 == k) {
                all.push_back({n, n <= 33 ? 9 : 1 + n / 6 % 2 * 3, all_spectra[k]});
            }
        }
    }
    all.push_back({65, 4, spectrum::near_overflow});
    all.push_back({100, 1, spectrum::near_underflow});
    all.push_back({129, 1, spectrum::graded});
    all.push_back({300, 1, spectrum::random});
    // The second strategy of the CUDA back end leaves larger matrices to the first, whose own run has them.
    if (std::getenv("REAM_TEST_STRATEGY") != nullptr) std::erase_if(all, [](const trial& t) { return t.n > 33; });
#ifdef REAM_TEST_EMULATED
    // An emulator takes hours over the large references. These sizes reach every unrolled kernel and every remainder.
    std::erase_if(all, [](const trial& t) { return t.n > 18; });
#endif
    return all;
}

template <class T>
std::string mismatch(const ream::array<T>& got, const ream::array<T>& want, double tolerance) {
    std::ostringstream text;
    text.precision(17);
    if (got.shape() != want.shape()) {
        text << "shape " << got.shape() << " is not " << want.shape();
        return text.str();
    }
    for (int64_t i = 0; i < got.size(); ++i) {
        const dense::entry x(got.data()[i]), y(want.data()[i]);
        const auto is_nan = [](dense::entry z) { return z != z; };
        if (x == y || (is_nan(x) && is_nan(y))) continue;
        if (std::isfinite(std::abs(y)) && std::abs(x - y) <= tolerance * (1 + std::abs(y))) continue;
        text << "element " << i << " of shape " << got.shape() << " is " << +got.data()[i] << ", not "
             << +want.data()[i];
        break;
    }
    return text.str();
}

#define REAM_COMPARISON(T) template std::string mismatch(const ream::array<T>&, const ream::array<T>&, double);
#define REAM_REFERENCE(T)                                                               \
    template ream::array<T> random(const ream::shape&, unsigned);                       \
    template dense matrix_at(const ream::array<T>&, int64_t);                           \
    template ream::array<T> matrices(const ream::shape&, spectrum, symmetry, unsigned); \
    REAM_COMPARISON(T)

REAM_REFERENCE(float)
REAM_REFERENCE(double)
REAM_REFERENCE(cfloat)
REAM_REFERENCE(cdouble)
REAM_COMPARISON(bool)
REAM_COMPARISON(std::int32_t)
REAM_COMPARISON(int64_t)

}  // namespace test
