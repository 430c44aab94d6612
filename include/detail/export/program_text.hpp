// Writes an item program as the body of a C++ function template for `export_cpp`. The template's parameter `real` is a
// number, or a vector with a lane for each item.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "../codegen/c/expression.hpp"
#include "../codegen/c/order.hpp"
#include "traced_export.hpp"

namespace ream::inline REAM_TARGET::detail::exporting {

/// The shortest literal that reads back as x.
[[nodiscard]] inline std::string literal_for(double x, int real_bytes) {
    if (!std::isfinite(x)) return text_of(x < 0 ? "-" : "", "number(", std::isnan(x) ? "NAN" : "INFINITY", ")");
    char digits[32];
    char* const end = real_bytes == 4 ? std::to_chars(digits, digits + sizeof digits, static_cast<float>(x)).ptr
                                      : std::to_chars(digits, digits + sizeof digits, x).ptr;
    const std::string text(digits, end);
    return text_of(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", real_bytes == 4 ? "F" : "");
}

/// The statements of the body. The usual program sets `doubt` and `probe`, and the careful program sets `status`.
class program_text {
    using id = codegen::id;
    using opcode = codegen::opcode;

public:
    std::string text;

    program_text(const exported_program& p, std::span<const parameter> parameters)
        : p_(p), code_(p.code.code.data()), parameters_(parameters) {
        for (const id x : codegen::c::thread_order(p.code).steps) write(x);
        close_probe();
        if (uses_cells_) text.insert(0, text_of("    real cells[", p.cells, "] = {};\n"));
    }

private:
    template <class... Parts>
    void line(const Parts&... parts) {
        text.append(4 * depth_, ' ');
        append_parts(text, {parts...});
        text += '\n';
    }

    [[nodiscard]] static std::string name_of(id x) { return x != 0 ? text_of("v", x) : ""; }

    /// The array element that a load reads or a store writes.
    [[nodiscard]] std::string place_of(const codegen::instruction& x) {
        const int origin = p_.origins.data()[x.pointer];
        const std::int64_t unit = origin < 0 ? 1 : parameters_[origin].type.element.real_bytes();
        uses_cells_ = uses_cells_ || origin < 0;
        std::string index = text_of((p_.starts.data()[x.pointer] + x.immediate) / unit);
        for (const codegen::advance& a : p_.code.pointers.data()[x.pointer].advances) {
            if (a.loop != 0)
                index += text_of(a.stride < 0 ? " - " : " + ", std::abs(a.stride) / unit, " * step", a.loop);
        }
        return text_of(origin < 0 ? "cells" : parameters_[origin].name(), "[", index, "]");
    }

    [[nodiscard]] std::string value_of(const codegen::instruction& x) {
        if (x.op == opcode::constant) return text_of("all<real>(", literal_for(x.number(), p_.code.real_bytes), ")");
        if (x.op == opcode::truth) return x.immediate != 0 ? "real{} == real{}" : "real{} != real{}";
        if (x.op != opcode::load)
            return codegen::c::expression(x, p_.code.real_bytes, name_of(x.a), name_of(x.b), name_of(x.c));
        const int origin = p_.origins.data()[x.pointer];
        const bool is_table = origin >= 0 && parameters_[origin].is == parameter::role::table;
        return is_table ? text_of("all<real>(", place_of(x), ")") : place_of(x);
    }

    /// Writes the probe that is waiting for a partner, if there is one. A product is not finite if either factor is
    /// not, so one operation probes two numbers. If the product overflows, the needless doubt only costs time.
    void close_probe(const std::string& other = "real{}") {
        if (waiting_probe_ == 0) return;
        line("probe = ", p_.code.real_bytes == 4 ? "fmaf(" : "fma(", name_of(std::exchange(waiting_probe_, 0)), ", ",
             other, ", probe);");
    }

    void write(id x) {
        const codegen::instruction& i = code_[x];
        if (i.op >= opcode::ask) close_probe();
        const std::string a = name_of(i.a);
        switch (i.op) {
            case opcode::store: return line(place_of(i), " = ", a, ";");
            case opcode::doubt: return line("doubt |= ", a, ";");
            case opcode::probe: return waiting_probe_ == 0 ? void(waiting_probe_ = i.a) : close_probe(a);
            case opcode::ask: return line("if (!any(", a, ")) break;");
            case opcode::call: return line("if (status == 0) status = as_integer(", a, ");");
            case opcode::begin_loop:
                line("for (int step", i.immediate, " = 0; step", i.immediate, " < ", p_.code.trips.data()[i.immediate],
                     "; ++step", i.immediate, ") {");
                ++depth_;
                return;
            case opcode::end_loop: --depth_; return line("}");
            default:
                return line(gives_mask(i.op) ? "const mask<real> " : "const real ", name_of(x), " = ", value_of(i),
                            ";");
        }
    }

    const exported_program& p_;
    const codegen::instruction* code_;
    std::span<const parameter> parameters_;
    std::size_t depth_ = 1;
    id waiting_probe_ = 0;
    bool uses_cells_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail::exporting
