// Reads, or adds to, run-time positions along an axis, on CUDA. Adding sorts the positions, and so needs no atomics.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

#include "../../cuda/cub.hpp"
#include "../../cuda/finding.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Indices into an axis of extent `length`.
struct positions {
    const char* data;
    index stride, count, length;

    /// Index k, counted from the start of the axis. An index that is out of range stays out of range.
    [[nodiscard]] REAM_INLINE index operator[](index k) const {
        const index i = *reinterpret_cast<const index*>(data + k * stride);
        return i < 0 ? i + length : i;
    }
};

/// Prepares the sort: writes each position as a key, and its place in the list of indices. Every position that is out
/// of range gets the key `length`, and so sorts last.
struct key_thread {
    positions picks;
    std::uint64_t* keys;
    index* entries;

    REAM_INLINE void operator()(index k) const {
        keys[k] = lanes::smaller(static_cast<std::uint64_t>(picks[k]), static_cast<std::uint64_t>(picks.length));
        entries[k] = k;
    }
};

/// The positions in ascending order (`keys`), and the place of each in the list of indices (`entries`). Equal positions
/// keep their order.
struct sorted_positions {
    const std::uint64_t* keys;
    const index* entries;
    index count;

    /// A template, so that only a program which sorts compiles CUB's kernels.
    template <class Key = std::uint64_t>
    [[nodiscard]] static sorted_positions of(job& j, const positions& picks) {
        Key *const given = j.scratch<Key>(picks.count), *const keys = j.scratch<Key>(picks.count);
        index *const numbers = j.scratch<index>(picks.count), *const entries = j.scratch<index>(picks.count);
        if (picks.count == 0) return {keys, entries, 0};
        j.launch(picks.count, key_thread{picks, given, numbers});
        const auto bits = static_cast<int>(std::bit_width(static_cast<Key>(picks.length) | 1));
        call_cub(j, "cub::DeviceRadixSort", [&](void* room, std::size_t& bytes) {
            return cub::DeviceRadixSort::SortPairs(room, bytes, given, keys, numbers, entries, picks.count, 0, bits,
                                                   j.stream());
        });
        return {keys, entries, picks.count};
    }

    /// The first place whose position is not below i.
    [[nodiscard]] REAM_INLINE index search(index i) const {
        index begin = 0;
        for (index end = count; begin < end;) {
            const index middle = begin + (end - begin) / 2;
            static_cast<index>(keys[middle]) < i ? begin = middle + 1 : end = middle;
        }
        return begin;
    }
};

/// Maps the number of an output element to its address, and to its position along one axis.
struct along_axis {
    /// The output, and the node's input at position 0 of the axis.
    strided<2> both;
    /// The output's extent along the axis, its number of elements per step of the axis, and the input's stride along
    /// the axis.
    index extent, inner, stride;

    along_axis(const strided_layout& out, const strided_layout& first_of_input, int axis, index input_stride)
        : both({out, first_of_input}),
          extent(out.extent[axis]),
          inner(std::accumulate(out.extent, out.extent + axis, index{1}, std::multiplies())),
          stride(input_stride) {}

    REAM_INLINE index locate(index flat, char** at) const {
        both.locate(flat, at);
        return flat / inner % extent;
    }
};

template <class T>
struct take_thread {
    using V = lanes::lane<T, 1>;
    along_axis out;
    positions picks;

    REAM_INLINE void operator()(index flat) const {
        char* at[2];
        const index i = picks[out.locate(flat, at)];
        lanes::store(at[0], i >= 0 && i < picks.length ? lanes::load<V>(at[1] + i * out.stride) : V(false));
    }
};

/// Each thread adds up the terms of one output element. So that no thread is left with most of the list, a first launch
/// (`sums_spans`) adds up each span of the sorted list that holds only a single position.
template <class T>
struct add_at_thread {
    using V = lanes::lane<T, 1>;
    static constexpr index span = 1024;

    along_axis out;
    sorted_positions sorted;
    /// The results of the first launch. They are row-major and shaped like the output, but with one position of the
    /// axis for each span.
    V* span_sums;
    bool sums_spans;

    REAM_INLINE void operator()(index flat) const {
        char* at[2];
        const index i = out.locate(flat, at), spans = sorted.count / span;
        const index begin = sums_spans ? i * span : sorted.search(i),
                    end = sums_spans ? begin + span : sorted.search(i + 1);
        if (sums_spans && sorted.keys[begin] != sorted.keys[end - 1]) return;
        const V* const own_sums = span_sums + flat / out.inner / out.extent * spans * out.inner + flat % out.inner;
        V x(false);
        for (index k = begin; k < end;) {
            const bool is_summed = !sums_spans && k % span == 0 && k + span <= end;
            x = lanes::add_fn::apply(
                x, is_summed ? own_sums[k / span * out.inner] : lanes::load<V>(at[1] + sorted.entries[k] * out.stride));
            k += is_summed ? span : 1;
        }
        lanes::store(at[0], x);
    }
};

/// Checks that the indices are in range. A literal list is in host memory and is checked there, which avoids a
/// synchronisation.
inline void check_positions(job& j, index length) {
    const node& given = j.source().inputs()[1].producer();
    if (given.kind() != node_kind::literal) {
        if (j.rehearsing() != nullptr) j.rehearsing()->checks_indices = true;
        return find_outside<index>(j, j.input(1), -length, length);
    }
    const strided_layout& list = given.parameters<storage>().layout;
    for (index k = 0; k < list.extent[0] && j.rehearsing() != nullptr; ++k) {
        const index i = *reinterpret_cast<const index*>(list.data() + k * list.stride[0]);
        if (i < -length || i >= length) fail_index(i, length);
    }
}

template <class T, bool Adds>
struct lowering<take_op<T, Adds>> {
    static void run(const take_op<T, Adds>& op, job& j) {
        const strided_layout &indices = j.input(1), &out = j.output();
        strided_layout x = j.input(0);
        const positions picks{indices.data(), indices.stride[0], indices.extent[0], (Adds ? out : x).extent[op.axis]};
        check_positions(j, picks.length);
        const index stride = std::exchange(x.stride[op.axis], 0);
        x.extent[op.axis] = 1;
        if constexpr (Adds) {
            const sorted_positions sorted = sorted_positions::of(j, picks);
            strided_layout spans = out;
            spans.extent[op.axis] = picks.count / add_at_thread<T>::span;
            auto* const sums = j.scratch<lanes::lane<T, 1>>(spans.size());
            spans = dense_like(spans, reinterpret_cast<char*>(sums));
            j.launch(spans.size(), add_at_thread<T>{{spans, x, op.axis, stride}, sorted, sums, true});
            j.launch(out.size(), add_at_thread<T>{{out, x, op.axis, stride}, sorted, sums, false});
        } else {
            j.launch(out.size(), take_thread<T>{{out, x, op.axis, stride}, picks});
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
