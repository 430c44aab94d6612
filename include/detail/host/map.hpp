// Fused loops. A formula compiles to one SIMD kernel over contiguous runs; untyped code fits any layout to it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../expr/expression.hpp"
#include "copy.hpp"

namespace ream::detail::host {

/// `outer` runs of `length` elements. Along a run an operand is contiguous, or stays on one register's worth.
struct map_call {
    const void* parameters;
    char* const* data;
    /// In bytes per element, and per run.
    const std::int64_t *inner_stride, *outer_stride;
    std::int64_t length, outer;
};

using map_function = void (*)(const map_call&);

template <class Op>
void map_kernel([[maybe_unused]] const map_call& call) {
#ifndef __CUDA_ARCH__
    constexpr int width = lanes::native_width<typename Op::widest>;
    const Op op = *static_cast<const Op*>(call.parameters);
    const std::int64_t length = call.length, outer = call.outer;
    char* at[Op::slots];
    std::int64_t step[Op::slots], jump[Op::slots];
    std::uint64_t moving = 0;
    REAM_UNROLL for (int s = 0; s < Op::slots; ++s) {
        const int operand = op.operand_of(s);
        at[s] = call.data[operand];
        step[s] = call.inner_stride[operand] * width;
        jump[s] = call.outer_stride[operand] - call.inner_stride[operand] * length;
        moving |= s < 64 && (step[s] != 0 || jump[s] != 0) ? std::uint64_t{1} << s % 64 : 0;
    }
    typename Op::template state<width> formula;
    formula.start(op.numbers);
    std::uint64_t moved = ~std::uint64_t{0};
    for (std::int64_t run = 0, done = 0; run < outer;) {
        op.template step<width>(formula, at, moved);
        moved = moving;
        REAM_UNROLL for (int s = 0; s < Op::slots; ++s) at[s] += step[s];
        if ((done += width) < length) continue;
        REAM_UNROLL for (int s = 0; s < Op::slots; ++s) at[s] += jump[s];
        done = 0;
        ++run;
    }
#endif
}

inline constexpr int most_map_operands = 96;

struct map_job {
    map_function function;
    const void* parameters;
    /// Runs are a multiple of this long, whatever the instruction set.
    std::int64_t granule;
    int inputs;
};

/// Every operand is contiguous along whole granules, as in any tile.
class direct_map_step final : public step {
public:
    direct_map_step(const map_job& job, const loop_nest& nest) : job_(job), nest_(nest) {}

    void run(tile& t) const override {
        char* at[most_map_operands];
        nest_.start(t, at);
        const map_call call{job_.parameters, at, nest_.stride(0), nest_.stride(1), nest_.extent[0], nest_.extent[1]};
        if (nest_.rank <= 2) return job_.function(call);
        std::int64_t position[most_loops] = {};
        do {
            job_.function(call);
        } while (nest_.advance(2, position, at));
    }

private:
    map_job job_;
    loop_nest nest_;
};

/// Any layout, a block at a time: operands that are not contiguous, and ragged ends, pass through buffers.
class buffered_map_step final : public step {
public:
    buffered_map_step(const map_job& job, const loop_nest& nest, list<const tensor> tensors, arena& memory)
        : job_(job), nest_(nest), routes_(memory.make_list<route>(tensors.count)) {
        // Long rows are cut into blocks; short ones are gathered several to a block.
        by_rows_ = nest.rank <= 1 || nest.extent[0] >= 64;
        std::int64_t bytes = 0;
        bool gathers = false;
        for (int k = 0; k < nest.operands; ++k) {
            route& r = routes_[k];
            r = {tensors[k].element_bytes, true, true};
            bytes += r.bytes;
            for (std::int64_t loop = 0, dense = r.bytes; loop < (by_rows_ ? std::min(nest.rank, 1) : nest.rank);
                 ++loop) {
                const std::int64_t stride = nest.stride(static_cast<int>(loop))[k];
                r.contiguous = r.contiguous && stride == dense;
                r.constant = r.constant && stride == 0;
                dense *= nest.extent[loop];
            }
            r.constant = r.constant && !r.contiguous;
            gathers = gathers || !(r.contiguous || r.constant);
        }
        row_ = by_rows_ ? nest.extent[0] : nest.size();
        block_ = gathers ? std::min<std::int64_t>(buffer_bytes / bytes / 16 * 16, 1024) : 16384;
        blocks_per_row_ = row_ <= block_ ? 1 : (row_ + block_ - 1) / block_;
        blocks_ = blocks_per_row_ * (by_rows_ ? nest.size(1) : 1);
    }

    void run(tile& t) const override {
#ifdef _OPENMP
        if (t.scratch == nullptr && blocks_ > 1 && nest_.size() >= 65536 && available_threads() > 1) {
#pragma omp parallel for schedule(static)
            for (std::int64_t i = 0; i < blocks_; ++i) run_block(t, i);
            return;
        }
#endif
        for (std::int64_t i = 0; i < blocks_; ++i) run_block(t, i);
    }

private:
    static constexpr std::int64_t buffer_bytes = std::int64_t{most_map_operands} * 16 * 16;

    struct route {
        int bytes;
        bool contiguous, constant;
    };

    void run_block(const tile& t, std::int64_t i) const {
        const std::int64_t row = blocks_per_row_ == 1 ? i : i / blocks_per_row_;
        const std::int64_t begin = (i - row * blocks_per_row_) * block_, count = std::min(block_, row_ - begin);
        const std::int64_t whole = count & -job_.granule;
        if (whole > 0) run_span(t, row, begin, whole, whole);
        if (whole < count) run_span(t, row, begin + whole, count - whole, job_.granule);
    }

    /// Computes `count` elements as a run of `length`.
    [[gnu::noinline]] void run_span(const tile& t, std::int64_t row, std::int64_t begin, std::int64_t count,
                                    std::int64_t length) const {
        alignas(64) char buffers[buffer_bytes];
        char *at[most_map_operands], *home[most_map_operands];
        std::int64_t stride[most_map_operands];
        char* room = buffers;
        for (int k = 0; k < nest_.operands; ++k) {
            const route r = routes_[k];
            home[k] = nest_.starts[k].in(t) + (row > 0 ? nest_.offset_at(k, row, 1) : 0);
            stride[k] = r.constant ? 0 : r.bytes;
            if (r.contiguous && count == length) {
                at[k] = home[k] + begin * r.bytes;
                home[k] = nullptr;
                continue;
            }
            at[k] = room;
            room += (r.constant ? job_.granule : length) * r.bytes;
            if (k >= job_.inputs) continue;
            if (r.constant) {
                copy_run(at[k], r.bytes, home[k], 0, job_.granule, r.bytes);
                continue;
            }
            move<true>(k, at[k], home[k], begin, count);
            // Spare lanes repeat a real element, which keeps them off the slow paths of library functions.
            if (count < length) copy_run(at[k] + count * r.bytes, r.bytes, at[k], 0, length - count, r.bytes);
        }
        job_.function({job_.parameters, at, stride, stride, length, 1});
        for (int k = job_.inputs; k < nest_.operands; ++k) {
            if (home[k] != nullptr) move<false>(k, at[k], home[k], begin, count);
        }
    }

    template <bool ToBuffer>
    void move(int k, char* buffer, char* home, std::int64_t begin, std::int64_t count) const {
        const int bytes = routes_[k].bytes;
        const bool one_run = by_rows_ || routes_[k].contiguous;
        const std::int64_t stride = routes_[k].contiguous ? bytes : nest_.stride(0)[k];
        std::int64_t position[most_loops] = {};
        for (std::int64_t loop = 0, rest = begin; rest > 0 && !one_run; rest /= nest_.extent[loop++]) {
            position[loop] = rest % nest_.extent[loop];
        }
        home += one_run ? begin * stride : nest_.offset_at(k, begin);
        while (true) {
            const std::int64_t run = one_run ? count : std::min(count, nest_.extent[0] - position[0]);
            if constexpr (ToBuffer) {
                copy_run(buffer, bytes, home, stride, run, bytes);
            } else {
                copy_run(home, stride, buffer, bytes, run, bytes);
            }
            if ((count -= run) == 0) return;
            buffer += run * bytes;
            home -= std::exchange(position[0], 0) * stride;
            for (int loop = 1;; position[loop++] = 0) {
                home += nest_.stride(loop)[k];
                if (++position[loop] < nest_.extent[loop]) break;
                home -= nest_.stride(loop)[k] * nest_.extent[loop];
            }
        }
    }

    map_job job_;
    loop_nest nest_;
    list<route> routes_;
    bool by_rows_;
    std::int64_t row_, block_, blocks_per_row_, blocks_;
};

[[gnu::noinline]] inline void emit_map(binding& b, const map_job& job, list<const tensor> tensors) {
    const loop_nest nest(tensors, ~0U, b.width, b.memory);
    if (nest.size() == 0) return;
    if (b.width % job.granule == 0) return b.emit<direct_map_step>(job, nest);
    b.emit<buffered_map_step>(job, nest, tensors, b.memory);
}

template <class Op>
[[nodiscard]] map_job job_for(const Op& op, std::int64_t inputs) noexcept {
    static_assert(Op::slots <= most_map_operands);
    return {&map_kernel<Op>, &op, 64 / sizeof(typename Op::widest), static_cast<int>(inputs)};
}

template <>
struct kernel_family<node_kind::map> {
    template <class Op>
    static void bind(binding& b) {
        emit_map(b, job_for(b.n.parameters<Op>(), b.n.inputs().count), b.operands);
    }
};

}  // namespace ream::detail::host
