// Random batches from a seed. Each function returns an array on the host, of shape `extents`, whose element type `T` is
// `float`, `double` or the `std::complex` of either. There is no global state: the same seed gives the same numbers on
// any platform, up to rounding, so batches that should be independent need different seeds. The generator is
// SplitMix64, which is not suitable for cryptography.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "../detail/base/traps.hpp"
#include "qr.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// SplitMix64 (Steele, Lea and Flood, 2014). The distributions of `<random>` are not used, because their numbers differ
/// from one standard library to another.
class random_stream {
public:
    explicit random_stream(std::uint64_t seed) noexcept : state_(mixed(seed)) {}

    /// A multiple of 2⁻⁵³ in [0, 1).
    [[nodiscard]] double uniform() noexcept {
        return static_cast<double>(mixed(state_ += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
    }

    /// The Box–Muller transform gives two normal numbers. A complex T uses both, and a real T the first.
    template <class T>
    [[nodiscard]] T normal() noexcept {
        const double radius = std::sqrt(-std::log(1 - uniform())), angle = 6.283185307179586 * uniform();
        if constexpr (is_complex<T>) {
            return T(std::polar(radius, angle));
        } else {
            return static_cast<T>(std::sqrt(2.0) * radius * std::cos(angle));
        }
    }

private:
    [[nodiscard]] static std::uint64_t mixed(std::uint64_t z) noexcept {
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    std::uint64_t state_;
};

template <class T, class Draw>
[[nodiscard]] array<T> drawn(const shape& extents, Draw draw) {
    static_assert(is_inexact<T>, "ream: random batches are of float, double or complex");
    const masked_traps masked;
    auto result = array_access::uninitialised<array<T>>(extents);
    T* const data = result.data();
    for (std::int64_t i = 0, size = result.size(); i < size; ++i) data[i] = draw(i);
    return result;
}

}  // namespace detail

/// Normally distributed numbers, with mean 0 and variance 1. A complex number has variance ½ in each part.
template <class T>
[[nodiscard]] array<T> random_normal(const shape& extents, std::uint64_t seed) {
    detail::random_stream stream(seed);
    return detail::drawn<T>(extents, [&](std::int64_t /*i*/) { return stream.normal<T>(); });
}

/// Numbers that are uniformly distributed in [low, high). Each part of a complex number is drawn from that range.
/// @throws shape_error unless `low` is below `high` and both are finite, after rounding to the precision of `T`.
template <class T>
[[nodiscard]] array<T> random_uniform(const shape& extents, std::uint64_t seed, double low = 0, double high = 1) {
    using R = detail::real_t<T>;
    const detail::masked_traps masked;
    const auto first = static_cast<R>(low), end = static_cast<R>(high);
    if (!(first < end) || !std::isfinite(first) || !std::isfinite(end)) {
        detail::fail("random_uniform", "low must be below high, and both finite, in the element type");
    }
    const R last = std::nextafter(end, first);
    detail::random_stream stream(seed);
    const auto part = [&] {
        const double u = stream.uniform();
        return std::clamp(static_cast<R>((1 - u) * low + u * high), first, last);
    };
    return detail::drawn<T>(extents, [&](std::int64_t /*i*/) {
        if constexpr (detail::is_complex<T>) {
            return T{part(), part()};
        } else {
            return part();
        }
    });
}

/// Matrices with orthonormal columns, or orthonormal rows if they are wide, from the uniform (Haar) distribution. Half
/// of the real square ones are reflections, with determinant −1.
/// @param extents (…, m, n).
template <class T>
[[nodiscard]] array<T> random_orthogonal(const shape& extents, std::uint64_t seed) {
    detail::require_matrices("random_orthogonal", "the result", extents);
    const std::int64_t m = detail::rows(extents), n = detail::cols(extents);
    // With LAPACK's choice of signs, Q would not be uniformly distributed (Mezzadri, 2007).
    const auto tall = random_normal<T>(detail::with_matrix(extents, std::max(m, n), std::min(m, n)), seed);
    const auto q = qr(tall, positive_diagonal).q;
    return m < n ? array<T>(transpose(q)) : array<T>(q);
}

/// Positive definite matrices with a given condition number. They are exactly Hermitian, and their eigenvectors are
/// uniformly distributed. The largest eigenvalue is 1 and, if n > 1, the smallest is 1 / `condition`. The logarithms of
/// the others are uniformly distributed between those two.
/// @param extents (…, n, n).
/// @throws shape_error if `condition` is below 1, or above 1 / (4 n ε), where rounding could make a matrix indefinite.
template <class T>
[[nodiscard]] array<T> random_positive_definite(const shape& extents, std::uint64_t seed, double condition = 10) {
    using R = detail::real_t<T>;
    detail::require_square("random_positive_definite", "the result", extents);
    const std::int64_t n = detail::rows(extents);
    const detail::masked_traps masked;
    if (!(condition >= 1 && condition * 4 * static_cast<double>(n) * std::numeric_limits<R>::epsilon() <= 1)) {
        detail::fail("random_positive_definite", "the condition must be at least 1, and at most 1 / (4 n epsilon), ",
                     "above which rounding could make a matrix of shape ", extents, " indefinite");
    }
    detail::random_stream stream(~seed);
    const auto values = detail::drawn<R>(detail::with_matrix(extents, 1, n), [&](std::int64_t i) {
        return static_cast<R>(std::pow(condition, i % n == 0 ? 0 : i % n == 1 ? -1 : -stream.uniform()));
    });
    const auto q = random_orthogonal<T>(extents, seed);
    return detail::hermitian_part(matmul(q * values, conj_transpose(q)));
}

}  // namespace ream::inline REAM_TARGET
