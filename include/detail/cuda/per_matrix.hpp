// Runs an operation's own lane kernel on the device, with a thread for each matrix. If the kernel takes a team, each
// large matrix gets a block of threads instead.
#pragma once

#include <algorithm>

#include "../stages/tracers.hpp"
#include "block_team.hpp"
#include "copy.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

inline constexpr int most_matrix_operands = 16;

/// Where the matrices of each operand lie.
struct matrix_operands {
    strided<most_matrix_operands> items;
    lanes::matrix_layout layouts[most_matrix_operands] = {};
    int count;

    [[gnu::noinline]] explicit matrix_operands(std::span<const strided_layout> operands)
        : items(few_enough(operands), ~matrix_axes), count(static_cast<int>(std::ssize(operands))) {
        std::transform(operands.begin(), operands.end(), layouts, matrices_of);
    }

    /// Out of line, since this code is the same for every operation, and longer than many of their kernels.
    [[gnu::noinline]] REAM_PORTABLE void locate(index item, char** at) const { items.locate(item, at); }

private:
    static std::span<const strided_layout> few_enough(std::span<const strided_layout> operands) {
        if (std::ssize(operands) > most_matrix_operands)
            fail<error>("eval", "a matrix operation has too many operands");
        return operands;
    }
};

template <class Op>
struct matrix_thread {
    Op op;
    matrix_operands operands;

    REAM_INLINE void operator()(index item) const {
        char* at[most_matrix_operands];
        operands.locate(item, at);
        using V = lanes::lane<typename Op::value_type, 1>;
        lanes::run_on(op, lanes::frame<V>{at, operands.layouts, operands.count});
    }
};

template <class Op>
struct matrix_block {
    Op op;
    matrix_operands operands;

    REAM_INLINE void operator()(index item, block_team team) const {
        char* at[most_matrix_operands];
        operands.locate(item, at);
        const lanes::frame<lanes::lane<typename Op::value_type, 1>> m{at, operands.layouts, operands.count};
        if constexpr (Op::has_status) {
            const auto status = static_cast<std::int32_t>(op(m, team));
            if (team.member == 0) lanes::store(at[m.count - 1], status);
        } else {
            op(m, team);
        }
    }
};

/// A job's operands, with each large row-major output replaced by interleaved scratch, so that neighbouring threads
/// share cache lines. Kernels use their outputs as working memory, so this is worth the final copy by `deliver`.
class interleaved_outputs {
public:
    [[gnu::noinline]] explicit interleaved_outputs(job& j) : job_(j) {
        constexpr index largest_direct = 16;
        std::copy(j.operands().begin(), j.operands().end(), layouts_);
        for (index k = std::ssize(j.source().inputs()); k < std::ssize(j.operands()) && j.items() > 1; ++k) {
            strided_layout& t = layouts_[k];
            if (!t.is_row_major() || t.extent[row_axis] * t.extent[column_axis] <= largest_direct) continue;
            t = stored_in(storage_order::interleaved, dense_like(t, j.scratch<char>(t.size() * t.element_bytes)));
        }
    }

    [[nodiscard]] std::span<const strided_layout> operands() const noexcept {
        return std::span(layouts_, std::ssize(job_.operands()));
    }

    [[gnu::noinline]] void deliver() const {
        for (index k = 0; k < std::ssize(operands()); ++k) copy(job_, layouts_[k], job_.operands()[k]);
    }

private:
    job& job_;
    strided_layout layouts_[most_matrix_operands];
};

/// The lowering of a matrix operation that has none of its own. Other lowerings may call it for small matrices.
struct thread_per_matrix {
    template <class Op>
    static void run(const Op& op, job& j) {
        if constexpr (requires { Op::takes_team; }) {
            // Above this size every thread of a block has an entry to work on, and their accesses are coalesced.
            if (j.output().extent[row_axis] * j.output().extent[column_axis] > block_team::size) {
                if (j.is_launch_due(j.items()))
                    launch_teams(j.stream(), j.items(), matrix_block<Op>{op, matrix_operands(j.operands())});
                return;
            }
        }
        run_over(op, j, j.operands());
    }

    template <class Op>
    static void run_interleaved(const Op& op, job& j) {
        const interleaved_outputs staged(j);
        run_over(op, j, staged.operands());
        staged.deliver();
    }

private:
    template <class Op>
    static void run_over(const Op& op, job& j, std::span<const strided_layout> operands) {
        if (j.is_launch_due(j.items())) {
            launch_spread(j.stream(), j.items(), matrix_thread<Op>{op, matrix_operands(operands)});
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
