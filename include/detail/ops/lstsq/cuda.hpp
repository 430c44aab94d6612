// The CUDA lowerings of the steps before and after the QR factorisation in least squares, with a thread for each
// column. A matrix that may have lost rank is finished by a single thread.
#pragma once

#include <cstdint>

#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct balance_thread {
    using V = lanes::lane<T, 1>;
    enum class pass : std::uint8_t { sizes, factor, columns };
    batch<T> a, g, s, norms;
    pass current;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        if (current == pass::sizes) {
            norms[item].set(k, 0, V(lanes::largest_entry(lanes::column_of(a[item], k))));
        } else if (current == pass::factor) {
            s[item].set(0, 0, V(lanes::balancing_factor(norms[item])));
        } else {
            lanes::balance_columns(a[item], g[item], lanes::real(s[item](0, 0)), norms[item], k);
        }
    }
};

template <class T>
struct lowering<balance_system_op<T>> {
    static void run(const balance_system_op<T>& /*op*/, job& j) {
        using pass = typename balance_thread<T>::pass;
        using op = balance_system_op<T>;
        const batch<T> a = operand<T>(j, op::a), g = operand<T>(j, op::g), s = operand<T>(j, op::s),
                       norms = operand<T>(j, op::norms);
        for (const pass p : {pass::sizes, pass::factor, pass::columns}) {
            for_each_element(j, 1, p == pass::factor ? 1 : a.cols, balance_thread<T>{a, g, s, norms, p});
        }
    }
};

/// A `lanes::rank_operands` for each item.
template <class T>
struct rank_batches {
    batch<T> g, r, norms, q, t, z, square, tall, values;
    bool wide;

    [[nodiscard]] REAM_INLINE lanes::rank_operands<lanes::lane<T, 1>> operator[](index i) const {
        return {g[i], r[i], norms[i], q[i], t[i], z[i], square[i], tall[i], values[i], wide};
    }
};

/// Sets column k of Z to that of the identity. Also puts in `values` the squared norm of column k of the inverse of the
/// normalised triangle (rank_bound.hpp).
template <class T>
struct rank_bound_thread {
    using V = lanes::lane<T, 1>;
    rank_batches<T> operands;

    REAM_INLINE void operator()(index item, index /*row*/, index k) const {
        const auto m = operands[item];
        for (index i = 0; i < m.z.rows; ++i) m.z.set(i, k, V(i == k));
        const real_t<T> longest = m.wide ? lanes::largest_entry(m.norms) : 0;
        real_t<T> squares = 0;
        for (index i = k; i >= 0; --i) {
            V sum(i == k);
            for (index l = i + 1; l <= k; ++l) sum -= m.r(i, l) * m.square(l, k);
            m.square.set(i, k, sum / lanes::real(m.r(i, i)));
            squares += lanes::abs2(m.square(i, k) * (m.wide ? longest : lanes::real(m.norms(i, 0))));
        }
        m.values.set(k, 0, V(squares));
    }
};

template <class T>
struct rank_thread {
    rank_batches<T> operands;
    std::int64_t* ranks;
    std::int32_t* status;
    real_t<T> rcond;

    REAM_INLINE void operator()(index item) const {
        const auto m = operands[item];
        index rank = m.r.rows;
        real_t<T> squares = 0;
        for (index k = 0; k < rank; ++k) squares += lanes::real(m.values(k, 0));
        if (rank > 0 && !lanes::is_finite(m.r(0, 0))) {
            rank = status_not_finite;
        } else if (!lanes::bound_shows_full_rank(squares, m.norms.rows, rcond)) {
            rank = lanes::resolve_rank<lanes::own_rank_routines>(m, rcond);
        }
        ranks[item] = rank < 0 ? -1 : rank;
        status[item] = rank < 0 ? static_cast<std::int32_t>(rank) : 0;
    }
};

template <class T>
struct lowering<reveal_rank_op<T>> {
    static void run(const reveal_rank_op<T>& op, job& j) {
        using slot = typename reveal_rank_op<T>::slot;
        const auto at = [&](slot name) { return operand<T>(j, name); };
        const rank_batches<T> m{at(slot::g),
                                at(slot::r),
                                at(slot::norms),
                                at(slot::q),
                                at(slot::t),
                                at(slot::z),
                                at(slot::square).transposed(),
                                at(slot::tall).transposed(),
                                at(slot::values),
                                op.wide};
        copy(j, j.operand(slot::given_q), j.operand(slot::q));
        copy(j, j.operand(slot::r), j.operand(slot::t));
        for_each_element(j, 1, m.r.cols, rank_bound_thread<T>{m});
        auto* const ranks = reinterpret_cast<std::int64_t*>(j.operand(slot::rank).data());
        j.launch(j.items(), rank_thread<T>{m, ranks, statuses(j), op.rcond});
        copy_out(j, m.q, m.q);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
