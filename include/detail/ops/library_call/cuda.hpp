// On CUDA, splits a decomposition of small matrices into three nodes: the intake, which prepares the input of a library
// routine; the bare call; and the outlet, which turns the routine's output into ream's results. The intake and the
// outlet are ordinary kernels, so they join the generated kernels on either side of the call.
#pragma once

#include "../../cuda/lowering.hpp"
#include "../../cuda/staging.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

// Each decomposition supplies a struct `Parts`, with these members:
// - `op`, the type of its operation;
// - `take_in`, `call` and `give_out`, which do the work of the three nodes;
// - `more_outputs`, the number of the call's outputs after `info`;
// - `reads_matrix_again`, whether `give_out` reads the original matrix.

/// Writes `staged`, the matrix as the routine wants it, and `scale`, the power of two that it was divided by. The
/// libraries promise nothing about NaN, so a matrix that is not finite is replaced by a harmless one, and its scale is
/// NaN.
template <class Parts, class T = typename Parts::op::value_type>
struct intake_op : matrix_op<T> {
    static constexpr const char* name = "intake";
    static constexpr bool traces = true;
    enum slot : int { a, staged, scale };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        m.template as<lanes::real_of<V>>(scale).set(0, 0, Parts::take_in(m[a], m[staged]));
    }
};

/// The library call. It overwrites its input, which only the outlet reads afterwards. Its first output is the routine's
/// `info`.
template <class Parts, class T = typename Parts::op::value_type>
struct bare_call_op : matrix_op<T> {
    static constexpr const char* name = Parts::op::name;
    typename Parts::op options;

    [[nodiscard]] static bool same_options(const node& /*a*/, const node& /*b*/) noexcept { return false; }
};

/// What `give_out` works from. `staged` is the matrix as the routine left it.
template <class V>
struct call_results {
    lanes::matrix<V> staged;
    lanes::real_of<V> scale, info;
    /// `more` holds the call's outputs after `info`. `own` is the frame of the original node: its input, then its
    /// outputs.
    lanes::frame<V> more, own;
};

/// Writes the results of the original node. Its inputs are the outputs of the intake and of the call, and then the
/// original matrix.
template <class Parts, class T = typename Parts::op::value_type>
struct outlet_op : matrix_op<T, true> {
    static constexpr const char* name = "outlet";
    static constexpr bool traces = true;
    enum slot : int { staged, scale, info, more, a = more + Parts::more_outputs };
    typename Parts::op options;

    [[nodiscard]] static bool same_options(const node& /*a*/, const node& /*b*/) noexcept { return false; }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        const auto from = [&](int first) {
            return lanes::frame<V>{m.data + first, m.layouts + first, m.count - first};
        };
        const auto code = m.template as<lanes::lanes_like<V, std::int32_t>>(info)(0, 0);
        return Parts::give_out(options, call_results<V>{m[staged], m.template as<lanes::real_of<V>>(scale)(0, 0),
                                                        lanes::convert<real_t<T>>(code), from(more), from(a)});
    }
};

namespace cuda {

template <class Parts, class T>
struct lowering<bare_call_op<Parts, T>> {
    static void run(const bare_call_op<Parts, T>& op, job& j) {
        Parts::call(op.options, j, input<T>(j, 0), reinterpret_cast<int*>(j.output().data()));
    }
};

/// Builds the three nodes that replace `n`, whose input is `a`. `staged` is the shape of the row-major matrices that
/// the routine works in, and `more` has the types of the call's outputs after `info`.
template <class Parts>
[[nodiscard]] replacement around_call(const node& n, const value& a, const shape& staged,
                                      std::initializer_list<result_type> more = {}) {
    using op = typename Parts::op;
    using T = typename op::value_type;
    const op& options = n.parameters<op>();
    const shape number = with_matrix(staged, 1, 1);
    const value taken =
        make_matrix_node<device_space, false>(intake_op<Parts>{}, {a}, {result<T>(staged), result<real_t<T>>(number)});
    pooled_vector<result_type> types{result<std::int32_t>(number)};
    types.insert(types.end(), more);
    const value info = make_node<device_space, false>(bare_call_op<Parts>{{}, options}, {&taken, 1}, types);
    pooled_vector<value> inputs{taken, taken.sibling(1)};
    for (int j = 0; j < std::ssize(types); ++j) inputs.push_back(info.sibling(j));
    // If the outlet does not read A, pass `taken` in its place. Otherwise A would be stored only to be ignored.
    inputs.push_back(Parts::reads_matrix_again ? a : taken);
    const value given =
        make_node<device_space, false>(outlet_op<Parts>{{}, options}, inputs, n.outputs(), n.workspaces());
    replacement outputs;
    for (int j = 0; j < std::ssize(n.outputs()); ++j) outputs.push_back(given.sibling(j));
    return outputs;
}

/// A `take_in` for a column-major routine. Writes the transpose of A, read as `how` says, to `columns`, and returns 1.
/// If the entries read are not all finite, it writes an identity and returns NaN.
template <class V>
REAM_INLINE lanes::real_of<V> stage_if_finite(lanes::matrix<V> a, lanes::matrix<V> columns, reading how) {
    using lanes::select;
    lanes::mask_of<V> finite(true);
    for (index k = 0; k < a.rows * a.cols; ++k)
        finite = finite && lanes::is_finite(read_entry(a, how, k / a.cols, k % a.cols));
    for (index i = 0; i < a.rows; ++i) {
        for (index k = 0; k < a.cols; ++k)
            columns.set(k, i, select(finite, read_entry(a, how, i, k), V(i == k ? 1 : 0)));
    }
    return select(finite, lanes::real_of<V>(1), lanes::poison<lanes::real_of<V>>());
}

}  // namespace cuda
}  // namespace ream::inline REAM_TARGET::detail
