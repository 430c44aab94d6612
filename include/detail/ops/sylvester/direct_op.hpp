// Tries to solve a tiny Sylvester equation as one linear system. The nodes that use Schur forms skip the matrices that
// were solved in this way.
#pragma once

#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"
#include "direct_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The status by which the silent nodes of one equation tell each other that it is already solved. Users never see it.
inline constexpr int status_solved_directly = 1;

template <class T>
struct direct_sylvester_op : matrix_op<T> {
    static constexpr const char* name = "direct_sylvester";
    enum slot : int { a, b, c, x, is_solved, work };
    lanes::sylvester_kind equation;

    [[nodiscard]] auto key() const noexcept { return std::tuple(equation); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        const lanes::direct_sylvester<V> system({equation, m[a], m[b], m[c]}, m[x], m[work]);
        using lanes::select;
        m[is_solved].set(0, 0, select(system.solve(), V(1), V(0)));
    }
};

/// The result of the direct attempt. x is valid only in the matrices where `is_solved` is 1.
struct direct_solution {
    value x, is_solved;
    bool was_tried = false;

    template <class T>
    [[nodiscard]] static direct_solution none() {
        const value zero = make_zeros(result<T>(shape{1, 1}));
        return {zero, zero};
    }

    /// Builds the attempt for a tiny real equation. None is made if the batch shares A or B, since a shared Schur form
    /// is computed only once.
    template <class T, class Space>
    [[nodiscard]] static direct_solution of(lanes::sylvester_kind equation, const value& a, const value& b,
                                            const value& c) {
        if constexpr (is_real<T>) {
            const std::int64_t unknowns = rows(c.shape()) * cols(c.shape());
            const shape one = with_matrix(a.shape(), 1, 1);
            if (unknowns > 0 && unknowns <= lanes::most_direct_unknowns && with_matrix(b.shape(), 1, 1) == one &&
                common_batch("", one, c.shape(), 1, 1) == one) {
                using op = direct_sylvester_op<T>;
                const value x = make_matrix_node<Space, false>(
                    op{{}, equation}, {a, b, c},
                    {result<T>(with_matrix(one, rows(c.shape()), cols(c.shape()))), result<T>(one)},
                    {result<T>(with_matrix(one, 3 * unknowns, unknowns + 1))});
                return {x, x.sibling(op::is_solved), true};
            }
        }
        return none<T>();
    }
};

}  // namespace ream::inline REAM_TARGET::detail
