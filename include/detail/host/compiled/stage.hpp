// A compiled stage on x86: it traces and compiles the usual and careful programs, and divides the items into chunks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../../stages/loop_tracer.hpp"
#include "../stage.hpp"
#include "pack_runner.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

class x86_stage final : public compiled_stage {
public:
    /// Throws a `refusal` if the stage cannot be compiled, or if compiling would not pay.
    [[gnu::noinline]] x86_stage(const build_context& c, std::span<const int> entries, stage& built) {
        s_.items = built.items;
        const stage_source nodes{c.flow, c.plan, entries, c.passes, c.buffers};
        x86_target usual(c, entries, built.items, true, parts_.memory);
        const stage_tracer traced(usual, nodes, parts_);
        const bool must_pay = use_engine::current() == host_engine::automatic;
        const double tracing = time_to_trace_an_operation * static_cast<double>(usual.program.size());
        if (must_pay && built.items * usual.program.real_bytes() < lanes::register_bytes &&
            usual.saving * c.flow.expected_runs < tracing)
            refuse("so few items would leave most lanes idle");
        const codegen::item_program& p = source = codegen::finish(usual.program);
        const survey found(p, usual);
        if (must_pay) {
            if (std::ssize(p.code) > most_compiled_operations) refuse("it has too many operations for one item");
            if (found.calls_kernel && std::ssize(entries) < 4 && p.trips.size() == 1)
                refuse("its work is in a kernel that would only be called");
        }
        if (p.has_doubts() && traced.has_independent_matrices)
            refuse("each item holds several matrices that may fail apart");
        s_.target = machine_for(p, found);
        s_.usual = stage_code(usual, p, s_.target, parts_.memory);
        if (p.has_doubts()) {
            x86_target careful(c, entries, built.items, false, parts_.memory);
            (void)stage_tracer(careful, nodes, parts_);
            codegen::x86::machine narrow = s_.target;
            narrow.packs = 1;
            s_.careful = stage_code(careful, codegen::finish(careful.program), narrow, parts_.memory);
        }
        sums_ = usual.sums;
        work = traced.work;
        first_node = &c.flow.at(entries[0]);
        instructions = s_.usual.code->instructions;
        for (const item_sum& sum : sums_) s_.sum_cells += sum.cells;
        s_.lay_out();
        share_out(built, found.operations_run);
    }

    void run(char* scratch, const chunk_range& range, failure& failed) const override {
        s_.target.real_bytes == 4 ? run_as<float>(scratch, range, failed) : run_as<double>(scratch, range, failed);
    }

    void finish() const override { s_.target.real_bytes == 4 ? finish_as<float>() : finish_as<double>(); }

private:
    /// The facts about an item program that decide how it is compiled and shared among threads.
    struct survey {
        /// The estimated cost of one item, in operations, with every trip of its loops counted.
        double operations_run = 0;
        /// The length of the longest run of operations with no loop or call among them.
        std::int64_t longest_run = 0;
        bool iterates = false, calls_kernel = false;

        [[gnu::noinline]] survey(const codegen::item_program& p, const x86_target& traced) {
            using enum codegen::opcode;
            double trips[codegen::deepest_nest + 2] = {0, 1};
            std::int64_t run = 0;
            for (const codegen::instruction& x : p.code) {
                run = x.op >= call ? 0 : run + 1;
                longest_run = std::max(longest_run, run);
                if (x.op == begin_loop && x.depth > 0)
                    trips[x.depth + 1] = trips[x.depth] * static_cast<double>(p.trips.data()[x.immediate]);
                const node* called = x.op == call ? traced.calls.data()[x.immediate]->n : nullptr;
                operations_run += trips[x.depth] * (called != nullptr                   ? 500
                                                    : x.op == codegen::opcode::function ? 30
                                                                                        : 1);
                iterates = iterates || x.op == ask;
                calls_kernel = calls_kernel || (called != nullptr && called->kind() == node_kind::matrix);
            }
        }
    };

    [[nodiscard]] codegen::x86::machine machine_for(const codegen::item_program& p,
                                                    const survey& found) const noexcept {
        codegen::x86::machine target{lanes::register_bytes, p.real_bytes, 1, longest_interleaved, 0};
        target.filled_lanes = static_cast<int>(std::min<std::int64_t>(s_.items, target.lanes()));
        const bool waits = (found.iterates || found.calls_kernel) && std::ssize(p.code) <= most_doubled_operations;
        if (s_.items >= 2 * target.lanes() && (waits || found.longest_run <= longest_interleaved)) target.packs = 2;
        return target;
    }

    /// Sets the chunks and the number of threads. Chunks depend on shapes alone, and the last chunk also takes the
    /// items that fill no whole pack.
    void share_out(stage& built, double operations_run) {
        // Both count vector operations. Short chunks share out more evenly, but each chunk must add up its own sums.
        const double least_per_chunk = 4e3 + 100 * static_cast<double>(s_.sum_cells), least_per_thread = 1.5e4;
        const std::int64_t width = s_.target.width(), packs = std::max<std::int64_t>(s_.items / width, 1);
        const double per_pack = (operations_run + 1) * s_.target.packs;
        const auto chunk_packs = std::max((packs - 1) / 64 + 1, static_cast<std::int64_t>(least_per_chunk / per_pack));
        chunk_items_ = chunk_packs * width;
        chunks_ = (packs - 1) / chunk_packs + 1;
        built.width = width;
        built.chunks = chunks_;
        built.chunk_items = chunk_items_;
        built.thread_bytes = s_.thread_bytes;
        built.shared_bytes = chunks_ * s_.sum_cells * s_.target.real_bytes;
        partials_ = parts_.memory.make_span<char>(built.shared_bytes).data();
        const auto busy_threads = static_cast<std::int64_t>(per_pack * static_cast<double>(packs) / least_per_thread);
        built.most_threads =
            static_cast<int>(std::clamp<std::int64_t>(std::min(busy_threads, chunks_), 1, available_threads()));
    }

    template <class R>
    void run_as(char* scratch, const chunk_range& range, failure& failed) const {
        pack_runner<R> runner(s_, scratch, failed);
        for (std::int64_t chunk = range.begin; chunk < range.end; ++chunk) {
            runner.run(chunk * chunk_items_,
                       chunk + 1 == chunks_ ? range.end_item : std::min(range.end_item, (chunk + 1) * chunk_items_),
                       reinterpret_cast<R*>(partials_) + chunk * s_.sum_cells);
        }
    }

    template <class R>
    void finish_as() const {
        for (const item_sum& sum : sums_) {
            for (std::int64_t i = 0; i < sum.cells; ++i) {
                typename pack_runner<R>::wide total = 0;
                for (std::int64_t chunk = 0; chunk < chunks_; ++chunk)
                    total += reinterpret_cast<const R*>(partials_)[chunk * s_.sum_cells + sum.first_cell + i];
                reinterpret_cast<R*>(sum.result)[i] = static_cast<R>(total);
            }
        }
    }

    traced_parts parts_;
    stage_programs s_;
    std::span<item_sum> sums_;
    char* partials_ = nullptr;
    std::int64_t chunk_items_ = 0, chunks_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD
