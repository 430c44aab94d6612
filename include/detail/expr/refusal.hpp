// The overload that stands in for a function whose constraints on extents are not met. A `requires` finds that it
// cannot be called, and a call gets an error whose first line says what to do.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A text as a template argument, which GCC and nvcc print.
template <std::size_t Length>
struct advice_text {
    char text[Length];

    constexpr advice_text(const char (&given)[Length]) noexcept : text() { std::copy_n(given, Length, text); }
};

template <auto Advice>
struct refused {};

}  // namespace ream::inline REAM_TARGET::detail

#define REAM_UNPARENTHESISED(...) __VA_ARGS__

/// The template parameters stand in parentheses, and the declaration comes last.
// clang-format off
#ifdef __clang__
#define REAM_REFUSE(advice, parameters, condition, ...) \
    template <REAM_UNPARENTHESISED parameters> requires(condition) __VA_ARGS__ __attribute__((unavailable(advice)))
#define REAM_REFUSE_EXPLICIT(advice, parameters, condition, ...) \
    REAM_REFUSE(advice, parameters, condition, void __VA_ARGS__)
#else
#define REAM_REFUSE(advice, parameters, condition, ...)                                                     \
    template <::ream::detail::advice_text<sizeof(advice)> Advice = advice, REAM_UNPARENTHESISED parameters>         \
    requires(condition) __VA_ARGS__ = delete
/// For a function that is called with template arguments. The declaration has no return type.
#define REAM_REFUSE_EXPLICIT(advice, parameters, condition, ...)   \
    template <REAM_UNPARENTHESISED parameters> requires(condition) \
    ::ream::detail::refused<::ream::detail::advice_text<sizeof(advice)>(advice)> __VA_ARGS__ = delete
#endif
// clang-format on
