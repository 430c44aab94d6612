// Shares work out among OpenMP's threads, if there are any.
#pragma once

#include <cstdint>

#include "../base/traps.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ream::inline REAM_TARGET::detail::host {

/// How many threads new work may use. Inside the caller's own parallel region, that is 1.
[[nodiscard]] inline int available_threads() noexcept {
#ifdef _OPENMP
    return omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
#else
    return 1;
#endif
}

/// Calls f(i) for each i below `count`, on several threads if `pays` is set. f must not throw.
template <class Function>
void for_each_part(std::int64_t count, [[maybe_unused]] bool pays, const Function& f) {
#ifdef _OPENMP
    if (pays && count > 1 && available_threads() > 1) {
        const callers_traps for_new_threads;
#pragma omp parallel
        {
            const masked_traps masked;
#pragma omp for schedule(static) nowait
            for (std::int64_t i = 0; i < count; ++i) f(i);
        }
        return;
    }
#endif
    for (std::int64_t i = 0; i < count; ++i) f(i);
}

/// Cuts `length` into parts of `size`. A remainder shorter than `least` joins the last full part.
struct parts_of {
    std::int64_t length, size, least;

    [[nodiscard]] std::int64_t count() const noexcept { return (length - least) / size + 1; }
    [[nodiscard]] std::int64_t length_of(std::int64_t part) const noexcept {
        return part + 1 == count() ? length - part * size : size;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
