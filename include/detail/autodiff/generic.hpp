// Numbers with no pattern, the same in every run, in which nothing cancels by accident.
#pragma once

#include <cstdint>

#include "../graph/leaves.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Entry i of a fixed sequence in ±[0.5, 1.5), by the mixing function of SplitMix64.
[[nodiscard]] constexpr double generic_number(std::uint64_t i) noexcept {
    std::uint64_t bits = (i + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    const double size = 0.5 + static_cast<double>(bits >> 11) * 0x1p-53;
    return (bits >> 10 & 1) != 0 ? size : -size;
}

/// A literal of such numbers, or of zeros for a mask or an integer. Its matrices overlap, so a batch costs little.
[[nodiscard, gnu::noinline]] inline value make_generic(const result_type& type, std::uint64_t stream) {
    const shape& s = type.shape;
    if (!type.element.inexact || s.size() == 0) return make_zeros(type);
    // Each batch axis has a step of its own, so that items (i, j) and (j, i) differ.
    std::int64_t count = rows(s) * cols(s);
    for (int axis = first_batch_axis; axis < s.rank(); ++axis) count += (extent(s, axis) - 1) * (axis - 1);
    value literal = make_literal(type, static_cast<std::size_t>(count) * type.element.bytes);
    tensor& layout = storage_of(literal).layout;
    for (int axis = first_batch_axis; axis < s.rank(); ++axis) {
        layout.stride[axis] = extent(s, axis) == 1 ? 0 : std::int64_t{axis - 1} * type.element.bytes;
    }
    for (std::int64_t i = 0; i < count * (type.element.bytes / type.element.real_bytes); ++i) {
        const double number = generic_number((stream << 40) + static_cast<std::uint64_t>(i));
        if (type.element.real_bytes == sizeof(float)) {
            reinterpret_cast<float*>(layout.base)[i] = static_cast<float>(number);
        } else {
            reinterpret_cast<double*>(layout.base)[i] = number;
        }
    }
    return literal;
}

}  // namespace ream::inline REAM_TARGET::detail
