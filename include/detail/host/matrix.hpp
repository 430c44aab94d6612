// Binds a matrix operation to the function that runs it: its lane kernel in a tile, and otherwise a function for one
// matrix at a time, which is BLAS or LAPACK for large matrices.
#pragma once

#include <algorithm>
#include <cstdint>

#include "crossovers.hpp"
#include "matrix_kernels.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Specialise this to run Op by BLAS or LAPACK. `routine` is the routine's name, `accepts(op, layouts)` says when to
/// use it, and `run(op, frame)` does for one matrix what the kernel does, and returns the status if Op has one.
template <class Op>
struct library {};

/// Specialise this to give Op faster forms than its lane kernel, with any of these members:
/// - `in_lanes(call, data, ahead)`, a `matrix_function` for tiles;
/// - `alone(op, layouts, has_library)`, which returns a `matrix_function` for a single matrix, or null;
/// - `habit(flow, entry)`, which returns a `batch_habit`.
template <class Op>
struct tuned {};

/// A base for the `tuned` of an operation that makes one pass over its first input, and so gains from long rows.
struct one_pass {
    static batch_habit habit(const dataflow& flow, int entry) noexcept {
        const shape& s = flow.shape_of(flow.inputs(entry)[0]);
        const bool is_long = has_long_rows(s) && rows(s) * cols(s) >= least_single_elements;
        return is_long ? batch_habit::along_rows : batch_habit::in_lanes;
    }
};

template <class Op>
void library_kernel(const matrix_call& call, char** data, lookahead& /*ahead*/) {
    const lanes::frame<lanes::lane<typename Op::value_type, 1>> operands{data, call.layouts, call.count};
    const Op& op = *static_cast<const Op*>(call.parameters);
    if constexpr (Op::has_status) {
        lanes::store(data[call.count - 1], static_cast<std::int32_t>(library<Op>::run(op, operands)));
    } else {
        library<Op>::run(op, operands);
    }
}

/// Calls `function` over the axes of the batch that do not lie along the lanes.
class matrix_step final : public step {
public:
    [[gnu::noinline]] explicit matrix_step(binding& b) : batch_(b.operands, ~matrix_axes, 1, b.memory) {
        const auto layouts = b.memory.make_span<lanes::matrix_layout>(std::ssize(b.operands));
        const auto item_bytes = b.memory.make_span<int>(std::ssize(b.operands));
        for (std::int64_t k = 0; k < std::ssize(b.operands); ++k) {
            const strided_layout& t = b.operands[k];
            layouts[k] = matrices_of(t);
            item_bytes[k] = t.element_bytes;
        }
        call = {b.n.parameter_bytes(), layouts.data(),
                item_bytes.data(),     b.width,
                batch_.operands,       b.width > 1 ? batch_.extent[0] : 1,
                batch_.stride(0)};
    }

    void run(tile& t) const override {
        char* at[most_matrix_operands];
        batch_.start(t, at);
        if (batch_.rank == 0) return function(call, at, t.ahead);
        if (batch_.size() == 0) return;
        std::int64_t position[most_loops] = {};
        do {
            char* moved[most_matrix_operands];
            for (int k = 0; k < call.count; ++k) moved[k] = at[k];
            function(call, moved, t.ahead);
        } while (batch_.advance(call.width > 1 ? 1 : 0, position, at));
    }

    matrix_call call{};
    matrix_function function = nullptr;

private:
    loop_nest batch_;
};

template <>
struct kernel_family<node_kind::matrix> {
    template <class Op>
    static void bind(binding& b) {
        auto* made = b.memory.make<matrix_step>(b);
        b.steps.append(made);
        made->function = b.width > 1 ? for_tiles<Op>(made->call) : for_single_matrices<Op>(b, made->call);
    }

    template <class Op>
    requires has_twin_kernel<Op> || requires { &tuned<Op>::habit; }
    static void advise(void* question) {
        auto& asked = *static_cast<habit_question*>(question);
        if constexpr (has_twin_kernel<Op>) {
            const shape& s = asked.flow.shape_of(asked.flow.inputs(asked.entry)[0]);
            if (std::max(rows(s), cols(s)) <= Op::twin_rows) asked.answer = batch_habit::in_twin_lanes;
        } else {
            asked.answer = tuned<Op>::habit(asked.flow, asked.entry);
        }
    }

private:
    template <class Op>
    [[nodiscard]] static matrix_function for_tiles([[maybe_unused]] const matrix_call& call) {
        if constexpr (requires { &tuned<Op>::in_lanes; }) {
            return &tuned<Op>::in_lanes;
        } else {
            return lane_function<Op>(call);
        }
    }

    template <class Op>
    [[nodiscard]] static matrix_function for_single_matrices(binding& b, [[maybe_unused]] const matrix_call& call) {
        [[maybe_unused]] const Op& op = b.n.parameters<Op>();
        [[maybe_unused]] bool has_library = false;
        if constexpr (requires { library<Op>::routine; }) has_library = library<Op>::accepts(op, call.layouts);
        if constexpr (requires { &tuned<Op>::alone; }) {
            if (const matrix_function own = tuned<Op>::alone(op, call.layouts, has_library)) return own;
        }
        if constexpr (requires { library<Op>::routine; }) {
            b.library_call = has_library ? library<Op>::routine : nullptr;
            if (has_library) return &library_kernel<Op>;
        }
        return &single_matrix_kernel<Op>;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
