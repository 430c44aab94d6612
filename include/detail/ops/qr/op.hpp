// The QR factorisation, with and without column pivoting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "../../../ream/options.hpp"
#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

enum class qr_form : std::uint8_t { r_only, reduced, complete };

struct qr_options {
    qr_form form = qr_form::reduced;
    qr_signs signs = qr_signs::householder;
    bool pivots = false;
};

template <class T>
struct qr_op : matrix_op<T, true> {
    static constexpr const char* name = "qr";
    static constexpr bool traces = true;
    /// `flips` holds the sign that each column of Q was given, or 0: see `tau` in `lanes::qr_operands`. `packed` and
    /// `order` are workspaces.
    enum slot : int { a, q, r, flips, permutation, packed, order };
    qr_options options;

    [[nodiscard]] auto key() const noexcept { return std::tuple(options.form, options.signs, options.pivots); }

    template <class V>
    REAM_INLINE static lanes::qr_operands<V> operands_in(const lanes::frame<V>& m) {
        const auto positions = m.template as<lanes::lanes_like<V, std::int64_t>>(permutation);
        return {m[a], m[q], m[r], m[flips], m[packed].transposed(), m[order], positions};
    }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::qr(operands_in(m), options.signs == qr_signs::positive);
    }
};

/// Builds a QR node and returns Q. The other outputs are reached through `sibling`.
template <class T, class Space, bool Tracked>
[[nodiscard]] value qr_value(const failure_label& label, const value& a, qr_options options) {
    const shape& s = a.shape();
    require_matrices(label.caller, "a", s);
    const std::int64_t m = rows(s), n = cols(s), k = std::min(m, n);
    const std::int64_t inner = options.form == qr_form::complete ? m : k, pivots = options.pivots ? n : 0;
    const auto output = [&](std::int64_t row_count, std::int64_t col_count) {
        return result<T>(with_matrix(s, row_count, col_count));
    };
    return make_matrix_node<Space, Tracked>(qr_op<T>{{label}, options}, {a},
                                            {output(m, options.form == qr_form::r_only ? 0 : inner), output(inner, n),
                                             output(k, 1), result<std::int64_t>(with_matrix(s, pivots, 1))},
                                            {output(n, m), output(1, pivots)});
}

}  // namespace ream::inline REAM_TARGET::detail
