// The nodes that depend only on the coefficients A and B of a Sylvester equation: their Schur forms, and the test of
// whether the equation is singular.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <tuple>

#include "../../../ream/core/views.hpp"
#include "../../lanes/each_lane.hpp"
#include "direct_op.hpp"
#include "schur_op.hpp"
#include "singularity.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Runs the test of singularity.hpp. The status is its only result, and `work` is a workspace of four complex columns.
template <class T>
struct sylvester_singularity_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "sylvester_singularity";
    enum slot : int { a_triangle, a_labels, a_status, b_triangle, b_labels, b_status, is_solved, work };
    lanes::sylvester_kind equation;
    /// True if B is Aᴴ. The second test, with A and B exchanged, would then only repeat the first.
    bool lyapunov;

    [[nodiscard]] auto key() const noexcept { return std::tuple(equation, lyapunov); }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [form = equation, once = lyapunov](const lanes::lane_operands<Lanes>& one) -> int {
            if (one[is_solved](0, 0) != V(0)) return status_solved_directly;
            const int left = one.template as<std::int32_t>(a_status)(0, 0);
            const int right = one.template as<std::int32_t>(b_status)(0, 0);
            if (left != 0 || right != 0) return left != 0 ? left : right;
            const auto columns = one.template as<lanes::complex_of<V>>(work);
            const lanes::labelled_triangle<V> a{one[a_triangle], one.template as<std::int32_t>(a_labels),
                                                columns.block(0, 2, columns.rows, 1)};
            const lanes::labelled_triangle<V> b{one[b_triangle], one.template as<std::int32_t>(b_labels),
                                                columns.block(0, 3, columns.rows, 1)};
            a.find_eigenvalues();
            b.find_eigenvalues();
            return a.may_cancel(b, form, columns) || (!once && b.may_cancel(a, form, columns)) ? status_undefined : 0;
        });
    }
};

/// The Schur factors of A or B, with the block labels and the status that the test of singularity needs.
template <class T, class Space>
struct sylvester_coefficient {
    schur_factors factors;
    value labels, status;

    [[nodiscard]] static sylvester_coefficient of(const char* caller, lanes::sylvester_kind equation, const value& a,
                                                  const value& is_solved) {
        using op = schur_op<T>;
        const shape s = a.shape(), column = with_matrix(s, rows(s), 1), three_columns = with_matrix(s, rows(s), 3);
        const value form =
            make_matrix_node<Space, false>(op{{{caller}}, equation}, {a, is_solved},
                                           {result<T>(s), result<T>(s), result<T>(s), result<std::int32_t>(column)},
                                           {result<std::int32_t>(three_columns), result<real_t<T>>(three_columns),
                                            result<std::complex<real_t<T>>>(column), result<T>(s), result<T>(s)});
        return {{a, form, form.sibling(op::vectors), form.sibling(op::inverse)},
                form.sibling(op::labels),
                status_value(form)};
    }

    /// The factors of Aᴴ, which is given as `matrix`, as views of those of A. Reversing the order of the vectors makes
    /// Tᴴ upper triangular again.
    [[nodiscard]] sylvester_coefficient conjugate_transposed(const value& matrix) const {
        const auto conj_transposed = [](const value& x) {
            return to_value<Space>(conj_transpose(untracked<T, Space>(x)));
        };
        return {{matrix, reversed<T>(reversed<T>(conj_transposed(factors.triangle), row_axis), column_axis),
                 reversed<T>(conj_transposed(factors.inverse), column_axis),
                 reversed<T>(conj_transposed(factors.vectors), row_axis)},
                reversed<std::int32_t>(labels, row_axis),
                status};
    }

    /// The status of every equation that has this coefficient as A and `b` as B, whatever its right side.
    [[nodiscard]] value status_with(const sylvester_coefficient& b, const char* caller, lanes::sylvester_kind equation,
                                    bool lyapunov, const value& is_solved) const {
        const shape left = factors.matrix.shape(), right = b.factors.matrix.shape();
        const shape work = common_batch(caller, left, right, std::max(rows(left), rows(right)), 4);
        return status_value(make_matrix_node<Space, false>(
            sylvester_singularity_op<T>{{{.caller = caller, .silent = true}}, equation, lyapunov},
            {factors.triangle, labels, status, b.factors.triangle, b.labels, b.status, is_solved}, {},
            {result<std::complex<real_t<T>>>(work)}));
    }

private:
    template <class U>
    [[nodiscard]] static value reversed(const value& x, int axis) {
        const std::int64_t n = extent(x.shape(), axis);
        return view_value<U, Space, false>(x, slice_recipe(x.shape(), axis, n - 1, n, -1));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
