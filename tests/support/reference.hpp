// Seeded test matrices, and plain arithmetic in long double to judge results by. Nothing here uses ream's kernels.
#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <ream/core.hpp>

namespace test {

using cfloat = std::complex<float>;
using cdouble = std::complex<double>;

template <class T>
inline constexpr double epsilon = std::numeric_limits<ream::detail::real_t<T>>::epsilon();

/// Standard normal entries.
template <class T>
ream::array<T> random(const ream::shape& s, unsigned seed);

/// One matrix, with a range that no square of a double overflows.
struct dense {
    using entry = std::complex<long double>;

    std::int64_t rows = 0, cols = 0;
    std::vector<entry> entries;

    dense(std::int64_t row_count, std::int64_t col_count);
    entry& operator()(std::int64_t i, std::int64_t j) { return entries.data()[i * cols + j]; }
    const entry& operator()(std::int64_t i, std::int64_t j) const { return entries.data()[i * cols + j]; }
};

dense identity(std::int64_t n);
/// The diagonal matrix of a column.
dense diagonal_of(const dense& column);
dense adjoint(const dense& a);
dense operator*(const dense& a, const dense& b);
dense operator-(const dense& a, const dense& b);
/// The largest column sum of moduli; NaN if any entry is.
long double norm1(const dense& a);

/// Matrix `item` of a batch, counted flat.
template <class T>
dense matrix_at(const ream::array<T>& a, std::int64_t item);

/// ‖error‖ / (n ε scale), the ratio that LAPACK's tests hold below 30.
template <class T>
double scaled_error(const dense& error, long double scale) {
    const long double size = norm1(error);
    const auto n = static_cast<long double>(std::max<std::int64_t>({error.rows, error.cols, 1}));
    return size == 0 ? 0 : static_cast<double>(size / (n * epsilon<T> * scale));
}

/// How the singular values of a test matrix lie.
enum class spectrum { random, graded, clustered, rank_deficient, near_overflow, near_underflow };
inline constexpr spectrum all_spectra[] = {spectrum::random,         spectrum::graded,        spectrum::clustered,
                                           spectrum::rank_deficient, spectrum::near_overflow, spectrum::near_underflow};
enum class symmetry { general, hermitian, positive };

/// Matrices U S Vᴴ with random unitary factors. Graded ones have condition 1/√ε.
template <class T>
ream::array<T> matrices(const ream::shape& s, spectrum kind, symmetry form, unsigned seed);

/// A size, and a batch length to try it at.
struct trial {
    std::int64_t n, batch;
    spectrum kind;
};
/// Every size from 0 to 70 and a few to 300, with batches either side of a register, through every spectrum.
std::vector<trial> trials();
/// One column, a few, and enough for BLAS.
inline std::int64_t columns_for(const trial& t) {
    const std::int64_t choices[] = {1, 3, 0, 9, 2};
    return choices[(t.n + static_cast<std::int64_t>(t.kind) * 2 + t.n / 6) % 5];
}

/// Empty if shapes match and |got - want| <= tolerance (1 + |want|) everywhere, NaN matching NaN; else what differs.
template <class T>
std::string mismatch(const ream::array<T>& got, const ream::array<T>& want, double tolerance);

}  // namespace test
