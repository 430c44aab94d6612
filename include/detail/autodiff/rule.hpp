// What adjoints are written with. A sweep (sweep.hpp) knows no element types, so `backward` presents its operands as
// typed expressions. The helpers after it are those that many adjoints share.
#pragma once

#include <type_traits>

#include "../../ream/core/constants.hpp"
#include "../../ream/core/join.hpp"
#include "../../ream/core/matmul.hpp"
#include "../../ream/core/reductions.hpp"
#include "../../ream/core/triangles.hpp"
#include "../ops/guards/op.hpp"
#include "../ops/reshape/op.hpp"
#include "../ops/scatter/op.hpp"
#include "sweep.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Implements `cotangent_algebra` for one element type and space.
template <class T, class Space>
struct cotangents_of {
    static value add(const value& a, const value& b);
    static value scale(const value& a, const value& b);
    static value sum_to(const value& x, const shape& s);
    static value gather(const shape& s, bool onto_first, std::span<const piece> pieces);
    static value lost_in(const value& sum, const value& total, const value& term);
    static value nudge(const value& x, const value& step);
    static constexpr cotangent_algebra algebra{
        add, scale, sum_to, gather, lost_in, nudge, &view_value<T, Space, true>, &reshape_value<T, Space, true>};
};

template <class T, class Space>
value cotangents_of<T, Space>::add(const value& a, const value& b) {
    return make_map<call<lanes::add_fn, T, leaf<T>, leaf<T>>, Space, true>({{a, b}, {}, a.shape()});
}

template <class T, class Space>
value cotangents_of<T, Space>::scale(const value& a, const value& b) {
    return make_map<call<lanes::scaled_fn, T, leaf<T>, leaf<T>>, Space, true>({{a, b}, {}, a.shape()});
}

template <class T, class Space>
value cotangents_of<T, Space>::sum_to(const value& x, const shape& s) {
    const value summed = reduce_value<lanes::add_fn, T, Space, true>(x, ~long_axes(s));
    return summed.shape() == s ? summed : view_value<T, Space, true>(summed, {{}, s});
}

template <class T, class Space>
value cotangents_of<T, Space>::gather(const shape& s, bool onto_first, std::span<const piece> pieces) {
    return onto_first ? scatter_value<T, Space, true, true>(s, {false, true}, pieces)
                      : scatter_value<T, Space, true>(s, {true, std::ssize(pieces) > 1}, pieces);
}

template <class T, class Space>
value cotangents_of<T, Space>::lost_in(const value& sum, const value& total, const value& term) {
    if constexpr (std::is_same_v<real_t<T>, float>) {
        const auto rounded = untracked<T, Space>(sum);
        const auto lost = untracked<T, Space>(term) - (rounded - untracked<T, Space>(total));
        return make_constant(to_value<Space>(where(isfinite(rounded), lost, 0)));
    } else {
        return {};
    }
}

template <class T, class Space>
value cotangents_of<T, Space>::nudge(const value& x, const value& step) {
    const auto at = untracked<T, Space>(x);
    return to_value<Space>(at + untracked<T, Space>(step) * (1 + abs(at)));
}

/// Gives an adjoint the inputs, outputs and cotangents of its node as expressions, of element type T unless another is
/// named. An adjoint runs only if some output has a cotangent, and each cotangent has the shape of its output.
template <class T, class Space>
class backward {
public:
    explicit backward(backward_step& step) noexcept : step_(step) {}

    template <class Op>
    [[nodiscard]] const Op& op() const noexcept {
        return step_.n.parameters<Op>();
    }
    template <class U = T>
    [[nodiscard]] auto input(int i) const {
        return term<U, Space, true>(step_.input(i));
    }
    template <class U = T>
    [[nodiscard]] auto output(int j = 0) const {
        return term<U, Space, true>(value(step_.n, j));
    }
    template <class U = T, operand_name Slot>
    [[nodiscard]] auto output(Slot slot) const {
        return output<U>(step_.n.output_at(slot));
    }

    /// False for an output that the loss does not use. The adjoint must then skip the terms of that output.
    [[nodiscard]] bool has_cotangent(int j) const noexcept { return static_cast<bool>(step_.cotangents[j]); }
    template <class U = T>
    [[nodiscard]] auto cotangent(int j = 0) const {
        return term<U, Space, true>(step_.cotangents[j]);
    }
    template <operand_name Slot>
    [[nodiscard]] bool has_cotangent(Slot slot) const noexcept {
        return has_cotangent(step_.n.output_at(slot));
    }
    template <class U = T, operand_name Slot>
    [[nodiscard]] auto cotangent(Slot slot) const {
        return cotangent<U>(step_.n.output_at(slot));
    }

    [[nodiscard]] bool wants(int i) const noexcept { return step_.wants(i); }

    /// Adds x to the cotangent of input i, if the sweep wants that cotangent. x must have the input's element type, and
    /// the input's shape or a broadcast of it.
    template <matrix_expression X>
    void add(int i, const X& x) const {
        using U = typename X::value_type;
        if (wants(i)) step_.sums[i]->add(cotangents_of<U, Space>::algebra, value_as<U, Space>(x));
    }

private:
    backward_step& step_;
};

/// (X + Xᴴ) / 2.
template <matrix_expression X>
[[nodiscard]] auto hermitian_part(const X& x) {
    const lazy_like<X> shared(value_as<typename X::value_type, space_of<X>>(x));
    return 0.5 * (shared + conj_transpose(shared));
}

/// g d and g / d, but exactly zero wherever the cotangent g is zero, even if d is NaN. A higher derivative treats them
/// as the plain product and quotient.
template <class G, class D>
[[nodiscard]] auto scaled(const G& g, const D& d) {
    return apply_exact<lanes::scaled_fn>(g, d);
}
template <class G, class D>
[[nodiscard]] auto divided(const G& g, const D& d) {
    return apply_exact<lanes::divided_fn>(g, d);
}

/// The product of two cotangents from different orders of differentiation. It is exactly zero wherever either is zero.
template <class G, class H>
[[nodiscard]] auto crossed(const G& g, const H& h) {
    return apply_exact<lanes::crossed_fn>(g, h);
}

/// Builds a node of `op`, a composite for a higher derivative along several `directions`, which follow its other
/// `inputs`. A matrix of the result is exactly zero if its matrix in any of the directions is zero.
template <class Space, class Op>
[[nodiscard]] auto make_derivative_along(const Op& op, pooled_vector<value> inputs, std::span<const value> directions) {
    using matrices = term<typename Op::value_type, Space, true>;
    inputs.insert(inputs.end(), directions.begin(), directions.end());
    value made = make_node<Space, true>(op, inputs, {&inputs[0].type(), 1});
    for (const value& e : directions) made = to_value<Space>(zero_guard(matrices(made), matrices(e)));
    return matrices(made);
}

/// The adjoint of an operation that returns its first input unchanged.
template <class T, class Space>
struct identity_rule {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(0, b.cotangent());
    }
};

}  // namespace ream::inline REAM_TARGET::detail
