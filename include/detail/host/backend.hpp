// The host back end: it builds a dataflow into stages that run in order, and gives the engine its memory functions.
#pragma once

#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <string>

#include "../engine/program.hpp"
#include "compiled/choice.hpp"
#include "copy_items.hpp"
#include "memory.hpp"
#include "observed.hpp"
#include "recompute_long_values.hpp"
#include "strips.hpp"
#include "tile_builder.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace host {

/// A dataflow that is scheduled, has its memory, and is ready to run on the host.
class executable {
public:
    /// The schedule may hold stages that only compiled code can run. If the compiler refuses such a stage, the graph is
    /// scheduled again so that the stage's nodes no longer need the compiler.
    executable(const dataflow& flow, std::span<const strided_layout> destinations, const pass_target& passes)
        : flow_(flow) {
        if (!flow.constants.roots.empty()) compute(flow.constants, passes);
        for (int entry = 0; has_compiler && entry < std::ssize(flow.entries()); ++entry) {
            if (!computes(flow.at(entry)) || !may_join_compiled_stage(flow, entry)) continue;
            if (joins_.empty()) {
                joins_ = memory_.make_span<bool>(std::ssize(flow.entries()));
                refusals_ = memory_.make_span<const char*>(std::ssize(joins_));
            }
            joins_[entry] = true;
        }
        constexpr int most_attempts = 3;
        for (int attempt = 1; !build(destinations, passes); ++attempt) {
            if (attempt == most_attempts) joins_ = {};
        }
    }

    /// If `first_items` is not 0, the stages that `allow_partial_runs` has marked stop after that many items.
    void run(std::int64_t first_items = 0) const {
        flow_.require_live_storage();
        const masked_traps masked;
        failure failed;
        for (const stage& s : stages_) s.run(tiles_, failed, nullptr, s.may_stop_early ? first_items : 0);
        if (failed.culprit != nullptr && errstate::current() == on_failure::raise) failed.raise();
    }

    /// See `program::allow_partial_runs`. It succeeds only if each stage that depends on the sources has exactly their
    /// items in its lanes, and no result needs a final copy.
    [[nodiscard]] std::int64_t allow_partial_runs(std::span<const value> sources, int axis) {
        pooled_vector<char> depends(static_cast<std::size_t>(std::ssize(flow_.entries())));
        for (int entry = 0; entry < std::ssize(flow_.entries()); ++entry) {
            const auto is_here = [&](const value& source) { return &source.producer() == &flow_.at(entry); };
            const auto brings = [&](int id) { return depends.data()[flow_[id].producer] != 0; };
            depends.data()[entry] =
                static_cast<char>(std::any_of(sources.begin(), sources.end(), is_here) ||
                                  std::any_of(flow_.inputs(entry).begin(), flow_.inputs(entry).end(), brings));
        }
        if (!stages_.end()[-1].steps.empty()) return 0;
        std::int64_t multiple = 1;
        for (std::int64_t s = 0; s < std::ssize(plan_->stages()); ++s) {
            const auto entries = entries_of(s);
            const auto follows_items = [&](int entry) {
                const auto& placed = (*plan_)[entry];
                return placed.lanes == only(axis) && !placed.sums_lanes &&
                       placed.items == extent(sources[0].shape(), axis);
            };
            const auto is_dependent = [&](int entry) { return depends.data()[entry] != 0; };
            stage& built = stages_[s];
            if (std::none_of(entries.begin(), entries.end(), is_dependent)) continue;
            if (built.items == 0 || built.in_strips || !std::all_of(entries.begin(), entries.end(), is_dependent) ||
                !std::all_of(entries.begin(), entries.end(), follows_items))
                return 0;
            built.may_stop_early = true;
            multiple = std::lcm(multiple, built.width);
        }
        return multiple;
    }

    void run_observed(run_observer& observer) const {
        flow_.require_live_storage();
        const masked_traps masked;
        run_stages_observed(stages_, tiles_, observer);
    }

    void annotate(std::span<node_note> notes) const {
        for (std::int64_t s = 0; s < std::ssize(plan_->stages()); ++s) {
            const stage& built = stages_[s];
            const auto work = built.code != nullptr ? built.code->work : std::span<const double>();
            double total = 0;
            for (const double part : work) total += part;
            for (std::int64_t k = 0; k < std::ssize(entries_of(s)); ++k) {
                const int entry = entries_of(s)[k];
                notes[entry] = {s + 1, built.items == 0 ? 0 : built.width, library_calls_[entry],
                                !work.empty() ? work[k] / total : 0,
                                built.code != nullptr ? &built.code->source : nullptr};
            }
        }
    }

    [[nodiscard]] bool suits_loop_by_items(const loop_driver& driver) const {
        const stage& first = stages_[0];
        const auto is_apart = [&](const strided_layout& buffer) { return first.keeps_items_apart(buffer); };
        return std::ssize(stages_) == 2 && first.items > 0 && !first.in_strips && first.code == nullptr &&
               first.accumulators.empty() && stages_[1].steps.empty() &&
               std::all_of(driver.buffers.begin(), driver.buffers.end(), is_apart);
    }

    [[nodiscard]] bool run_loop_by_items(const loop_driver& driver) const {
        failure failed;
        stages_[0].run(tiles_, failed, &driver);
        return failed.culprit == nullptr || errstate::current() == on_failure::nan;
    }

    [[nodiscard]] std::string explain() const {
        const std::int64_t count = std::ssize(plan_->stages());
        std::string text = text_of("host: ", count, count == 1 ? " stage\n" : " stages\n");
        std::int64_t thread_bytes = 0, shared_bytes = between_bytes_;
        const auto* loop = nested_.data();
        for (std::int64_t s = 0; s < count; ++s) {
            const stage& built = stages_[s];
            text += text_of("stage ", s + 1, ": ");
            text += describe(built) + "\n";
            for (const int entry : entries_of(s)) {
                const bool is_loop = has_own_program(flow_.at(entry).kind());
                text += "  " + describe_node(flow_.at(entry));
                if (library_calls_[entry] != nullptr) text += text_of(", by ", library_calls_[entry]);
                if (is_loop && built.code != nullptr)
                    text += ": " + describe_steps(flow_.at(entry).parameters<loop_op>());
                if (!refusals_.empty() && refusals_[entry] != nullptr)
                    text += text_of(" (not compiled: ", refusals_[entry], ")");
                text += is_loop && built.code == nullptr ? indented(": " + (*loop++)->explain()) : "\n";
            }
            thread_bytes = std::max(thread_bytes, built.thread_bytes);
            shared_bytes += built.shared_bytes;
        }
        return text + text_of("scratch: ", shared_bytes, " bytes, and ", thread_bytes, " per thread\n");
    }

private:
    [[nodiscard]] static std::string describe(const stage& built) {
        if (built.items == 0) return "whole operands";
        if (built.in_strips) return text_of(built.items, " elements in strips of ", built.width);
        if (built.code == nullptr)
            return text_of(built.items, " items in tiles of ", built.width, " (not compiled: ", built.why_not_compiled,
                           ")");
        return text_of(built.items, built.items == 1 ? " item" : " items",
                       ", compiled: ", built.code->source.code.size() - 1, " operations, in ", built.code->instructions,
                       " instructions for ", built.width, " lanes");
    }

    /// Schedules the graph and builds its stages. False if a stage that needs the compiler was refused.
    [[nodiscard]] bool build(std::span<const strided_layout> destinations, const pass_target& passes) {
        const schedule& plan = plan_.emplace(flow_, joins_, memory_);
        stages_ = memory_.make_span<stage>(std::ssize(plan.stages()) + 1);
        library_calls_ = memory_.make_span<const char*>(std::ssize(flow_.entries()));
        memory_plan homes(flow_, destinations, plan.order(), plan.times(), plan.stays_in_tile(), cache_line, memory_);
        between_bytes_ = homes.scratch_bytes();
        if (between_bytes_ > 0) homes.set_scratch(between_stages_.reserve(between_bytes_));
        const build_context context{
            flow_, plan, homes, memory_, library_calls_, memory_.make_span<int>(flow_.value_count()), passes};
        if (!compile_stages(context)) return false;
        std::int64_t tile_bytes = 0;
        for (std::int64_t s = 0; s < std::ssize(plan.stages()); ++s) {
            stage& built = stages_[s];
            if (plan.stages()[s].in_strips) {
                bind_strips(context, entries_of(s), built);
            } else if (built.items == 0) {
                bind_whole(context, entries_of(s), built);
            } else {
                if (built.code == nullptr) (void)tile_builder(context, entries_of(s), built);
                tile_bytes = std::max(tile_bytes, built.thread_bytes * built.most_threads);
            }
        }
        if (tile_bytes > 0) tiles_ = tile_memory_.reserve(tile_bytes);
        for (std::int64_t i = 0; i < std::ssize(destinations); ++i) {
            if (homes.is_delivered(flow_.root(i), destinations[i])) continue;
            emit_copy(destinations[i], homes.locate(flow_.root(i)), 1, memory_, stages_.end()[-1].steps);
        }
        return true;
    }

    /// Compiles the stages for which that pays. False if a stage that needs the compiler was refused.
    [[nodiscard]] bool compile_stages(const build_context& c) {
        compiled_.clear();
        bool is_complete = true;
        for (std::int64_t s = 0; s < std::ssize(c.plan.stages()); ++s) {
            const schedule::stage& planned = c.plan.stages()[s];
            stage& built = stages_[s];
            built.items = planned.items;
            if (planned.items == 0 || planned.in_strips) continue;
            if (auto code = try_to_compile(c, entries_of(s), planned.needs_compiler, built)) {
                built.code = compiled_.emplace_back(std::move(code)).get();
            } else if (planned.needs_compiler) {
                is_complete = false;
                for (const int entry : entries_of(s)) {
                    joins_[entry] = false;
                    if (flow_.at(entry).kind() == node_kind::loop) refusals_[entry] = built.why_not_compiled;
                }
            }
        }
        return is_complete;
    }

    /// Computes the folded constants. Failures give NaN and do not throw: cut off from its graph, a node may seem to
    /// report failures although nothing in that graph depends on its success.
    [[gnu::noinline]] static void compute(const folded_constants& constants, const pass_target& passes) {
        const errstate quiet(on_failure::nan);
        const use_engine once(host_engine::tiles);
        const dataflow flow(std::span(constants.roots));
        executable(flow, std::span(constants.destinations), passes).run();
    }

    [[nodiscard]] std::span<const int> entries_of(std::int64_t s) const noexcept {
        const auto& range = plan_->stages()[s];
        return plan_->order().subspan(range.begin, range.end - range.begin);
    }

    /// Builds a stage that has no tiles: each node runs once, on its whole operands in memory.
    void bind_whole(const build_context& c, std::span<const int> entries, stage& built) {
        pooled_vector<strided_layout> layouts;
        layouts.reserve(8);
        for (const int entry : entries) {
            const node& n = c.flow.at(entry);
            layouts.clear();
            for (const int input : c.flow.inputs(entry)) layouts.push_back(c.homes.locate(input));
            for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j)
                layouts.push_back(c.homes.locate(c.flow.output(entry, j)));
            binding b{n, layouts, 1, c.memory, built.steps};
            b.expected_runs = c.flow.expected_runs;
            b.bind_node();
            c.library_calls[entry] = b.library_call;
            if (b.nested) nested_.push_back(std::move(b.nested));
            if (const node* named = c.flow.reported_as(entry))
                b.emit<check_step>(n, *named, layouts.back(), axis_set{0}, 1);
        }
    }

    const dataflow& flow_;
    arena memory_;
    /// By entry: whether the node may still join a compiled stage, and for a loop the reason that it was refused. Both
    /// start empty if no node may join.
    std::span<bool> joins_;
    std::span<const char*> refusals_;
    std::optional<schedule> plan_;
    /// The stages of the schedule, and one more that copies the results which were not computed in their destinations.
    std::span<stage> stages_;
    std::span<const char*> library_calls_;
    /// The programs of loops, in the order that they run.
    pooled_vector<std::unique_ptr<program>> nested_;
    pooled_vector<std::unique_ptr<compiled_stage>> compiled_;
    buffer between_stages_, tile_memory_;
    char* tiles_ = nullptr;
    std::int64_t between_bytes_ = 0;
};

/// The entry points of the back end. They are templates, so that a source file compiles the engine only if it
/// evaluates, and compiles `explain` only if it makes a plan.
template <class Space>
struct engine {
    /// The dataflow must outlive the program.
    static std::unique_ptr<program> compile(const dataflow& flow, std::span<const strided_layout> destinations);
    static void run_once(const dataflow& flow, std::span<const strided_layout> destinations);
};

template <class Space>
std::unique_ptr<program> engine<Space>::compile(const dataflow& flow, std::span<const strided_layout> destinations) {
    class host_program final : public program {
    public:
        host_program(const dataflow& flow, std::span<const strided_layout> destinations)
            : executable_(flow, destinations, target_for<Space>(runs::repeatedly)) {}
        void run() override { executable_.run(); }
        [[nodiscard]] std::int64_t allow_partial_runs(std::span<const value> sources, int axis) override {
            return executable_.allow_partial_runs(sources, axis);
        }
        void run_first(std::int64_t items) override { executable_.run(items); }
        void run_observed(run_observer& observer) override { executable_.run_observed(observer); }
        void annotate(std::span<node_note> notes) const override { executable_.annotate(notes); }
        [[nodiscard]] bool suits_loop_by_items(const loop_driver& driver) const override {
            return executable_.suits_loop_by_items(driver);
        }
        [[nodiscard]] bool run_loop_by_items(const loop_driver& driver) override {
            return executable_.run_loop_by_items(driver);
        }
        [[nodiscard]] std::string explain() const override { return executable_.explain(); }

    private:
        executable executable_;
    };
    return std::make_unique<host_program>(flow, destinations);
}

template <class Space>
void engine<Space>::run_once(const dataflow& flow, std::span<const strided_layout> destinations) {
    executable(flow, destinations, target_for<Space>(runs::repeatedly)).run();
}

}  // namespace host

template <>
struct backend<host_space> : host::engine<host_space> {
    [[nodiscard]] static bool gains_by_widening(const thin_work& work) { return host::gains_by_widening(work); }
    [[nodiscard]] static bool may_compile(const dataflow& flow) {
        return host::has_compiler &&
               any_entry(flow, [&](int entry) { return host::repays_compiling(flow.at(entry), 1); });
    }
    static constexpr auto multiplies_in_lanes = &host::multiplies_in_lanes;
    static constexpr pass own_pass = &host::recompute_long_values;
    /// The host never gives each item its own copy of a loop's shared carry, since lanes that share a carry also share
    /// the arithmetic on it.
    static constexpr std::nullptr_t longest_copied_carry = nullptr;
    static constexpr double least_work_per_node = 400;

    /// The chunks of `batched` range from one register of items to as many as stay in the cache.
    [[nodiscard]] static chunk_policy chunks_of(int real_bytes) noexcept {
        return {std::max<std::int64_t>(lanes::register_bytes / real_bytes, fewest_tiled_items), 512 << 10, false};
    }
    static void copy_items(const item_copy& items) noexcept { host::copy_items(items); }
    static void copy_rows(const row_copy& rows) noexcept { host::copy_rows(rows); }
    /// How many chunks can be in the caches at once.
    [[nodiscard]] static int chunks_at_once() noexcept { return host::available_threads(); }

    [[nodiscard]] static void* allocate(std::size_t bytes) { return host::allocate_aligned(bytes); }
    static void release(void* data, std::size_t bytes) noexcept { host::release_aligned(data, bytes); }
    static void zero(void* data, std::size_t bytes) noexcept { std::memset(data, 0, bytes); }
    static void copy(void* to, const void* from, std::size_t bytes) noexcept {
        if (bytes > 0) std::memcpy(to, from, bytes);
    }
    static void upload(void* to, const void* from, std::size_t bytes) noexcept { copy(to, from, bytes); }
    static void download(void* to, const void* from, std::size_t bytes) noexcept { copy(to, from, bytes); }
};

}  // namespace ream::inline REAM_TARGET::detail
