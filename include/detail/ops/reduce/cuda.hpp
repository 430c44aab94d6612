// Reductions over any set of axes on CUDA. CUB takes long runs of elements, and other reductions are a tree with one
// launch for each level. The order of the terms depends only on the shapes, the layout and the device.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "../../cuda/cub.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The most elements that one thread folds. Rounding errors grow with this times the depth of the tree.
inline constexpr index fan_in = 32;

/// One level of the tree. Each of the `results` has `length` elements, which `parts` threads share: part p folds
/// elements p, p + parts, p + 2 parts, ….
struct reduction_level {
    /// `kept` locates the first element of each result, and `folded` each element of the first result.
    strided<1> kept, folded;
    index results, length, parts;
    /// If true, neighbouring threads take neighbouring parts, and otherwise neighbouring results. The choice follows
    /// which of the two lie closer in memory.
    bool parts_first;
    /// The level's output. Thread i writes element i.
    char* to;
};

template <class Function, class T>
struct reduce_thread {
    using V = lanes::lane<T, 1>;
    reduction_level level;
    number_cell identity;

    REAM_INLINE void operator()(index i) const {
        const index result = level.parts_first ? i / level.parts : i % level.results;
        const index part = level.parts_first ? i % level.parts : i / level.results;
        lanes::store(level.to + i * index{sizeof(T)}, level.length == 0 ? identity_in(identity) : fold(result, part));
    }

    [[nodiscard]] REAM_INLINE V fold(index result, index part) const {
        const index shift = level.kept.at(result) - level.kept.starts[0];
        V total = lanes::load<V>(level.folded.at(part) + shift);
        for (index k = part + level.parts; k < level.length; k += level.parts) {
            total = Function::apply(total, lanes::load<V>(level.folded.at(k) + shift));
        }
        return total;
    }

    [[nodiscard]] REAM_INLINE static V identity_in(const number_cell& cell) {
        V x;
        __builtin_memcpy(&x, cell.bytes, sizeof x);
        return x;
    }
};

/// Plans a level that reduces `x`. The last level writes to `to`, and any other to new scratch.
[[nodiscard]] inline reduction_level level_over(job& j, const strided_layout& x, axis_set axes, char* to) {
    const strided<1> kept({x}, ~axes), folded({x}, axes);
    const index parts = std::max<index>((folded.size() + fan_in - 1) / fan_in, 1);
    const bool parts_first = kept.rank == 0 || std::abs(folded.strides[0]) < std::abs(kept.strides[0]);
    if (parts > 1) to = j.scratch<char>(kept.size() * parts * x.element_bytes);
    return {kept, folded, kept.size(), folded.size(), parts, parts_first, to};
}

/// CUB's view of the input: all the elements of the first result, then those of the second, and so on.
template <class V>
struct folded_element {
    strided<1> kept, folded;
    index length;

    REAM_INLINE V operator()(index i) const {
        return lanes::load<V>(folded.at(i % length) + (kept.at(i / length) - kept.starts[0]));
    }
};

struct multiple_of {
    index factor;

    REAM_INLINE index operator()(index i) const { return i * factor; }
};

template <class Function, class V>
struct fold_of_two {
    REAM_INLINE V operator()(V a, V b) const { return Function::apply(a, b); }
};

/// Reduces with CUB if there is one result of many elements, or enough long, contiguous runs to give each a block.
/// Otherwise returns false. The choice depends on the node's whole result, so that every chunk chooses alike.
template <class Function, class T>
[[nodiscard]] bool reduce_by_cub(job& j, const reduce_op<Function, T>& op) {
    using V = lanes::lane<T, 1>;
    constexpr index least_length = 4096, least_blocks = 64;
    const strided<1> kept({j.input(0)}, ~op.axes), folded({j.input(0)}, op.axes);
    const index length = folded.size(), results = j.source().outputs()[0].shape.size();
    const bool fills_blocks =
        results >= least_blocks && results <= std::numeric_limits<int>::max() && folded.strides[0] == sizeof(T);
    if (length < least_length || (results > 1 && !fills_blocks)) return false;
    const auto elements = values_of(folded_element<V>{kept, folded, length});
    const auto bounds = values_of(multiple_of{length});
    auto* const to = reinterpret_cast<V*>(j.output().data());
    const V nothing = reduce_thread<Function, T>::identity_in(op.identity);
    const fold_of_two<Function, V> fold;
    call_cub(j, results == 1 ? "cub::DeviceReduce" : "cub::DeviceSegmentedReduce", [&](void* room, std::size_t& bytes) {
        return results == 1
                   ? cub::DeviceReduce::Reduce(room, bytes, elements, to, length, fold, nothing, j.stream())
                   : cub::DeviceSegmentedReduce::Reduce(room, bytes, elements, to, static_cast<int>(kept.size()),
                                                        bounds, bounds + 1, fold, nothing, j.stream());
    });
    return true;
}

template <class Function, class T>
struct lowering<reduce_op<Function, T>> {
    static void run(const reduce_op<Function, T>& op, job& j) {
        if (j.output().size() == 0) return;
        if constexpr (is_inexact<T>) {
            if (reduce_by_cub(j, op)) return;
        }
        reduction_level level = level_over(j, j.input(0), op.axes, j.output().data());
        while (true) {
            j.launch(level.results * level.parts, reduce_thread<Function, T>{level, op.identity});
            if (level.parts == 1) return;
            const shape written =
                level.parts_first ? shape{level.results, level.parts} : shape{level.parts, level.results};
            const axis_set parts_axis = only(level.parts_first ? column_axis : row_axis);
            level = level_over(j, row_major(level.to, written, sizeof(T)), parts_axis, j.output().data());
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
