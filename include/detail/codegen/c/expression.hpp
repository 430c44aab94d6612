// Writes the arithmetic of an item program as source text that means the same in C, C++ and CUDA. Generated kernels and
// `export_cpp` both use it.
#pragma once

#include <string>

#include "../print.hpp"

namespace ream::inline REAM_TARGET::detail::codegen::c {

/// The expression for an arithmetic or logical instruction, given the texts of its operands. Masks are 0 or 1. The
/// surrounding source must define `binade`, and its compiler must not fuse products into sums by itself.
[[nodiscard]] inline std::string expression(const instruction& x, int real_bytes, const std::string& a,
                                            const std::string& b, const std::string& c) {
    const char* const suffix = real_bytes == 4 ? "f(" : "(";
    const auto sign = [&](int flag) { return (x.flags & flag) != 0 ? "-" : ""; };
    switch (x.op) {
        case opcode::add: return a + " + " + b;
        case opcode::subtract: return a + " - " + b;
        case opcode::multiply: return a + " * " + b;
        case opcode::divide: return a + " / " + b;
        case opcode::multiply_add:
            return text_of("fma", suffix, sign(instruction::minus_product), a, ", ", b, ", ",
                           sign(instruction::minus_addend), c, ")");
        case opcode::negate: return "-" + a;
        case opcode::abs: return text_of("fabs", suffix, a, ")");
        case opcode::sqrt: return text_of("sqrt", suffix, a, ")");
        case opcode::binade: return text_of("binade(", a, ")");
        case opcode::copy_sign: return text_of("copysign", suffix, a, ", ", b, ")");
        case opcode::larger: return text_of(a, " < ", b, " ? ", b, " : ", a);
        case opcode::smaller: return text_of(b, " < ", a, " ? ", b, " : ", a);
        case opcode::function: return text_of(name_of(x), suffix, a, x.b != 0 ? ", " : "", b, ")");
        case opcode::select: return text_of(a, " ? ", b, " : ", c);
        case opcode::equal: return a + " == " + b;
        case opcode::not_equal:
        case opcode::differ: return a + " != " + b;
        case opcode::less: return a + " < " + b;
        case opcode::less_equal: return a + " <= " + b;
        case opcode::both: return a + " & " + b;
        case opcode::either: return a + " | " + b;
        default: return "!" + a;
    }
}

}  // namespace ream::inline REAM_TARGET::detail::codegen::c
