// Calls BLAS and LAPACK by their Fortran symbols, with 32-bit integers, so that no vendor's header is needed.
#pragma once

#ifdef REAM_HAS_LAPACK

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "../base/per_thread.hpp"
#include "matrix.hpp"
#include "memory.hpp"

namespace ream::inline REAM_TARGET::detail::host::lapack {

template <class Argument>
[[nodiscard]] auto* by_address(Argument& argument) noexcept {
    if constexpr (std::is_pointer_v<Argument>) {
        return argument;
    } else {
        static_assert(std::is_same_v<Argument, int> || std::is_same_v<Argument, char> || is_inexact<Argument>);
        return &argument;
    }
}

/// Fortran takes every argument by address, followed by a hidden length for each character argument. Four lengths are
/// always passed, and a routine ignores any that it does not expect.
template <class... Arguments>
void call(void (*routine)(), Arguments... arguments) {
    using length = std::size_t;
    reinterpret_cast<void (*)(decltype(by_address(arguments))..., length, length, length, length)>(routine)(
        by_address(arguments)..., 1, 1, 1, 1);
}

#define REAM_TEXT(x) #x
#define REAM_SYMBOL(prefix, name) __asm__(REAM_TEXT(prefix) #name "_")

/// Declares `name<T>(arguments...)`, given the routines for float, double and their complex types.
#define REAM_FORTRAN_ROUTINE(name, s, d, c, z)                                                               \
    void name##_s() REAM_SYMBOL(__USER_LABEL_PREFIX__, s);                                                   \
    void name##_d() REAM_SYMBOL(__USER_LABEL_PREFIX__, d);                                                   \
    void name##_c() REAM_SYMBOL(__USER_LABEL_PREFIX__, c);                                                   \
    void name##_z() REAM_SYMBOL(__USER_LABEL_PREFIX__, z);                                                   \
    template <class T, class... Arguments>                                                                   \
    void name(Arguments... arguments) {                                                                      \
        constexpr bool single = sizeof(real_t<T>) == 4;                                                      \
        call(is_complex<T> ? (single ? name##_c : name##_z) : (single ? name##_s : name##_d), arguments...); \
    }

/// Whether a matrix is within reach of 32-bit extents and offsets.
[[nodiscard]] inline bool fits(const lanes::matrix_layout& m) noexcept {
    return m.rows > 0 && m.cols > 0 && m.rows <= std::numeric_limits<int>::max() / m.cols;
}

/// The calling thread's workspace number `slot`, of eight. They only grow, so a plan's later runs allocate nothing.
[[nodiscard]] inline char* workspace_bytes(int slot, std::int64_t bytes) {
    thread_local std::array<buffer, 8>* slots = nullptr;
    return per_thread(slots).data()[slot].reserve(bytes);
}
template <class T>
[[nodiscard]] T* workspace(int slot, std::int64_t count) {
    return reinterpret_cast<T*>(workspace_bytes(slot, count * std::int64_t{sizeof(T)}));
}

/// A packed column-major matrix in a workspace.
template <class T>
struct dense {
    using V = lanes::lane<T, 1>;

    T* data;
    int rows, cols, leading;

    dense(int slot, std::int64_t row_count, std::int64_t col_count)
        : data(workspace<T>(slot, row_count * col_count)),
          rows(static_cast<int>(row_count)),
          cols(static_cast<int>(col_count)),
          leading(std::max(rows, 1)) {}
    dense(int slot, lanes::matrix<V> from) : dense(slot, from.rows, from.cols) { copy(from, view()); }

    [[nodiscard]] lanes::matrix<V> view() const noexcept {
        return {reinterpret_cast<char*>(data), rows, cols, sizeof(T), leading * std::int64_t{sizeof(T)}};
    }

    /// Copies in blocks that stay in the cache, since one side is usually transposed.
    static void copy(lanes::matrix<V> from, lanes::matrix<V> to) {
        constexpr std::int64_t side = is_real<T> ? 64 : 16;
        for (std::int64_t i = 0; i < to.rows; i += side) {
            for (std::int64_t j = 0; j < to.cols; j += side) {
                const std::int64_t m = std::min(side, to.rows - i), n = std::min(side, to.cols - j);
                lanes::copy(from.block(i, j, m, n), to.block(i, j, m, n));
            }
        }
    }
};

/// A matrix as BLAS reads it: in place if it is column-major, in place with the flag 'T' if it is row-major, and
/// otherwise from a copy in workspace `slot`.
template <class T>
struct strided {
    T* data;
    int leading = 0;
    char transposition = 'N';

    strided(int slot, lanes::matrix<lanes::lane<T, 1>> m) : data(reinterpret_cast<T*>(m.data)) {
        if (is_column_major(m)) return;
        transposition = 'T';
        if (is_column_major(m.transposed())) return;
        const dense<T> copy(slot, m);
        data = copy.data;
        leading = copy.leading;
        transposition = 'N';
    }

private:
    bool is_column_major(lanes::matrix<lanes::lane<T, 1>> m) noexcept {
        constexpr std::int64_t bytes = sizeof(T);
        const std::int64_t step = m.cols == 1 ? m.rows : m.col_stride / bytes;
        leading = static_cast<int>(step);
        return (m.rows == 1 || m.row_stride == bytes) && step >= m.rows && fits({step, m.cols, 0, 0});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host::lapack

#endif
