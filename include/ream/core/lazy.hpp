// An expression with its formula erased.
#pragma once

#include "../../detail/expr/fuse.hpp"
#include "concepts.hpp"

namespace ream {

/// Holds any expression of element type T, and stays differentiable. Assigning rebinds it.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class lazy {
public:
    using value_type = T;
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows, static_cols = Cols;
    static constexpr bool tracked = true;

    /// Zeros: of rank 0, unless the type has extents.
    REAM_PER_TARGET lazy() {
        const T zero{};
        const ream::shape matrix{Rows == dynamic ? 1 : Rows, Cols == dynamic ? 1 : Cols};
        const auto extents = Rows == dynamic && Cols == dynamic ? ream::shape() : matrix;
        value_ = detail::make_filled({extents, detail::element_of<T>}, &zero);
    }

    template <operand X>
    requires plain_number<X> || has_extents<X, Rows, Cols> REAM_PER_TARGET lazy(const X& x)
        : value_(detail::value_as<T, Space>(x)) {
        static_assert(detail::fits<X, T>, "ream: this lazy's element type is too narrow; use cast<T>(x)");
        static_assert(std::is_same_v<detail::space_of<lazy, X>, Space>);
        detail::require_extents("lazy", value_.shape(), Rows, Cols);
    }

    REAM_REFUSE("ream: the expression's static extents are not this lazy's; transpose it, or declare lazy<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), lazy(const X&));

    REAM_PER_TARGET explicit lazy(detail::value v) noexcept : value_(std::move(v)) {}

    // There is no move, so that no lazy is ever empty.
    REAM_PER_TARGET lazy(const lazy&) = default;
    REAM_PER_TARGET lazy& operator=(const lazy&) = default;
    REAM_PER_TARGET ~lazy() = default;

    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const noexcept { return value_.shape(); }
    REAM_PER_TARGET auto as_expression() const noexcept { return detail::term<T, Space, true, Rows, Cols>(value_); }

private:
    detail::value value_;
};

/// A lazy with the element type and memory space of E.
template <class E>
using lazy_like =
    lazy<typename std::remove_cvref_t<E>::value_type, dynamic, dynamic, detail::space_of<std::remove_cvref_t<E>>>;

}  // namespace ream
