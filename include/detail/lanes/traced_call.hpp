// The arguments with which an operation's kernel is traced into an item program.
#pragma once

#include <cstring>

#include "../simd/traced.hpp"
#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The operands hold traced lanes, and the inputs come first. Each is one matrix, or for a fused loop one element.
struct traced_call {
    codegen::builder& program;
    const void* parameters;
    char* const* data;
    const matrix_layout* layouts;
    int count;
};

/// A real number, a mask, or both parts of a complex number.
struct traced_number {
    codegen::id parts[2];
};

/// How many traced lanes an element takes.
[[nodiscard]] constexpr int parts_of(element_type element) noexcept {
    return element.kind == element_kind::complex ? 2 : 1;
}

/// Part `part` (0 real, 1 imaginary) of an element in memory, as a constant of the program. The element is a bool, a
/// status, a position, or a real or complex number.
[[nodiscard, gnu::noinline]] inline codegen::id constant_at(codegen::builder& program, element_type element,
                                                            const void* data, int part) {
    const auto read = [&](auto x) {
        std::memcpy(&x, static_cast<const char*>(data) + part * element.real_bytes(), sizeof x);
        return x;
    };
    if (element.kind == element_kind::boolean) return program.truth(read(false));
    if (!element.is_inexact())
        return program.constant(element.bytes == 4 ? read(std::int32_t{}) : static_cast<double>(read(std::int64_t{})));
    return program.constant(element.real_bytes() == 4 ? read(0.0F) : read(0.0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
