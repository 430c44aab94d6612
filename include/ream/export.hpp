// A function of matrices as C++ source that needs nothing of ream. What can be exported, and how to do it in a build,
// is in docs/realtime.md.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "../detail/export/header_text.hpp"
#include "../detail/expr/function_trace.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// Writes a function of matrices as the text of a C++17 header.
///
/// The header declares `int name(const T* arg0, …, T* result0, …)` for one item, and
/// `int name_batch(size_t count, …, int* statuses = nullptr)`, whose pointers each lead to `count` items, one after
/// another. All memory is row-major, and a complex number is two reals. A result may overwrite an argument that has up
/// to 1,024 numbers. Both functions return 0, or the status of the first failure; whatever depends on a failed matrix
/// is NaN. `statuses` receives the status of each item. The header's first comment gives the shapes, and the bytes of
/// stack that an item needs.
/// @param name The name of the exported function, which must be a C++ identifier.
/// @param f Returns an expression, a tuple or a result struct. It is called once, on placeholders. Whatever depends on
/// no argument, such as a captured array, is computed now and becomes a constant, unless it is fused into an
/// elementwise formula that does depend on one.
/// @param arguments Host arrays that give only the element types and shapes. The whole shape belongs to one item, so an
/// argument may be a sequence for `scan`.
/// @throws shape_error If `name` is not valid, or `f` uses an operation that cannot be exported. The message names that
/// operation.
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
