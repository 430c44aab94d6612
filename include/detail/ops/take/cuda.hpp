// Reads, or adds to, run-time positions along an axis. Adding sorts the positions, and so needs no atomics.
#pragma once

#include <utility>

#include "../../cuda/finding.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Indices into an axis of extent `length`.
struct positions {
    const char* data;
    index stride, count, length;

    /// Counted from the start. One that is out of range stays so.
    [[nodiscard]] REAM_INLINE index operator[](index k) const {
        const index i = *reinterpret_cast<const index*>(data + k * stride);
        return i < 0 ? i + length : i;
    }

    /// The first place in [begin, end) of a sorted order whose position is not below i or, if `past`, is above i.
    [[nodiscard]] REAM_INLINE index search(const index* order, index begin, index end, index i, bool past) const {
        while (begin < end) {
            const index middle = begin + (end - begin) / 2, there = (*this)[in_order(order, middle)];
            if (there < i || (past && there == i)) {
                begin = middle + 1;
            } else {
                end = middle;
            }
        }
        return begin;
    }

    /// A null order is the given one.
    [[nodiscard]] REAM_INLINE static index in_order(const index* order, index k) {
        return order == nullptr ? k : order[k];
    }
};

/// One pass of a stable merge sort: each entry finds its place by a search in the neighbouring run.
struct merge_thread {
    positions picks;
    const index* from;
    index* to;
    index run;

    REAM_INLINE void operator()(index k) const {
        const index entry = positions::in_order(from, k), begin = k / (2 * run) * (2 * run);
        const index middle = lanes::smaller(begin + run, picks.count), end = lanes::smaller(middle + run, picks.count);
        const index rank = k < middle ? picks.search(from, middle, end, picks[entry], false)
                                      : picks.search(from, begin, middle, picks[entry], true);
        to[k + rank - middle] = entry;
    }
};

[[nodiscard]] inline const index* sorted_order(job& j, const positions& picks) {
    auto *next = j.scratch<index>(picks.count), *spare = j.scratch<index>(picks.count);
    const index* order = nullptr;
    for (index run = 1; run < picks.count; run *= 2) {
        j.launch(picks.count, merge_thread{picks, order, next, run});
        order = next;
        std::swap(next, spare);
    }
    return order;
}

/// A thread per element of the output.
template <class T, bool Adds>
struct take_thread {
    using V = lanes::lane<T, 1>;
    /// The output, and the input at position 0 of the axis.
    strided<2> both;
    positions picks;
    const index* order;
    /// The output's extent along the axis, its elements per step of that axis, and the input's stride along it.
    index extent, inner, stride;

    REAM_INLINE void operator()(index flat) const {
        char* at[2];
        both.locate(flat, at);
        const index i = flat / inner % extent;
        V x(false);
        if constexpr (Adds) {
            for (index k = picks.search(order, 0, picks.count, i, false); k < picks.count; ++k) {
                const index entry = positions::in_order(order, k);
                if (picks[entry] != i) break;
                x = lanes::add_fn::apply(x, lanes::load<V>(at[1] + entry * stride));
            }
        } else if (picks[i] >= 0 && picks[i] < picks.length) {
            x = lanes::load<V>(at[1] + picks[i] * stride);
        }
        lanes::store(at[0], x);
    }
};

/// A list in host memory is checked there, which spares the program a synchronisation.
inline void check_positions(job& j, index length) {
    const node& given = j.source().inputs()[1].producer();
    if (given.kind() != node_kind::literal) {
        if (j.rehearsing() != nullptr) j.rehearsing()->checks_indices = true;
        return find_outside<index>(j, j.input(1), -length, length);
    }
    const tensor& list = given.parameters<storage>().layout;
    for (index k = 0; k < list.extent[0] && j.rehearsing() != nullptr; ++k) {
        const index i = *reinterpret_cast<const index*>(list.data() + k * list.stride[0]);
        if (i < -length || i >= length) fail_index(i, length);
    }
}

template <class T, bool Adds>
struct lowering<take_op<T, Adds>> {
    static void run(const take_op<T, Adds>& op, job& j) {
        const tensor &indices = j.input(1), &out = j.output();
        tensor x = j.input(0);
        const positions picks{indices.data(), indices.stride[0], indices.extent[0], (Adds ? out : x).extent[op.axis]};
        check_positions(j, picks.length);
        const index stride = std::exchange(x.stride[op.axis], 0);
        x.extent[op.axis] = 1;
        const index inner = size_along(j.source().outputs()[0].shape, only(op.axis) - 1);
        const index* order = Adds ? sorted_order(j, picks) : nullptr;
        j.launch(out.size(),
                 take_thread<T, Adds>{strided<2>({out, x}), picks, order, out.extent[op.axis], inner, stride});
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
