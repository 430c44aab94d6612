// The steps that run a formula on operands of any layout. The formula's kernel (`map_kernel.hpp`) takes only contiguous
// runs of whole granules, so other layouts pass through buffers. `emit_map` chooses the step.
#pragma once

#include <algorithm>
#include <cstdint>

#include "copy.hpp"
#include "map_kernel.hpp"
#include "row_map.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// For operands that the kernel can take where they lie: each is contiguous for whole granules, as in a tile of lanes.
class direct_map_step final : public step {
public:
    direct_map_step(const map_job& job, const loop_nest& nest) : job_(job), nest_(nest) {
        std::uint64_t across = 0;
        for (int k = 0; k < job.inputs; ++k) across |= nest.stride(1)[k] != 0 ? std::uint64_t{1} << k : 0;
        // If every run gives the costly functions the same arguments, going across the runs computes them only once.
        if (nest.extent[1] > 1 && job.costly_leaves != 0 && (job.costly_leaves & across) == 0) {
            across_first_ = true;
            moving_ = across;
        }
    }

    void run(tile& t) const override {
        char* at[most_map_operands];
        nest_.start(t, at);
        const map_call call{job_.parameters, at,     nest_.stride(1), nest_.extent[0], nest_.extent[1],
                            across_first_,   moving_};
        if (nest_.rank <= 2) return job_.function(call);
        std::int64_t position[most_loops] = {};
        do {
            job_.function(call);
        } while (nest_.advance(2, position, at));
    }

private:
    map_job job_;
    loop_nest nest_;
    bool across_first_ = false;
    std::uint64_t moving_ = ~std::uint64_t{0};
};

/// For operands of one element. It repeats each input to fill a granule, with none of the bookkeeping of blocks.
class scalar_map_step final : public step {
public:
    scalar_map_step(const map_job& job, std::span<const strided_layout> layouts, arena& memory)
        : job_(job), operands_(memory.make_span<operand>(std::ssize(layouts))) {
        for (std::int64_t k = 0; k < std::ssize(layouts); ++k)
            operands_[k] = {place(layouts[k]), layouts[k].element_bytes};
    }

    void run(tile& t) const override {
        static constexpr std::int64_t no_strides[most_map_operands] = {};
        alignas(64) char buffers[map_buffer_bytes];
        char* at[most_map_operands];
        for (int k = 0; k < std::ssize(operands_); ++k) {
            at[k] = buffers + k * (map_buffer_bytes / most_map_operands);
            if (k < job_.inputs) fill_granule(at[k], operands_[k].start.in(t), operands_[k].bytes);
        }
        job_.function({job_.parameters, at, no_strides, job_.granule, 1, false, ~std::uint64_t{0}});
        for (int k = job_.inputs; k < std::ssize(operands_); ++k) {
            char* const to = operands_[k].start.in(t);
            const int bytes = operands_[k].bytes;
            bytes == 4   ? copy_strided<4>(to, 0, at[k], 0, 1)
            : bytes == 8 ? copy_strided<8>(to, 0, at[k], 0, 1)
                         : copy_run(to, 0, at[k], 0, 1, bytes);
        }
    }

private:
    struct operand {
        place start;
        int bytes;
    };

    void fill_granule(char* to, const char* from, int bytes) const {
        if (bytes * job_.granule != 64 || (bytes != 4 && bytes != 8))
            return copy_run(to, bytes, from, 0, job_.granule, bytes);
        bytes == 4 ? repeat_element<4>(to, from, 16) : repeat_element<8>(to, from, 8);
    }

    map_job job_;
    std::span<operand> operands_;
};

/// For any layout. It works a block at a time, and passes through buffers the operands that are not contiguous, and any
/// last elements that fill no granule.
class buffered_map_step final : public step {
public:
    buffered_map_step(const map_job& job, const loop_nest& nest, std::span<const strided_layout> layouts, binding& b)
        : job_(job), nest_(nest), routes_(b.memory.make_span<route>(std::ssize(layouts))), in_strip_(b.in_strip) {
        // Long rows are cut into blocks; short ones are gathered several to a block.
        by_rows_ = nest.rank <= 1 || nest.extent[0] >= 64;
        std::int64_t bytes = 0;
        bool gathers = false;
        for (int k = 0; k < nest.operands; ++k) {
            route& r = routes_[k];
            r = {layouts[k].element_bytes, true, true, in_strip_ && layouts[k].base == nullptr};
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
            constants_ |= r.constant ? std::uint64_t{1} << k : 0;
        }
        long_run_ = constants_ != 0 && bytes * 64 <= map_buffer_bytes ? 64 : job.granule;
        row_ = by_rows_ ? nest.extent[0] : nest.size();
        block_ = gathers ? std::min<std::int64_t>(map_buffer_bytes / bytes / 16 * 16, 1024) : 16384;
        blocks_per_row_ = row_ <= block_ ? 1 : (row_ + block_ - 1) / block_;
        blocks_ = blocks_per_row_ * (by_rows_ ? nest.size(1) : 1);
    }

    void run(tile& t) const override {
        if (in_strip_) return run_range(t, 0, t.first, t.valid);
        for_each_part(blocks_, t.scratch == nullptr && nest_.size() >= 65536, [&](std::int64_t i) { run_block(t, i); });
    }

private:
    /// How one operand reaches the kernel. A `constant` operand is broadcast: it has one value throughout a block.
    struct route {
        int bytes;
        bool contiguous, constant;
        /// The operand's memory holds only the current strip (see `strips.hpp`).
        bool local;
    };

    void run_block(const tile& t, std::int64_t i) const {
        const std::int64_t row = blocks_per_row_ == 1 ? i : i / blocks_per_row_;
        const std::int64_t begin = (i - row * blocks_per_row_) * block_;
        run_range(t, row, begin, std::min(block_, row_ - begin));
    }

    void run_range(const tile& t, std::int64_t row, std::int64_t begin, std::int64_t count) const {
        // A broadcast operand is copied into a buffer as long as one run of the kernel. Long runs pay only if many of
        // them reuse that buffer.
        const std::int64_t first = count >= 512 ? count & -long_run_ : 0, whole = count & -job_.granule;
        if (first > 0) run_span(t, row, begin, first, first, long_run_);
        if (first < whole) run_span(t, row, begin + first, whole - first, whole - first, job_.granule);
        if (whole < count) run_span(t, row, begin + whole, count - whole, job_.granule, job_.granule);
    }

    /// Computes `count` elements, padded to `length`, and in runs of `run` if any operand is broadcast.
    [[gnu::noinline]] void run_span(const tile& t, std::int64_t row, std::int64_t begin, std::int64_t count,
                                    std::int64_t length, std::int64_t run) const {
        alignas(64) char buffers[map_buffer_bytes];
        char *at[most_map_operands], *home[most_map_operands];
        std::int64_t stride[most_map_operands];
        char* room = buffers;
        const auto position = [&](int k) { return routes_[k].local ? begin - t.first : begin; };
        if (constants_ == 0) run = length;
        for (int k = 0; k < nest_.operands; ++k) {
            const route r = routes_[k];
            home[k] = nest_.starts[k].in(t) + (row > 0 ? nest_.offset_at(k, row, 1) : 0);
            stride[k] = r.constant ? 0 : run * r.bytes;
            if (r.contiguous && count == length) {
                at[k] = home[k] + position(k) * r.bytes;
                home[k] = nullptr;
                continue;
            }
            at[k] = room;
            room += (r.constant ? run : length) * r.bytes;
            if (k >= job_.inputs) continue;
            if (r.constant) {
                copy_run(at[k], r.bytes, home[k], 0, run, r.bytes);
                continue;
            }
            move<true>(k, at[k], home[k], position(k), count);
            // The padding repeats an actual element, so that it cannot send library functions down their slow paths.
            if (count < length) copy_run(at[k] + count * r.bytes, r.bytes, at[k], 0, length - count, r.bytes);
        }
        job_.function({job_.parameters, at, stride, run, run == length ? 1 : length / run, false, ~constants_});
        for (int k = job_.inputs; k < nest_.operands; ++k) {
            if (home[k] != nullptr) move<false>(k, at[k], home[k], position(k), count);
        }
    }

    /// Copies `count` elements of operand k, from flat position `begin`, into its buffer or back out of it.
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
    std::span<route> routes_;
    std::uint64_t constants_ = 0;
    bool in_strip_, by_rows_;
    std::int64_t long_run_, row_, block_, blocks_per_row_, blocks_;
};

template <prebuildable = prebuildable{}>
[[gnu::noinline]] void emit_map(binding& b, const map_job& job, std::span<const strided_layout> layouts) {
    const loop_nest nest(layouts, ~0U, b.width, b.memory);
    if (nest.size() == 0) return;
    if (b.width % job.granule == 0) return b.emit<direct_map_step>(job, nest);
    if (!b.in_strip && nest.size() == 1) return b.emit<scalar_map_step>(job, layouts, b.memory);
    if (!b.in_strip && row_map_step::suits(job, nest, layouts))
        return b.emit<row_map_step>(job, nest, layouts, b.memory);
    b.emit<buffered_map_step>(job, nest, layouts, b);
}

template <>
struct kernel_family<node_kind::map> {
    template <class Op>
    static void bind(binding& b) {
        emit_map(b, job_for(b.n.parameters<Op>(), std::ssize(b.n.inputs())), b.operands);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
