// A faster host form of the running sums for a single matrix, with neighbouring columns in the lanes of a register.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
requires is_real<T>
struct tuned<cumsum_op<T>> : one_pass {
    static matrix_function alone(const cumsum_op<T>& /*op*/, const lanes::matrix_layout* /*m*/,
                                 bool /*has_library*/) noexcept {
        return &run;
    }

private:
    using op = cumsum_op<T>;

    /// Sums the leading columns in groups that fill `Count` registers of type V, and removes them from x and y. Stops
    /// when too few remain for a group.
    template <int Count, class V>
    static void take_columns(lanes::matrix<T>& x, lanes::matrix<T>& y) {
        constexpr int width = lanes::width_of<V>, taken = Count * width;
        const auto front = [](const lanes::matrix<T>& a) {
            return lanes::matrix<V>{a.data, a.rows, Count, a.row_stride, width * a.col_stride};
        };
        while (x.cols >= taken) {
            lanes::cumsum_columns<Count>(front(x), front(y));
            x = x.block(0, taken, x.rows, x.cols - taken);
            y = y.block(0, taken, y.rows, y.cols - taken);
        }
    }

    static void run(const matrix_call& call, char** data, lookahead& /*ahead*/) {
        const lanes::frame<T> m{data, call.layouts, call.count};
        const bool upwards = static_cast<const op*>(call.parameters)->upwards;
        lanes::matrix<T> x = upwards ? m[op::x].rows_reversed() : m[op::x];
        lanes::matrix<T> y = upwards ? m[op::y].rows_reversed() : m[op::y];
#ifndef __CUDA_ARCH__
        if (lanes::is_run<T>(x.col_stride)) {
            take_columns<4, lanes::pack<T, lanes::native_width<T>>>(x, y);
            take_columns<1, lanes::pack<T, lanes::native_width<T>>>(x, y);
        }
#endif
        take_columns<4, T>(x, y);
        lanes::cumsum(x, y);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
