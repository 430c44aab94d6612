// Copies matrices into the form that a library routine takes, and copies its results out. The libraries promise nothing
// about NaN or infinity. So a matrix that holds any gets a failed status and is replaced by an identity before the
// call, and its results are set to NaN afterwards.
#pragma once

#include <cstdint>

#include "batch.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Which stored entries define a matrix. A unit triangle has ones on its diagonal. A Hermitian matrix is its lower
/// triangle, mirrored, with a real diagonal.
enum class reading : std::uint8_t { whole, lower, upper, unit_lower, unit_upper, hermitian };

/// Entry (i, k) of the matrix that `how` defines. No stored entry outside that part is read.
template <class V>
[[nodiscard]] REAM_INLINE V read_entry(lanes::matrix<V> a, reading how, index i, index k) {
    switch (how) {
        case reading::lower: return k <= i ? a(i, k) : V(0);
        case reading::upper: return k >= i ? a(i, k) : V(0);
        case reading::unit_lower: return k < i ? a(i, k) : V(i == k);
        case reading::unit_upper: return k > i ? a(i, k) : V(i == k);
        case reading::hermitian: return k < i ? a(i, k) : k > i ? lanes::conj(a(k, i)) : V(lanes::real(a(i, i)));
        default: return a(i, k);
    }
}

template <class T>
struct flag_thread {
    batch<T> a;
    reading how;
    std::int32_t* status;

    // Several threads of one item may write its status at once, but they all write the same value.
    REAM_INLINE void operator()(index item, index i, index k) const {
        if (!lanes::is_finite(read_entry(a[item], how, i, k))) status[item] = status_not_finite;
    }
};

inline void clear_statuses(job& j) { j.clear(statuses(j), j.items() * index{sizeof(std::int32_t)}); }

/// Sets every status: `status_not_finite` where the entries read hold NaN or infinity, and otherwise 0.
template <class T>
void flag_non_finite(job& j, const batch<T>& a, reading how) {
    clear_statuses(j);
    for_each_element(j, a.rows, a.cols, flag_thread<T>{a, how, statuses(j)});
}

template <class T>
struct staging_thread {
    using V = lanes::lane<T, 1>;
    batch<T> from, to;
    reading how;
    /// Null if statuses are to be ignored.
    const std::int32_t* status;

    REAM_INLINE void operator()(index item, index i, index k) const {
        const bool failed = status != nullptr && status[item] != 0;
        to[item].set(i, k, failed ? lanes::poison<V>() : read_entry(from[item], how, i, k));
    }
};

/// Fills `to` from the top left of `from`, whatever the statuses.
template <class T>
void copy_matrices(job& j, const batch<T>& from, const batch<T>& to, reading how = reading::whole) {
    for_each_element(j, to.rows, to.cols, staging_thread<T>{from, to, how, nullptr});
}

template <class T>
struct intake_thread {
    using V = lanes::lane<T, 1>;
    enum class pass : std::uint8_t { copy, in_place, replace_failed };
    batch<T> from, to;
    reading how;
    std::int32_t* status;
    pass current;

    REAM_INLINE void operator()(index item, index i, index k) const {
        if (current == pass::replace_failed) {
            if (status[item] != 0) to[item].set(i, k, V(i == k));
            return;
        }
        const V x = read_entry(from[item], how, i, k);
        if (!lanes::is_finite(x)) status[item] = status_not_finite;
        // In place, an entry that is already right is not written: other threads are reading the lower triangle of a
        // Hermitian matrix.
        const bool is_there = how == reading::whole || (how == reading::hermitian && k < i);
        if (current == pass::copy || !is_there) to[item].set(i, k, x);
    }
};

/// Sets every status as `flag_non_finite` does, and fills `to` with what is read, or an identity for a failed item.
/// `to` has the size of `from`, and is the same batch if the job owns its input.
template <class T>
void copy_in(job& j, const batch<T>& from, const batch<T>& to, reading how = reading::whole) {
    using pass = typename intake_thread<T>::pass;
    clear_statuses(j);
    for (const pass p : {j.given().owns_input ? pass::in_place : pass::copy, pass::replace_failed}) {
        for_each_element(j, to.rows, to.cols, intake_thread<T>{from, to, how, statuses(j), p});
    }
}

/// As `copy_in`, into packed column-major scratch.
template <class T>
[[nodiscard]] batch<T> checked_copy(job& j, const batch<T>& from, reading how = reading::whole) {
    const batch<T> to = packed<T>(j, from.rows, from.cols);
    copy_in(j, from, to, how);
    return to;
}

/// As `checked_copy` of the job's input, but in place if the job owns that input. It is for a lowering whose
/// `factors_in` is column-major.
template <class T>
[[nodiscard]] batch<T> checked_input(job& j, reading how = reading::whole) {
    const batch<T> a = input<T>(j, 0);
    if (!j.given().owns_input) return checked_copy(j, a, how);
    copy_in(j, a, a, how);
    return a;
}

/// Fills `to` from the top left of `from`, or with NaN for a failed item. The two may be the same batch, unless `how`
/// is `hermitian`.
template <class T>
void copy_out(job& j, const batch<T>& from, const batch<T>& to, reading how = reading::whole) {
    for_each_element(j, to.rows, to.cols, staging_thread<T>{from, to, how, statuses(j)});
}

struct info_thread {
    const int* info;
    std::int32_t* status;
    int code;

    REAM_INLINE void operator()(index item) const {
        if (status[item] == 0 && info[item] != 0) status[item] = code != 0 ? code : info[item];
    }
};

/// Fails each item that has not failed yet and whose `info` from a library is not zero. The status is `code`, or if
/// that is 0 the info itself, which is then the position of a pivot.
inline void merge_info(job& j, const int* info, int code = 0) {
    j.launch(j.items(), info_thread{info, statuses(j), code});
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
