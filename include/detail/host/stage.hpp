// A host stage that is ready to run. It runs its steps on each tile, or its compiled code, on as many threads as pay.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>

#include "accumulate.hpp"
#include "step.hpp"
#include "write_through.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// An array that a stage loads or stores. `item_bytes` is the size of one item if the items are contiguous and follow
/// each other from the start of the array, and otherwise 0.
struct access {
    strided_layout whole;
    std::int64_t item_bytes;
};

inline constexpr std::int64_t strip_bytes = 32768;

/// The chunks from `begin` to `end` of a stage, without any items from `end_item` on.
struct chunk_range {
    std::int64_t begin, end, end_item;
};

/// A stage as machine code, which takes the place of its steps.
class compiled_stage {
public:
    /// The usual program, and the number of machine instructions that it became.
    codegen::item_program source;
    std::int64_t instructions = 0;
    /// The cost of each node, in any unit. A profile divides the stage's time in these proportions.
    std::span<const double> work;
    const node* first_node = nullptr;

    compiled_stage() = default;
    compiled_stage(const compiled_stage&) = delete;
    compiled_stage& operator=(const compiled_stage&) = delete;
    virtual ~compiled_stage() = default;

    virtual void run(char* scratch, const chunk_range& range, failure& failed) const = 0;
    /// Adds up the chunks' partial sums, after all chunks have run.
    virtual void finish() const = 0;
};

struct stage {
    const compiled_stage* code = nullptr;
    /// Completes "not compiled: ...".
    const char* why_not_compiled = nullptr;
    /// The prologue runs once per thread, and loads the operands that all items share. The steps run once per tile.
    step_list prologue, steps;
    std::span<accumulator*> accumulators;
    /// `width` is the number of items in a tile. If `items` is 0, the steps run once, on whole operands.
    std::int64_t items = 0, width = 1;
    /// Threads take whole chunks of items. The bounds of the chunks do not depend on the number of threads.
    std::int64_t chunk_items = 1, chunks = 1;
    std::int64_t thread_bytes = 0, shared_bytes = 0;
    int most_threads = 1;
    /// The items are single elements, and the scratch is on each thread's stack.
    bool in_strips = false;
    bool writes_through = false, may_stop_early = false;
    std::span<access> accesses;
    std::span<const stream> streams;
    std::int64_t prefetch_burst = 0;

    /// Whether each item touches only its own equal share of `buffer`, which is row-major.
    [[nodiscard]] bool keeps_items_apart(const strided_layout& buffer) const noexcept {
        const std::int64_t bytes = buffer.size() * buffer.element_bytes;
        return bytes % items == 0 && std::all_of(accesses.begin(), accesses.end(), [&](const access& a) {
                   return !overlap(a.whole, buffer) ||
                          (a.whole.data() == buffer.data() && a.item_bytes * items == bytes);
               });
    }

    /// If `first_items` is not 0, only that many items run. With a `loop`, each tile goes through all the loop's steps.
    void run(char* scratch, failure& failed, const loop_driver* loop = nullptr, std::int64_t first_items = 0) const {
        if (items == 0) {
            tile whole{.failed = failed};
            steps.run(whole);
            failed = whole.failed;
            return;
        }
        const chunk_range all{0, first_items == 0 ? chunks : chunks_of(first_items),
                              first_items == 0 ? items : first_items};
        int threads = most_threads;
        if (threads > 1)
            threads = std::min(static_cast<int>((threads * all.end - 1) / chunks + 1), available_threads());
        failure own;
        if (threads == 1) {
            run_share(scratch, all, own, loop);
        } else {
            run_in_parallel(scratch, all, threads, own, loop);
        }
        if (code != nullptr) code->finish();
        if (own.culprit != nullptr) failed.follow_with(own);
        for (const accumulator* sum : accumulators) sum->finish(chunks);
    }

private:
    [[nodiscard]] std::int64_t chunks_of(std::int64_t first_items) const noexcept {
        return first_items <= chunk_items ? 1 : std::min(chunks, (first_items - 1) / chunk_items + 1);
    }

    void run_share(char* scratch, const chunk_range& range, failure& failed, const loop_driver* loop) const {
        if (code != nullptr) return code->run(scratch, range, failed);
        if (in_strips) return run_strips(range, failed);
        run_chunks(scratch, range, failed, loop);
    }

    [[gnu::noinline]] void run_strips(const chunk_range& range, failure& failed) const {
        alignas(64) char scratch[strip_bytes];
        run_chunks(scratch, range, failed, nullptr);
    }

    [[gnu::noinline]] void run_chunks(char* scratch, const chunk_range& range, failure& failed,
                                      const loop_driver* loop) const {
        tile t{.scratch = scratch, .failed = failed};
        prologue.run(t);
        for (std::int64_t chunk = range.begin; chunk < range.end; ++chunk) {
            for (const accumulator* sum : accumulators) sum->begin_chunk(t);
            const std::int64_t last = std::min(range.end_item, (chunk + 1) * chunk_items);
            for (t.first = chunk * chunk_items; t.first < last; t.first += width) {
                t.valid = std::min(width, last - t.first);
                t.ahead.aim(t.first + 2 * width <= items ? streams : std::span<const stream>(), t.first + width, width,
                            prefetch_burst);
                if (loop == nullptr) steps.run(t);
                for (std::int64_t i = 0; loop != nullptr && i < loop->steps; ++i) {
                    loop->before(i, t.first, t.valid, items);
                    steps.run(t);
                    loop->after(i, t.first, t.valid, items);
                }
            }
            for (const accumulator* sum : accumulators) sum->end_chunk(t, chunk);
        }
        if (writes_through) finish_writing_through();
        failed = t.failed;
    }

    void run_in_parallel(char* scratch, const chunk_range& all, int threads, failure& failed,
                         const loop_driver* loop) const {
        std::exception_ptr thrown;
        int first_to_throw = threads;
        const callers_traps for_new_threads;
#ifdef _OPENMP
#pragma omp parallel for schedule(static) num_threads(threads)
#endif
        for (int share = 0; share < threads; ++share) {
            const masked_traps masked;
            failure mine;
            std::exception_ptr caught;
            try {
                run_share(scratch + share * thread_bytes,
                          {all.end * share / threads, all.end * (share + 1) / threads, all.end_item}, mine, loop);
            } catch (...) {
                caught = std::current_exception();
            }
            if (mine.culprit == nullptr && !caught) continue;
#ifdef _OPENMP
#pragma omp critical(ream_stage)
#endif
            {
                if (mine.culprit != nullptr) failed.merge(mine);
                if (caught && share < first_to_throw) {
                    thrown = caught;
                    first_to_throw = share;
                }
            }
        }
        if (thrown) std::rethrow_exception(thrown);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
