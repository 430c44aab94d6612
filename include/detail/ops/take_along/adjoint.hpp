// The adjoint of `take_along` adds to the positions that were read, and the adjoint of that addition is `take_along`.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool Adds, class Space>
struct rule<take_along_op<T, Adds>, Space> {
    using op = take_along_op<T, Adds>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto y_bar = b.cotangent(op::y);
        if (y_bar.shape().size() == 0) return;
        // An index may repeat any number of times, and its cotangents are added one by one, so long rows are summed in
        // double precision.
        using wide = std::conditional_t<Adds, T, promoted_t<T, double>>;
        const value x_bar = cols(y_bar.shape()) > lanes::longest_compared_row ? back_in<wide>(b) : back_in<T>(b);
        // A bad index gives NaN, which must stay out of the gradient if the loss does not use that matrix.
        b.add(op::x, zero_guard(term<T, Space, true>(x_bar), y_bar));
    }

private:
    /// The cotangent of x, computed with elements of type U.
    template <class U>
    [[nodiscard]] static value back_in(const backward<T, Space>& b) {
        return value_as<T, Space>(along_rows<U, Space, true, !Adds>(
            b.template op<op>(), value_as<U, Space>(b.cotangent(op::y)),
            to_value<Space>(b.template input<std::int64_t>(op::indices)), cols(b.input(op::x).shape())));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
