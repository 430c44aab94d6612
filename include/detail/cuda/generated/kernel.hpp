// One stage as a generated CUDA kernel, with a thread for each item: traces it, loads its code, and launches it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "../../stages/loop_tracer.hpp"
#include "../job.hpp"
#include "failures.hpp"
#include "module.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class generated_kernel {
public:
    const std::span<const int> entries;
    const index items;
    /// Its number among the kernels of its graph, counted from 1.
    index number = 0;
    /// For `explain` and profiles: the usual program, and how many operations each node added to it.
    codegen::item_program usual_program;
    std::span<const double> work;
    std::string source;
    kernel_failures failures;

    /// Traces the stage and writes `source`, or throws a `refusal`.
    generated_kernel(const stage_source& from, stage_surroundings& around, index count)
        : entries(from.entries), items(count), real_bytes_(real_bytes_of(from.flow, entries)), arguments_(real_bytes_) {
        if (items > std::numeric_limits<int>::max()) refuse("it has too many items");
        kernel_target speculating(around, real_bytes_, true, items), repairing(around, real_bytes_, false, items);
        const stage_tracer traced(speculating, from, parts_);
        const thread_program usual(speculating);
        const bool has_loop = usual.accesses.has_scan;
        // A stage of one node is not refused for its size, which depends on which of its outputs are used. Otherwise
        // factors that are evaluated apart could come from different kernels, which may break a tie differently. In a
        // loop, spilling registers costs less than a launch at each step.
        const bool is_lone = std::ssize(entries) == 1 && !has_loop;
        if (!is_lone && !has_loop && usual.live_words() > most_live_words) refuse("it would spill");
        std::optional<thread_program> careful;
        if (usual.source.has_doubts()) {
            if (traced.has_independent_matrices) refuse("each item holds several matrices that may fail apart");
            (void)stage_tracer(repairing, from, parts_);
            failures = kernel_failures(careful.emplace(repairing).source, std::span(repairing.reports));
        }
        const thread_program& last = careful ? *careful : usual;
        if (!is_lone &&
            std::ssize(usual.source.code) + (careful ? std::ssize(last.source.code) : 0) > most_kernel_operations)
            refuse("it has too many operations for one item");
        lay_out_block(std::max(usual.accesses.columns, last.accesses.columns), has_loop);
        scratch_cells_ = std::max(usual.scratch_cells, last.scratch_cells);
        sum_columns_ = speculating.sum_columns;
        source = kernel_text(usual, careful ? &last : nullptr, careful ? repairing : speculating, block_,
                             scratch_cells_, arguments_);
        if (arguments_.bytes() > most_argument_bytes) refuse("it has too many operands");
        usual_program = usual.source;
        work = traced.work;
    }

    /// Compiles and loads the source. False if NVRTC refuses it.
    [[nodiscard]] bool load(int device) {
        module_ = loaded_module::of(source, device);
        if (module_ != nullptr) run_items_ = module_->kernel(items_kernel);
        if (module_ != nullptr && sum_columns_ > 0) add_up_ = module_->kernel(sums_kernel);
        return module_ != nullptr;
    }

    /// The addresses that the kernel takes. Its step has one operand starting at each of them.
    [[nodiscard]] std::span<const value_address> addresses() const noexcept { return std::span(arguments_.addresses); }
    [[nodiscard]] int block_threads() const noexcept { return block_.threads; }

    void run(job& j) const {
        const step& s = j.given();
        const index blocks = (s.items - 1) / block_.threads + 1, threads = blocks * block_.threads;
        const auto numbers = [&](index count) { return count > 0 ? j.scratch<char>(count * real_bytes_) : nullptr; };
        char* const cells = numbers(threads * scratch_cells_);
        char* const sums = numbers(threads / warp_threads * sum_columns_);
        alignas(8) char argument[most_argument_bytes];
        std::fill_n(argument, arguments_.bytes(), 0);
        arguments_.fill(argument, {s.finds_failures ? s.found : nullptr, s.counts, cells, sums, s.first_item, s.items},
                        s.operands);
        if (j.is_launch_due(threads)) module_->launch(run_items_, blocks, block_.threads, argument, j.stream());
        if (j.is_launch_due(sum_columns_)) module_->launch(add_up_, sum_columns_, adding_threads, argument, j.stream());
    }

private:
    /// Chooses the size of a block. Long rows of shared memory get smaller blocks, so that several blocks fit one
    /// multiprocessor. So does a scan, whose batch is often short.
    void lay_out_block(index columns, bool has_scan) {
        block_ = {items == 1 ? 1 : has_scan ? warp_threads : most_block_threads, columns | 1};
        const auto bytes = [&] { return block_.threads * (block_.pitch * real_bytes_ + 1) + 16; };
        while (block_.threads > warp_threads && bytes() > most_shared_bytes / 2) block_.threads /= 2;
        if (bytes() > most_shared_bytes) refuse("its sums overflow shared memory");
    }

    int real_bytes_;
    argument_table arguments_;
    traced_parts parts_;
    block_layout block_{};
    index scratch_cells_ = 0, sum_columns_ = 0;
    std::shared_ptr<const loaded_module> module_;
    CUkernel run_items_ = nullptr, add_up_ = nullptr;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
