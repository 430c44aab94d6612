// REAM_REFUSE declares the overload that is chosen when a function's constraints on static extents are not met. A
// `requires` expression then finds that the function cannot be called, and a call gets a compiler error whose first
// line gives the advice.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A string as a template argument, so that GCC and nvcc print it in the error.
template <std::size_t Length>
struct advice_text {
    char text[Length];

    constexpr advice_text(const char (&given)[Length]) noexcept : text() { std::copy_n(given, Length, text); }
};

template <auto Advice>
struct refused {};

}  // namespace ream::inline REAM_TARGET::detail

#define REAM_UNPARENTHESISED(...) __VA_ARGS__

/// `parameters` are the template parameters, in parentheses. The overload is chosen if `condition` holds, and its
/// declaration comes last.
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
/// For a function that is called with explicit template arguments. Its declaration is given with no return type.
#define REAM_REFUSE_EXPLICIT(advice, parameters, condition, ...)   \
    template <REAM_UNPARENTHESISED parameters> requires(condition) \
    ::ream::detail::refused<::ream::detail::advice_text<sizeof(advice)>(advice)> __VA_ARGS__ = delete
#endif
// clang-format on
