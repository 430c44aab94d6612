// Runs an operation's own lane kernel, a thread per matrix.
#pragma once

#include "../kernels/matrix.hpp"
#include "job.hpp"

namespace ream::detail::cuda {

inline constexpr int most_matrix_operands = 16;

template <class Op>
struct matrix_thread {
    Op op;
    strided<most_matrix_operands> items;
    lanes::matrix_layout layouts[most_matrix_operands];
    int count;

    REAM_INLINE void operator()(index item) const {
        char* at[most_matrix_operands];
        items.locate(item, at);
        lanes::run_on(op, lanes::frame<lanes::lane<typename Op::value_type, 1>>{at, layouts, count});
    }
};

/// A lowering derives from this, or calls it for small matrices.
struct thread_per_matrix {
    template <class Op>
    static void run(const Op& op, job& j) {
        const auto operands = j.operands();
        matrix_thread<Op> body{
            op, strided<most_matrix_operands>(operands, ~matrix_axes), {}, static_cast<int>(operands.count)};
        for (int k = 0; k < body.count; ++k) {
            const tensor& t = operands[k];
            body.layouts[k] = {t.extent[row_axis], t.extent[column_axis], t.stride[row_axis], t.stride[column_axis]};
        }
        j.launch(j.items(), body);
    }
};

}  // namespace ream::detail::cuda
