// The machinery behind `matrix_of`, and behind `concat` and `stack` of a braced list of different types.
// `<ream/core.hpp>` declares and documents those functions. C++ deduces no type from such a list, so each function has
// an overload for each element type and memory space, and the constructor of its parameter says which lists that
// overload takes.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>

#include "join.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A braced list of expressions whose element types promote to T. Any integer type that int64 holds counts as int64.
template <class T, class Space>
struct braced_parts {
    template <class U>
    using widened =
        std::conditional_t<std::is_integral_v<U> && !std::is_same_v<U, bool>, promoted_t<U, std::int64_t>, U>;

    pooled_vector<piece> parts;

    template <matrix_expression... Xs>
    requires(sizeof...(Xs) > 1 && std::is_same_v<space_of<Xs...>, Space> &&
             std::is_same_v<widened<common_t<Xs...>>, T> &&
             std::is_integral_v<common_t<Xs...>> == std::is_integral_v<T>) braced_parts(const Xs&... xs)
        : parts{piece{value_as<T, Space>(xs), {}}...} {}
};

/// Whether X can be an entry of a matrix of T. Integer expressions and masks count as `double`, because otherwise a
/// number beside them would be rounded to `float`. The overloads for `any_space` take only numbers.
template <class X, class T, class Space>
concept entry_of = (plain_number<X> && fits<X, T>) ||
                   (matrix_expression<X> && !std::is_same_v<Space, any_space> &&
                    std::is_same_v<promoted_t<T, inexact_t<typename X::value_type>>, T> &&
                    (std::is_same_v<typename X::space_type, Space> ||
                     std::is_same_v<typename X::space_type, any_space>));

template <class T, class Space>
struct braced_row {
    pooled_vector<value> entries;

    template <entry_of<T, Space>... Xs>
    braced_row(const Xs&... xs) : entries{value_as<T, Space>(xs)...} {}
};

template <class T, class Space>
[[nodiscard]] auto matrix_of_rows(std::initializer_list<braced_row<T, Space>> given) {
    static_assert(is_inexact<T>, "ream::matrix_of gives float, double or complex; cast<T> its result");
    if (given.size() == 0 || given.begin()->entries.empty()) fail("matrix_of", "there are no entries");
    const std::int64_t row_count = std::ssize(given), col_count = std::ssize(given.begin()->entries);
    pooled_vector<piece> pieces;
    shape each{1, 1};
    for (std::int64_t i = 0; i < row_count; ++i) {
        const std::span<const value> row = std::span(given.begin()[i].entries);
        if (std::ssize(row) != col_count)
            fail("matrix_of", "row ", i, " has ", std::ssize(row), " entries, but row 0 has ", col_count);
        for (std::int64_t j = 0; j < col_count; ++j) {
            const shape& s = row[j].shape();
            if (rows(s) != 1 || cols(s) != 1) {
                fail("matrix_of", "entry (", i, ", ", j, ") must be 1 x 1, but has shape ", s,
                     "; as_scalars(x) makes 1 x 1 matrices, and concat joins larger ones");
            }
            each = common_batch("matrix_of", each, s, 1, 1);
            pieces.push_back({row[j], {}});
            pieces.back().place.start[row_axis] = i;
            pieces.back().place.start[column_axis] = j;
        }
    }
    const result_type type{with_matrix(each, row_count, col_count), element_of<T>};
    if constexpr (std::is_same_v<Space, any_space>) {
        const value literal = make_literal(type, bytes_of(type));
        for (std::size_t k = 0; k < pieces.size(); ++k)
            std::memcpy(storage_of(literal).layout.base + k * sizeof(T), storage_of(pieces[k].content).layout.data(),
                        sizeof(T));
        return term<T, Space, false>(literal);
    } else {
        for (piece& p : pieces) p.content = view_value<T, Space, true>(p.content, {{}, each});
        return term<T, Space, true>(scatter_value<T, Space, true>(type.shape, {false, false}, pieces));
    }
}

// No constructor sees all the rows of a matrix, so several overloads of `matrix_of` may accept the same list. C++ then
// chooses the most constrained. These concepts rank the overloads: `choice_1` is more constrained than `choice_2`, and
// so on.
template <int N>
concept choice_10 = N >= 0;
template <int N>
concept choice_9 = choice_10<N> && N >= 0;
template <int N>
concept choice_8 = choice_9<N> && N >= 0;
template <int N>
concept choice_7 = choice_8<N> && N >= 0;
template <int N>
concept choice_6 = choice_7<N> && N >= 0;
template <int N>
concept choice_5 = choice_6<N> && N >= 0;
template <int N>
concept choice_4 = choice_5<N> && N >= 0;
template <int N>
concept choice_3 = choice_4<N> && N >= 0;
template <int N>
concept choice_2 = choice_3<N> && N >= 0;
template <int N>
concept choice_1 = choice_2<N> && N >= 0;

}  // namespace ream::inline REAM_TARGET::detail

/// Declares one overload of `matrix_of`. Of the overloads that accept a list, the one with the lowest `choice` is
/// called.
#define REAM_MATRIX_OF(choice, element, memory)                                                    \
    template <class T = std::type_identity_t<element>, class Space = std::type_identity_t<memory>, \
              int Choice = (choice)>                                                               \
    requires detail::choice_##choice<Choice> auto matrix_of(                                       \
        std::initializer_list<detail::braced_row<T, Space>> rows) {                                \
        return detail::matrix_of_rows(rows);                                                       \
    }

#define REAM_BRACED_JOIN(function, new_axis, element, memory)                                                         \
    template <std::integral Axis, class T = std::type_identity_t<element>, bool NewAxis = (new_axis)>                 \
    auto function(const detail::braced_parts<element, memory>& list, Axis axis) {                                     \
        return detail::join_pieces<T, memory, true>(#function, list.parts, static_cast<std::int64_t>(axis), NewAxis); \
    }

/// The overloads of `concat` or `stack` in one memory space.
#define REAM_BRACED_JOINS(function, new_axis, memory)                 \
    REAM_BRACED_JOIN(function, new_axis, bool, memory)                \
    REAM_BRACED_JOIN(function, new_axis, std::int64_t, memory)        \
    REAM_BRACED_JOIN(function, new_axis, float, memory)               \
    REAM_BRACED_JOIN(function, new_axis, double, memory)              \
    REAM_BRACED_JOIN(function, new_axis, std::complex<float>, memory) \
    REAM_BRACED_JOIN(function, new_axis, std::complex<double>, memory)
