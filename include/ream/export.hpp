// A function of matrices as C++ source that needs nothing of ream.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "../detail/export/header_text.hpp"
#include "../detail/expr/function_trace.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// The text of a header that declares `int name(const T* arg…, T* result…)`, on row-major memory, which returns 0 or
/// the status of the first failure; and `name_batch`, for many items. The arguments only give types and whole shapes.
/// f returns an expression or a tuple, and the arrays that it captures become constants.
template <class Function, matrix_expression... Arguments>
requires(sizeof...(Arguments) > 0) [[nodiscard]] std::string
    export_cpp(std::string_view name, Function&& f, const Arguments&... arguments) {
    using namespace detail;
    using space = space_of<Arguments...>;
    static_assert(std::is_same_v<space, host_space>, "ream::export_cpp: give it host arrays; its header runs anywhere");
    exporting::require_identifier(name);
    const function_trace<std::remove_reference_t<Function>, item_term<space, Arguments>...> trace(
        f, {arguments.shape()...}, "an argument of export_cpp, which gives only a type and a shape");
    const exporting::traced_export<space> traced(std::span(trace.placeholders), std::span(trace.results));
    return exporting::header_text(name, traced).whole();
}

}  // namespace ream::inline REAM_TARGET
