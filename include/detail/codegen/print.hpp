// Prints an item program for people to read, one instruction to a line.
#pragma once

#include <cstdio>
#include <string>

#include "../base/errors.hpp"
#include "program.hpp"

namespace ream::inline REAM_TARGET::detail::codegen {

[[nodiscard]] inline std::string name_of(const instruction& x) {
    static constexpr const char* opcodes[] = {
        "none",   "constant",  "truth", "load",       "add",       "subtract", "multiply", "divide",   "multiply_add",
        "negate", "abs",       "sqrt",  "binade",     "copy_sign", "larger",   "smaller",  "function", "select",
        "equal",  "not_equal", "less",  "less_equal", "both",      "either",   "differ",   "invert",   "store",
        "doubt",  "probe",     "ask",   "call",       "loop",      "end"};
#define REAM_QUOTED(name) #name,
    static constexpr const char* functions[function_count] = {REAM_LIBRARY_FUNCTIONS(REAM_QUOTED)};
#undef REAM_QUOTED
    return x.op == opcode::function ? functions[x.immediate] : opcodes[static_cast<int>(x.op)];
}

/// In the text, `%n` is the value of instruction n, and `@n` is pointer n.
[[nodiscard]] inline std::string print(const item_program& p) {
    std::string text;
    for (id n = 1; n < std::ssize(p.code); ++n) {
        const instruction& x = p.code.data()[n];
        text.append(2 * std::size_t{x.depth}, ' ');
        text += (x.op < opcode::store ? text_of("%", n, " = ") : "") + name_of(x);
        if (x.op == opcode::load || x.op == opcode::store) text += text_of(" @", x.pointer, "[", x.immediate, "]");
        if (x.op == opcode::truth || x.op == opcode::call) text += text_of(" ", x.immediate);
        if (x.op == opcode::begin_loop)
            text += x.immediate == 0 ? " over items" : text_of(" of ", p.trips.data()[x.immediate]);
        if (x.op == opcode::constant) {
            char digits[32];
            (void)std::snprintf(digits, sizeof digits, " %.*g", p.real_bytes == 4 ? 9 : 17, x.number());
            text += digits;
        }
        if (x.a != 0) text += text_of((x.flags & instruction::minus_product) != 0 ? " -%" : " %", x.a);
        if (x.b != 0) text += text_of(" %", x.b);
        if (x.c != 0) text += text_of((x.flags & instruction::minus_addend) != 0 ? " -%" : " %", x.c);
        text += '\n';
    }
    return text;
}

}  // namespace ream::inline REAM_TARGET::detail::codegen
