// One type that can hold any expression, for variables that are assigned again and for non-template functions.
#pragma once

#include "../../detail/expr/fuse.hpp"
#include "concepts.hpp"

namespace ream {

/// Holds any expression with elements of type `T`, without evaluating it. Gradients flow through a lazy.
///
/// Assigning to a lazy makes it hold another expression, and changes no expression that was built from it before. So
/// `x = x + 1` in a C++ loop builds a chain of operations.
/// @tparam Rows,Cols The static extents of each matrix, or `dynamic`.
/// @tparam Space Where the expression is evaluated: `host_space` or `device_space`.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class lazy {
public:
    /// The element type.
    using value_type = T;
    /// The memory space.
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows,  ///< The number of rows that the type fixes, or `dynamic`.
        static_cols = Cols;                            ///< The number of columns that the type fixes, or `dynamic`.
    /// True, because expressions that are built from a lazy can be differentiated.
    static constexpr bool tracked = true;

    /// A zero of rank 0. If the type has static extents, it is one matrix of zeros instead, in which a dynamic extent
    /// is 1.
    REAM_PER_TARGET lazy() {
        const T zero{};
        const ream::shape matrix{Rows == dynamic ? 1 : Rows, Cols == dynamic ? 1 : Cols};
        const auto extents = Rows == dynamic && Cols == dynamic ? ream::shape() : matrix;
        value_ = detail::make_filled({extents, detail::element_of<T>}, &zero);
    }

    /// Holds an expression or a number. The elements may widen to `T`, but narrowing them needs `cast<T>`.
    /// @throws shape_error if the shape contradicts the static extents.
    template <operand X>
    requires plain_number<X> || has_extents<X, Rows, Cols> REAM_PER_TARGET lazy(const X& x)
        : value_(detail::value_as<T, Space>(x)) {
        static_assert(detail::fits<X, T>, "ream: this lazy's element type is too narrow; use cast<T>(x)");
        static_assert(std::is_same_v<detail::space_of<lazy, X>, Space>);
        detail::require_extents("lazy", value_.shape(), Rows, Cols);
    }

    REAM_REFUSE("ream: the expression's static extents are not this lazy's; transpose it, or declare lazy<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), lazy(const X&));

    /// Holds a value of the graph, for the use of ream's own functions.
    REAM_PER_TARGET explicit lazy(detail::value v) noexcept : value_(std::move(v)) {}

    /// Shares the expression of another lazy, and copies no elements. A move is a copy too, so no lazy is ever empty.
    ///@{
    REAM_PER_TARGET lazy(const lazy&) = default;
    REAM_PER_TARGET lazy& operator=(const lazy&) = default;
    ///@}
    REAM_PER_TARGET ~lazy() = default;

    /// The extents of all the axes.
    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const noexcept { return value_.shape(); }
    /// The lazy as an operand, for the use of ream's own functions.
    /// @return The expression that the lazy holds now.
    REAM_PER_TARGET auto as_expression() const noexcept { return detail::term<T, Space, true, Rows, Cols>(value_); }

private:
    detail::value value_;
};

/// The lazy with the element type and memory space of the expression type `E`, and with dynamic extents.
template <class E>
using lazy_like =
    lazy<typename std::remove_cvref_t<E>::value_type, dynamic, dynamic, detail::space_of<std::remove_cvref_t<E>>>;

}  // namespace ream
