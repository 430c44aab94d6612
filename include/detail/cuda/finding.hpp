// Searches statuses or indices on the device for values that are out of range. The result is one small record, a
// `finding`, which the host reads when the program has run.
#pragma once

#include <cstdint>

#include "job.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// A summary of the integers that lay outside their range. A record of all zeros means that there were none.
struct finding {
    using counter = unsigned long long;  // as CUDA's atomics spell it

    counter count;
    /// The bitwise complement of the first bad position. An atomic maximum, starting from zero, then keeps the least
    /// position. A generated kernel stores the complement of a `failure_key` here instead.
    counter not_first;
    /// The integer at that position.
    index value;
    /// The end of the range.
    index limit;

    [[nodiscard]] REAM_INLINE index first() const { return static_cast<index>(~not_first); }

    REAM_INLINE void add(index position) {
        const counter key = ~static_cast<counter>(position);
#ifdef __CUDA_ARCH__
        atomicAdd(&count, counter{1});
        atomicMax(&not_first, key);
#else
        ++count;
        not_first = key > not_first ? key : not_first;
#endif
    }
};

template <class Integer>
struct range_thread {
    strided<1> values;
    index begin, end;
    /// The values are positions [first, first + count) of the whole batch.
    index first, count;
    finding* found;
    /// Set for the second launch, in which one thread fetches the value at the first bad position.
    bool concludes;

    [[nodiscard]] REAM_INLINE index at(index i) const { return *reinterpret_cast<const Integer*>(values.at(i)); }

    REAM_INLINE void operator()(index i) const {
        if (!concludes) {
            if (at(i) < begin || at(i) >= end) found->add(first + i);
        } else if (found->count > 0 && found->first() >= first && found->first() < first + count) {
            found->value = at(found->first() - first);
            found->limit = end;
        }
    }
};

/// Notes in the job's finding which values are not in [begin, end).
template <class Integer>
void find_outside(job& j, const strided_layout& values, index begin, index end) {
    if (values.size() == 0) return;
    range_thread<Integer> body{strided<1>({values}), begin, end, j.given().first_item, values.size(), j.found(), false};
    j.launch(values.size(), body);
    body.concludes = true;
    j.launch(1, body);
}

[[noreturn, gnu::cold]] inline void fail_index(index i, index length) {
    fail("take", "index ", i, " is out of range for an axis of extent ", length);
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
