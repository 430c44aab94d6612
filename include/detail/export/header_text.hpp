// Writes the header that `export_cpp` returns: its opening comment, the usual and careful programs, and the functions
// that run them for one item and for a batch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "helper_text.hpp"
#include "program_text.hpp"

namespace ream::inline REAM_TARGET::detail::exporting {

inline void require_identifier(std::string_view name) {
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const auto fits = [&](char c) {
        return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    };
    if (name.empty() || is_digit(name[0]) || !std::all_of(name.begin(), name.end(), fits))
        fail("export_cpp", "the name \"", name, "\" must be of letters, digits and _, and not start with a digit");
    constexpr std::string_view keywords =
        " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
        " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
        " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
        " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
        " register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch"
        " template this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile"
        " wchar_t while xor xor_eq ";
    if (keywords.find(text_of(" ", name, " ")) != std::string_view::npos)
        fail("export_cpp", "the name \"", name, "\" is a keyword of C++");
}

[[nodiscard]] inline std::string replaced(std::string text, std::string_view word, std::string_view by) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; at += by.size())
        text.replace(at, word.size(), by);
    return text;
}

template <class Traced>
class header_text {
    using role = parameter::role;

public:
    header_text(std::string_view name, const Traced& traced)
        : name_(name), traced_(traced), parameters_(std::span(traced.parameters)), is_single_(real_bytes() == 4) {
        for (const parameter& p : parameters_) {
            if (p.type.element.is_inexact() && p.is != role::table && p.type.element.real_bytes() != real_bytes())
                fail("export_cpp", p.name(), " has another precision than the rest; use one for all");
        }
        if (stack_bytes() > most_stack_bytes) {
            fail("export_cpp", "the function would keep ", stack_bytes(), " bytes on the stack, and may keep ",
                 most_stack_bytes, "; export one step of its scan, and loop over that");
        }
    }

    [[nodiscard]] std::string whole() const {
        std::string text = comment() + opening() + function_of(traced_.usual, true);
        if (traced_.careful) text += function_of(*traced_.careful, false);
        return text + text_of("\n}  // namespace ", name_, "_detail\n") + for_one_item() + for_a_batch() + closing_text;
    }

private:
    static constexpr std::int64_t most_stack_bytes = 1 << 20, most_lanes = 8, longest_copied_argument = 1024;

    [[nodiscard]] int real_bytes() const noexcept { return traced_.usual.code.real_bytes; }
    [[nodiscard]] const char* number_type() const noexcept { return is_single_ ? "float" : "double"; }

    [[nodiscard]] std::string type_of(const parameter& p) const {
        const element_type element = p.type.element;
        if (element.is_inexact()) return number_type();
        if (element.kind == element_kind::boolean) return "bool";
        return text_of(element.kind == element_kind::unsigned_integer ? "u" : "", "int", 8 * element.bytes, "_t");
    }

    /// Joins the texts that f gives for each argument and result. Empty texts get no separator.
    template <class Function>
    [[nodiscard]] std::string for_each(const char* separator, const Function& f) const {
        std::string text;
        for (const parameter& p : parameters_) {
            const std::string part = p.is == role::table ? "" : f(p);
            text += text.empty() || part.empty() ? part : separator + part;
        }
        return text;
    }

    [[nodiscard]] bool is_read_by(const exported_program& program, const parameter& p) const {
        return std::any_of(program.code.code.begin(), program.code.code.end(), [&](const codegen::instruction& x) {
            return x.op == codegen::opcode::load && program.origins.data()[x.pointer] == &p - parameters_.data();
        });
    }

    /// Whether the function has a local array for p. A short argument is copied there so that a result may overwrite
    /// it. Integers and masks are converted there, to or from real numbers.
    [[nodiscard]] bool has_own_copy(const parameter& p) const {
        if (!p.type.element.is_inexact()) return true;
        return p.is == role::argument && p.numbers() <= longest_copied_argument;
    }

    [[nodiscard]] std::int64_t stack_bytes() const {
        std::int64_t numbers = traced_.usual.cells + (traced_.careful ? traced_.careful->cells : 0);
        for (const parameter& p : parameters_) numbers += p.is != role::table && has_own_copy(p) ? p.numbers() : 0;
        return numbers * real_bytes();
    }

    [[nodiscard]] std::string signature(const char* type = nullptr) const {
        return for_each(", ", [&](const parameter& p) {
            return text_of(type != nullptr ? "[[maybe_unused]] " : "", p.is == role::argument ? "const " : "",
                           type != nullptr ? type : type_of(p), "* ", p.name());
        });
    }

    [[nodiscard]] std::string comment() const {
        const std::string shapes = for_each("", [&](const parameter& p) {
            return text_of("//   ", p.name(), ": ", type_of(p), " ", p.type.shape,
                           p.type.element.kind == element_kind::complex
                               ? ", complex: each real part before its imaginary part"
                               : "",
                           p.is == role::argument && !has_own_copy(p) ? ", which no result may overlap" : "", "\n");
        });
        return text_of(
            "// Written by ream::export_cpp. It needs C++17 and nothing else, and runs in CUDA kernels too.\n//\n",
            "// int ", name_, "(", signature(), ");\n", shapes,
            "// All are row-major, and a result may take the place of an argument. It returns 0, or the status of the "
            "first\n"
            "// failure: a pivot's position from 1, or a negative code. What depends on a failure is NaN.\n//\n",
            "// int ", name_, "_batch(size_t count, the same pointers, int* statuses = nullptr);\n",
            "// Each pointer leads to `count` items, one after another. It returns the status of the first that "
            "failed.\n//\n",
            "// An item takes ", traced_.usual.code.code.size(), " operations, if loops count once, and keeps ",
            stack_bytes(), " bytes of arrays on the stack.\n");
    }

    [[nodiscard]] std::string opening() const {
        std::string usings, lanewise;
        for (int f = 0; f < codegen::function_count; ++f) {
            const auto is_called_by = [&](const exported_program& p) {
                return std::any_of(p.code.code.begin(), p.code.code.end(), [&](const codegen::instruction& x) {
                    return x.op == codegen::opcode::function && x.immediate == f;
                });
            };
            if (!is_called_by(traced_.usual) && !(traced_.careful && is_called_by(*traced_.careful))) continue;
            const std::string name =
                name_of(codegen::instruction{.op = codegen::opcode::function, .immediate = f}) + "$f";
            usings += text_of("using ::", name, ";\n");
            lanewise +=
                replaced(f < static_cast<int>(codegen::function::pow) ? unary_text : binary_text, "$function", name);
        }
        std::string text = replaced(replaced(opening_text, "$using", usings), "$lanewise", lanewise);
        const std::pair<const char*, std::string_view> words[] = {
            {"$f", is_single_ ? "f" : ""},
            {"$number", number_type()},
            {"$bits", is_single_ ? "int32_t" : "int64_t"},
            {"$exponent", is_single_ ? "0x7f800000" : "0x7ff0000000000000"},
            {"$x86", is_single_ ? "ps" : "pd"},
            {"$arm", is_single_ ? "f32" : "f64"},
            {"$name", name_}};
        for (const auto& [word, by] : words) text = replaced(std::move(text), word, by);
        return text;
    }

    [[nodiscard]] std::string table_of(const parameter& p) const {
        codegen::builder reader(real_bytes(), false);
        std::string text = text_of("    static const number ", p.name(), "[] = {");
        for (std::int64_t k = 0; k < p.numbers(); ++k) {
            const codegen::instruction x =
                reader[lanes::constant_at(reader, p.type.element, p.elements + k * p.type.element.real_bytes(), 0)];
            const double number = x.op == codegen::opcode::truth ? static_cast<double>(x.immediate) : x.number();
            text += text_of(k % 4 == 0 ? "\n        " : " ", literal_for(number, real_bytes()), ",");
        }
        return text + "\n    };\n";
    }

    [[nodiscard]] std::string function_of(const exported_program& program, bool is_usual) const {
        std::string tables;
        for (const parameter& p : parameters_) {
            if (p.is == role::table && is_read_by(program, p)) tables += table_of(p);
        }
        const std::string body = program_text(program, parameters_).text;
        if (!is_usual) {
            return text_of(
                "\n// The same with every repair, for matrices that are singular, badly scaled or not finite.\n",
                "template <class real>\nEXPORTED_RARE EXPORTED_INLINE int careful(", signature("real"), ") {\n", tables,
                "    int status = 0;\n", body, "    return status;\n}\n");
        }
        return text_of("\n// For ordinary matrices. It tells whether its results are in doubt.\n",
                       "template <class real>\nEXPORTED_USUAL EXPORTED_INLINE mask<real> usual(", signature("real"),
                       ") {\n", tables, "    mask<real> doubt{};\n    real probe{};\n", body,
                       "    return doubt | (probe * 0 != real{});\n}\n");
    }

    [[nodiscard]] static std::string own_name(const parameter& p) { return "own_" + p.name(); }
    [[nodiscard]] static std::string declared(const char* type, const parameter& p) {
        return text_of(type, " ", own_name(p), "[", std::max<std::int64_t>(p.numbers(), 1), "]");
    }
    [[nodiscard]] static std::string each_number(const parameter& p) {
        return text_of("for (size_t k = 0; k != ", p.numbers(), "; ++k) ");
    }
    [[nodiscard]] std::string as_number(const parameter& p, const std::string& element) const {
        return p.type.element.is_inexact() ? element : text_of("static_cast<", number_type(), ">(", element, ")");
    }
    [[nodiscard]] std::string as_element(const parameter& p, const std::string& number) const {
        if (p.type.element.is_inexact()) return number;
        return p.type.element.kind == element_kind::boolean ? number + " != 0"
                                                            : text_of(inside("as_integer("), number, ")");
    }
    [[nodiscard]] std::string inside(const char* helper) const { return text_of(name_, "_detail::", helper); }

    /// The code that copies an argument to its local array, if at run time a result overlaps it.
    [[nodiscard]] std::string copy_if_overlapped(const parameter& argument) const {
        const std::string test = for_each(" || ", [&](const parameter& p) -> std::string {
            if (p.is != role::result || has_own_copy(p)) return "";
            return text_of(inside("overlap("), argument.name(), ", ", argument.numbers(), ", ", p.name(), ", ",
                           p.numbers(), ")");
        });
        if (test.empty()) return "";
        return text_of("    ", declared(number_type(), argument), ";\n    if (", test, ") {\n        ",
                       each_number(argument), own_name(argument), "[k] = ", argument.name(), "[k];\n        ",
                       argument.name(), " = ", own_name(argument), ";\n    }\n");
    }

    [[nodiscard]] std::string for_one_item() const {
        const std::string given =
            for_each(", ", [&](const parameter& p) { return p.type.element.is_inexact() ? p.name() : own_name(p); });
        const std::string before = for_each("", [&](const parameter& p) -> std::string {
            if (p.type.element.is_inexact()) return has_own_copy(p) && p.numbers() > 0 ? copy_if_overlapped(p) : "";
            std::string room = text_of("    ", declared(number_type(), p), " = {};\n");
            if (p.is == role::result) return room;
            return text_of(room, "    ", each_number(p), own_name(p), "[k] = ", as_number(p, p.name() + "[k]"), ";\n");
        });
        const std::string after = for_each("", [&](const parameter& p) -> std::string {
            if (!has_own_copy(p) || p.is != role::result) return "";
            return text_of("    ", each_number(p), p.name(), "[k] = ", as_element(p, own_name(p) + "[k]"), ";\n");
        });
        const std::string usual = text_of(inside("usual("), given, ")");
        const std::string status =
            traced_.careful ? text_of("    const int status = ", usual, " ? ", inside("careful("), given, ") : 0;\n")
                            : text_of("    (void)", usual, ";\n");
        return text_of("\nEXPORTED_INLINE int ", name_, "(", signature(), ") {\n", before, status, after, "    return ",
                       traced_.careful ? "status" : "0", ";\n}\n");
    }

    /// The function for a batch. It runs the usual program on vectors of items. The doubted items, and the last items
    /// that fill no vector, go through the function for one item.
    [[nodiscard]] std::string for_a_batch() const {
        std::int64_t numbers = traced_.usual.cells;
        for (const parameter& p : parameters_) numbers += p.is != role::table ? p.numbers() : 0;
        const auto at_item = [](const parameter& p) { return text_of(p.name(), " + item * ", p.numbers()); };
        return text_of("\nEXPORTED_INLINE int ", name_, "_batch(size_t count, ", signature(),
                       ", int* statuses = nullptr) {\n",
                       "    int first_failure = 0;\n"
                       "    const auto run_alone = [&](size_t item) {\n"
                       "        const int status = ::",
                       name_, "(", for_each(", ", at_item),
                       ");\n"
                       "        if (statuses != nullptr) statuses[item] = status;\n"
                       "        if (first_failure == 0) first_failure = status;\n"
                       "    };\n"
                       "    size_t done = 0;\n",
                       numbers * real_bytes() * most_lanes <= most_stack_bytes ? in_vectors() : "",
                       "    for (; done < count; ++done) run_alone(done);\n    return first_failure;\n}\n");
    }

    [[nodiscard]] std::string in_vectors() const {
        const auto element = [](const parameter& p) {
            return text_of(p.name(), "[(done + l) * ", p.numbers(), " + k]");
        };
        const std::string before = for_each("", [&](const parameter& p) {
            std::string room = text_of("        ", declared("vector", p), ";\n");
            if (p.is == role::result) return room;
            return text_of(room, "        ", each_number(p),
                           "{\n            vector x{};\n            _Pragma(\"GCC unroll 8\")",
                           " for (size_t l = 0; l < width; ++l) x[l] = ", as_number(p, element(p)), ";\n            ",
                           own_name(p), "[k] = x;\n        }\n");
        });
        const std::string after = for_each("", [&](const parameter& p) -> std::string {
            if (p.is != role::result) return "";
            return text_of("            ", each_number(p), element(p), " = ", as_element(p, own_name(p) + "[k][l]"),
                           ";\n");
        });
        return text_of("#ifdef EXPORTED_VECTOR_BYTES\n    using vector = ", inside("pack"),
                       ";\n    constexpr size_t width = ", inside("lanes"),
                       ";\n    for (; count - done >= width; done += width) {\n", before,
                       "        const auto doubt = ", inside("usual("), for_each(", ", own_name),
                       ");\n"
                       "        for (size_t l = 0; l < width; ++l) {\n"
                       "            if (doubt[l] != 0) {\n                run_alone(done + l);\n                "
                       "continue;\n            }\n",
                       after,
                       "            if (statuses != nullptr) statuses[done + l] = 0;\n        }\n    }\n#endif\n");
    }

    std::string_view name_;
    const Traced& traced_;
    std::span<const parameter> parameters_;
    bool is_single_;
};

}  // namespace ream::inline REAM_TARGET::detail::exporting
