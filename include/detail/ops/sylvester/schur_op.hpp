// The balanced Schur form of a coefficient of a Sylvester equation.
#pragma once

#include <cstdint>
#include <tuple>

#include "../../lanes/each_lane.hpp"
#include "../matrix_op.hpp"
#include "balanced_schur.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The operands are named as in `balanced_schur`, and those after `labels` are workspaces. For a matrix that
/// `is_skipped`, the three factors are zero.
template <class T>
struct schur_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "schur";
    enum slot : int { a, is_skipped, triangle, vectors, inverse, labels, states, changes, eigenvalues, h, z };
    lanes::sylvester_kind equation;

    [[nodiscard]] auto key() const noexcept { return std::tuple(equation); }

    template <class Operands>
    [[nodiscard]] REAM_INLINE lanes::balanced_schur<V> method(const Operands& m,
                                                              lanes::schur_reduction<V> reduction) const {
        return {equation,
                m[a],
                {m[triangle], m[vectors], m[inverse]},
                m.template as<std::int32_t>(labels),
                m.template as<std::int32_t>(states),
                m.template as<real_t<T>>(changes),
                reduction};
    }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        for (int result = triangle; result <= inverse; ++result) lanes::fill(m[result], Lanes(0));
        return lanes::each_lane(m, [this](const lanes::lane_operands<Lanes>& one) {
            if (one[is_skipped](0, 0) != V(0)) return 0;
            return method(one, {one.workspace(h), one.workspace(z).transposed()})
                .by_francis_steps(one.template as<lanes::complex_of<V>>(eigenvalues));
        });
    }
};

/// A = W T W⁻¹, where A is `matrix`, T is `triangle`, W is `vectors` and W⁻¹ is `inverse`. A gradient flows only
/// through `matrix`.
struct schur_factors {
    value matrix, triangle, vectors, inverse;
};

}  // namespace ream::inline REAM_TARGET::detail
