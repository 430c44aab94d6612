// Literals of generic numbers: fixed pseudo-random directions and cotangents, in which nothing cancels by accident.
#pragma once

#include <cstdint>

#include "../base/generic_number.hpp"
#include "../graph/leaves.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A literal of generic numbers times `size`, or of zeros if the type is bool or an integer. Each `stream` gives other
/// numbers. The matrices of a batch overlap in memory, so a batch takes little room.
[[nodiscard, gnu::noinline]] inline value make_generic(const result_type& type, std::uint64_t stream, double size = 1) {
    const shape& s = type.shape;
    if (!type.element.is_inexact() || s.size() == 0) return make_zeros(type);
    // Each batch axis has a stride of its own, so that items (i, j) and (j, i) differ.
    std::int64_t count = rows(s) * cols(s);
    for (int axis = first_batch_axis; axis < s.rank(); ++axis) count += (extent(s, axis) - 1) * (axis - 1);
    value literal = make_literal(type, static_cast<std::size_t>(count) * type.element.bytes);
    strided_layout& layout = storage_of(literal).layout;
    for (int axis = first_batch_axis; axis < s.rank(); ++axis) {
        layout.stride[axis] = extent(s, axis) == 1 ? 0 : std::int64_t{axis - 1} * type.element.bytes;
    }
    for (std::int64_t i = 0; i < count * (type.element.bytes / type.element.real_bytes()); ++i) {
        const double number = size * generic_number((stream << 40) + static_cast<std::uint64_t>(i));
        if (type.element.is_single_precision()) {
            reinterpret_cast<float*>(layout.base)[i] = static_cast<float>(number);
        } else {
            reinterpret_cast<double*>(layout.base)[i] = number;
        }
    }
    return literal;
}

}  // namespace ream::inline REAM_TARGET::detail
