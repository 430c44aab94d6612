// Strided copies of elements of any size, the steps that copy and clear, and the kernel of `reshape`, which is a copy.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "../base/config.hpp"
#include "../lanes/matrix.hpp"
#include "step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <std::size_t Bytes>
void copy_strided(char* to, std::int64_t to_stride, const char* from, std::int64_t from_stride, std::int64_t count) {
    // Unrolled, since a loop of one move runs 1.5 times as long whenever its code happens to cross a cache line.
    for (; count >= 4; count -= 4, to += 4 * to_stride, from += 4 * from_stride) {
        REAM_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Bytes);
    }
    REAM_UNROLL for (int i = 0; i < 3; ++i) {
        if (i < count) std::memcpy(to + i * to_stride, from + i * from_stride, Bytes);
    }
}

/// Writes `count` copies of one element. The last vector store may overlap the store before it.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void repeat_element(char* to, const char* from, std::int64_t count) {
#ifndef __CUDA_ARCH__
    constexpr std::int64_t width = lanes::register_bytes / Bytes, bytes = Bytes;
    if (count >= width) {
        signed_integer<Bytes> bits = 0;
        std::memcpy(&bits, from, Bytes);
        const lanes::pack<signed_integer<Bytes>, width> all(bits);
        std::int64_t i = 0;
        for (; i + 4 * width <= count; i += 4 * width) {
            REAM_UNROLL for (int k = 0; k < 4; ++k) lanes::store(to + (i + k * width) * bytes, all);
        }
        if (i == count) return;
        for (; i < count - width; i += width) lanes::store(to + i * bytes, all);
        return lanes::store(to + (count - width) * bytes, all);
    }
#endif
    copy_strided<Bytes>(to, Bytes, from, 0, count);
}

/// Copies `count` elements of `bytes` each. The strides are in bytes, and a `from_stride` of 0 repeats one element.
[[gnu::noinline]] inline void copy_run(char* to, std::int64_t to_stride, const char* from, std::int64_t from_stride,
                                       std::int64_t count, int bytes) {
    if (to_stride == bytes && from_stride == bytes) {
        std::memcpy(to, from, static_cast<std::size_t>(count * bytes));
        return;
    }
    if (to_stride == bytes && from_stride == 0) {
        if (bytes == 4) return repeat_element<4>(to, from, count);
        if (bytes == 8) return repeat_element<8>(to, from, count);
    }
    switch (bytes) {
        case 1: return copy_strided<1>(to, to_stride, from, from_stride, count);
        case 2: return copy_strided<2>(to, to_stride, from, from_stride, count);
        case 4: return copy_strided<4>(to, to_stride, from, from_stride, count);
        case 8: return copy_strided<8>(to, to_stride, from, from_stride, count);
        default: return copy_strided<16>(to, to_stride, from, from_stride, count);
    }
}

/// Calls `copy_plane(to, from)` for each plane, which is what the two innermost loops of the nest cover.
template <class CopyPlane>
void for_each_plane(const loop_nest& nest, char* to, char* from, CopyPlane copy_plane) {
    // The third loop is written out here, since `advance` costs as much as copying a small matrix.
    const bool deep = nest.rank > 2;
    const std::int64_t planes = deep ? nest.extent[2] : 1;
    const std::int64_t to_stride = deep ? nest.stride(2)[0] : 0, from_stride = deep ? nest.stride(2)[1] : 0;
    char* at[] = {to, from};
    std::int64_t position[most_loops] = {};
    do {
        for (std::int64_t i = 0; i < planes; ++i) copy_plane(at[0] + i * to_stride, at[1] + i * from_stride);
    } while (nest.advance(3, position, at));
}

template <class CopyRow>
void for_each_row(const loop_nest& nest, char* to, char* from, CopyRow copy_row) {
    const std::int64_t rows = nest.extent[1], to_stride = nest.stride(1)[0], from_stride = nest.stride(1)[1];
    for_each_plane(nest, to, from, [=](char* target, const char* source) {
        for (std::int64_t i = 0; i < rows; ++i) copy_row(target + i * to_stride, source + i * from_stride);
    });
}

/// Copies many small matrices, whose own loops are too short: one entry of 32 matrices, then the next entry, and so on.
template <std::size_t Bytes>
void copy_across_planes(const loop_nest& nest, char* to, const char* from) {
    constexpr std::int64_t block = 32;
    const int outer = nest.rank - 1;
    const std::int64_t *column = nest.stride(0), *row = nest.stride(1), rows = outer == 2 ? nest.extent[1] : 1;
    const std::int64_t to_stride = nest.stride(outer)[0], from_stride = nest.stride(outer)[1];
    for (std::int64_t left = nest.extent[outer]; left > 0;
         left -= block, to += block * to_stride, from += block * from_stride) {
        for (std::int64_t i = 0; i < rows; ++i) {
            for (std::int64_t j = 0; j < nest.extent[0]; ++j) {
                copy_strided<Bytes>(to + i * row[0] + j * column[0], to_stride, from + i * row[1] + j * column[1],
                                    from_stride, std::min(left, block));
            }
        }
    }
}

#ifdef REAM_HAS_TRANSPOSE
/// Copies rows whose source runs backwards, `Side` entries at a time. The last vector may overlap the one before it.
template <class T, int Side, int... L>
void copy_reversing(const loop_nest& nest, char* to, char* from, std::integer_sequence<int, L...> /*lanes*/) {
    using V = lanes::pack<T, Side>;
    constexpr std::int64_t bytes = sizeof(T);
    const std::int64_t last = nest.extent[0] - Side;
    for_each_row(nest, to, from, [=](char* target, const char* source) {
        const auto move = [=](std::int64_t j) {
            const V entries = lanes::load<V>(source - (j + Side - 1) * bytes);
            lanes::store(target + j * bytes, V::template shuffled<(Side - 1 - L)...>(entries, entries));
        };
        for (std::int64_t j = 0; j < last; j += Side) move(j);
        move(last);
    });
}

/// If the copy is a flip or a transpose, does it with the widest registers that it can fill, and returns true. Only the
/// size of T matters.
template <class T, int Side = lanes::native_width<T>>
[[nodiscard]] bool copy_by_shuffles(const loop_nest& nest, char* to, char* from) {
    constexpr std::int64_t bytes = sizeof(T);
    const std::int64_t *column = nest.stride(0), *row = nest.stride(1), cols = nest.extent[0], rows = nest.extent[1];
    if (column[0] != bytes) return false;
    if (column[1] == -bytes && cols >= Side) {
        copy_reversing<T, Side>(nest, to, from, std::make_integer_sequence<int, Side>{});
        return true;
    }
    if (nest.rank >= 2 && row[1] == bytes && std::min(rows, cols) >= Side) {
        for_each_plane(nest, to, from, [&](char* target, char* source) {
            lanes::copy_transposing<T, Side>({source, rows, cols, bytes, column[1]},
                                             {target, rows, cols, row[0], bytes});
        });
        return true;
    }
    if constexpr (Side > 4) return copy_by_shuffles<T, Side / 2>(nest, to, from);
    return false;
}
#endif

template <std::size_t Bytes>
[[gnu::noinline]] void copy_elements(const loop_nest& nest, char* to, char* from) {
#ifdef REAM_HAS_TRANSPOSE
    if constexpr (Bytes == 4 || Bytes == 8) {
        if (copy_by_shuffles<std::conditional_t<Bytes == 4, float, double>>(nest, to, from)) return;
    }
#endif
    const std::int64_t count = nest.extent[0], to_stride = nest.stride(0)[0], from_stride = nest.stride(0)[1];
    const bool has_small_planes = count < 8 && (nest.rank == 2 || (nest.rank == 3 && count * nest.extent[1] <= 64));
    if (has_small_planes && nest.extent[nest.rank - 1] >= 16) return copy_across_planes<Bytes>(nest, to, from);
    for_each_row(nest, to, from, [=](char* target, const char* source) {
        copy_strided<Bytes>(target, to_stride, source, from_stride, count);
    });
}

/// Copies rows of `Bytes` to 2 `Bytes` bytes, each as two moves that may overlap. A call to memcpy would take longer.
template <std::size_t Bytes>
void copy_short_rows(const loop_nest& nest, char* to, char* from, std::size_t row_bytes) {
    const std::size_t last = row_bytes - Bytes;
    for_each_row(nest, to, from, [=](char* target, const char* source) {
        std::memcpy(target, source, Bytes);
        std::memcpy(target + last, source + last, Bytes);
    });
}

/// Copies operand 1 of a nest to operand 0.
[[gnu::noinline]] inline void copy_nest(const loop_nest& nest, char* to, char* from, int bytes) {
    if (nest.stride(0)[0] != bytes || nest.stride(0)[1] != bytes) {
        switch (bytes) {
            case 1: return copy_elements<1>(nest, to, from);
            case 2: return copy_elements<2>(nest, to, from);
            case 4: return copy_elements<4>(nest, to, from);
            case 8: return copy_elements<8>(nest, to, from);
            default: return copy_elements<16>(nest, to, from);
        }
    }
    const auto row_bytes = static_cast<std::size_t>(nest.extent[0] * bytes);
    if (row_bytes >= 8 && row_bytes <= 16) return copy_short_rows<8>(nest, to, from, row_bytes);
    if (row_bytes > 16 && row_bytes <= 32) return copy_short_rows<16>(nest, to, from, row_bytes);
    if (row_bytes == 64) {
        return for_each_plane(nest, to, from, [&](char* target, const char* source) {
            copy_strided<64>(target, nest.stride(1)[0], source, nest.stride(1)[1], nest.extent[1]);
        });
    }
    for_each_row(nest, to, from, [=](char* target, const char* source) { std::memcpy(target, source, row_bytes); });
}

class copy_step final : public step {
public:
    copy_step(const loop_nest& nest, int bytes) : nest_(nest), bytes_(bytes) {}
    void run(tile& t) const override { copy_nest(nest_, nest_.starts[0].in(t), nest_.starts[1].in(t), bytes_); }

private:
    loop_nest nest_;
    int bytes_;
};

class clear_step final : public step {
public:
    /// `to` must be a whole output of a node, so that its elements are contiguous.
    clear_step(const strided_layout& to, std::int64_t width)
        : start_(to), bytes_(static_cast<std::size_t>(to.size() * width * to.element_bytes)) {}
    void run(tile& t) const override { std::memset(start_.in(t), 0, bytes_); }

private:
    place start_;
    std::size_t bytes_;
};

inline void emit_copy(const strided_layout& to, const strided_layout& from, std::int64_t width, arena& memory,
                      step_list& steps) {
    if (to.size() == 0 || to == from) return;
    const strided_layout both[] = {to, from};
    steps.append(memory.make<copy_step>(loop_nest(both, ~0U, width, memory), to.element_bytes));
}

template <>
struct kernel_family<node_kind::reshape> {
    template <class Op>
    static void bind(binding& b) {
        // The output is row-major, so it can be addressed under the input's shape.
        strided_layout to = b.input(0);
        to.base = b.output().base;
        to.offset = b.output().offset;
        to.item_stride = b.output().item_stride;
        for (std::int64_t axis = 0, stride = to.element_bytes * b.width; axis < max_rank; stride *= to.extent[axis++]) {
            to.stride[axis] = to.extent[axis] == 1 ? 0 : stride;
        }
        emit_copy(to, b.input(0), b.width, b.memory, b.steps);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
