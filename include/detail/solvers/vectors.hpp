// The vector arithmetic of L-BFGS, which is in double whatever the type of the parameters.
//
// A Vector may be one thread's share of the entries, as on a device. Then each thread of a team runs the whole search,
// and they stay in step because every decision follows from a `total` or a `largest` over all of them.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "../simd/real.hpp"

namespace ream::inline REAM_TARGET::detail::vectors {

using lanes::index, lanes::larger, lanes::smaller;

/// A step s, the change y of the gradient along it, and the curvature sᵀ y. `weight` is for the two-loop recursion.
template <class Vector>
struct secant {
    Vector s, y;
    double curvature = 0, weight = 0;
};

/// A search keeps two lists of secants: its history, and the directions of its `newton_probe`.
enum class purpose : std::uint8_t { history, probe };

/// The host's Vector, whose one share is all the entries.
class whole_vector {
public:
    class secants {
    public:
        explicit secants(purpose /*unused*/) {}

        [[nodiscard]] index size() const noexcept { return std::ssize(all_); }
        [[nodiscard]] secant<whole_vector>& operator[](index k) noexcept { return all_.data()[k]; }
        [[nodiscard]] const secant<whole_vector>& operator[](index k) const noexcept { return all_.data()[k]; }
        void push_back(secant<whole_vector> last);
        void drop_first();
        void clear() noexcept;

    private:
        std::vector<secant<whole_vector>> all_;
    };

    whole_vector() = default;
    template <class R>
    whole_vector(const R* first, index count) : entries_(first, first + count) {}

    [[nodiscard]] whole_vector zeros() const {
        whole_vector made;
        made.entries_.resize(entries_.size());
        return made;
    }

    /// The number of entries in this share, and in all shares together.
    [[nodiscard]] index size() const noexcept { return std::ssize(entries_); }
    [[nodiscard]] index whole_size() const noexcept { return size(); }
    /// Where an entry of this share lies in the whole.
    [[nodiscard]] static index position(index i) noexcept { return i; }
    [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
    void clear() noexcept { entries_.clear(); }
    [[nodiscard]] double& operator[](index i) noexcept { return entries_.data()[i]; }
    [[nodiscard]] double operator[](index i) const noexcept { return entries_.data()[i]; }

    // These combine a number from each share.
    [[nodiscard]] static double total(double own) noexcept { return own; }
    [[nodiscard]] static double largest(double own) noexcept { return own; }

private:
    std::vector<double> entries_;
};

inline void whole_vector::secants::push_back(secant<whole_vector> last) { all_.push_back(std::move(last)); }
inline void whole_vector::secants::drop_first() { all_.erase(all_.begin()); }
inline void whole_vector::secants::clear() noexcept { all_.clear(); }

/// The vector of `entry(i)`, shared out as `like` is.
template <class Vector, class Entry>
REAM_PORTABLE Vector tabulate(const Vector& like, const Entry& entry) {
    Vector result = like.zeros();
    for (index i = 0; i < like.size(); ++i) result[i] = entry(i);
    return result;
}

template <class Vector, class Term>
REAM_PORTABLE double sum_over(const Vector& like, const Term& term) {
    double sum = 0;
    for (index i = 0; i < like.size(); ++i) sum += term(i);
    return like.total(sum);
}

/// Whether `test(i)` holds for any entry. It is called for every entry, so it may also change them.
template <class Vector, class Test>
REAM_PORTABLE bool any_of(const Vector& like, const Test& test) {
    return sum_over(like, [&](index i) { return test(i) ? 1.0 : 0.0; }) > 0;
}

template <class Vector>
[[gnu::noinline]] REAM_PORTABLE double dot(const Vector& a, const Vector& b) {
    return sum_over(a, [&](index i) { return a[i] * b[i]; });
}

template <class Vector>
[[gnu::noinline]] REAM_PORTABLE void add_to(Vector& a, double factor, const Vector& b) {
    for (index i = 0; i < a.size(); ++i) a[i] += factor * b[i];
}

template <class Vector>
REAM_PORTABLE Vector difference(Vector a, const Vector& b) {
    add_to(a, -1, b);
    return a;
}

template <class Vector>
[[gnu::noinline]] REAM_PORTABLE void divide(Vector& a, double divisor) {
    for (index i = 0; i < a.size(); ++i) a[i] /= divisor;
}

/// NaN if any entry is.
template <class Vector>
[[gnu::noinline]] REAM_PORTABLE double largest_magnitude(const Vector& a) {
    double largest = 0;
    for (index i = 0; i < a.size(); ++i) largest = a[i] != a[i] ? a[i] : larger(largest, std::abs(a[i]));
    return a.largest(largest);
}

/// The Euclidean norm, computed without overflow.
template <class Vector>
REAM_PORTABLE double length(Vector a) {
    const double largest = largest_magnitude(a);
    divide(a, largest);
    return largest > 0 ? largest * std::sqrt(dot(a, a)) : largest;
}

/// A device has no std::isnormal.
[[nodiscard]] REAM_INLINE bool is_normal(double x) {
    return lanes::is_finite(x) && std::abs(x) >= lanes::smallest_normal<double>;
}

}  // namespace ream::inline REAM_TARGET::detail::vectors
