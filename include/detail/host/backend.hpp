// The host back end: its memory, and the program that runs a graph stage by stage.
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

class executable {
public:
    /// A schedule may count on stages that only a compiler can run. If it refuses one, they are planned again.
    executable(const dataflow& flow, list<const tensor> destinations, const pass_target& passes) : flow_(flow) {
        if (!flow.constants.roots.empty()) compute(flow.constants, passes);
        for (int entry = 0; has_compiler && entry < flow.entries().count; ++entry) {
            if (!computes(flow.at(entry)) || !may_join_compiled_stage(flow, entry)) continue;
            if (joins_.count == 0) {
                joins_ = memory_.make_list<bool>(flow.entries().count);
                refusals_ = memory_.make_list<const char*>(joins_.count);
            }
            joins_[entry] = true;
        }
        constexpr int most_attempts = 3;
        for (int attempt = 1; !build(destinations, passes); ++attempt) {
            if (attempt == most_attempts) joins_ = {};
        }
    }

    /// Only the stages that `allow_partial_runs` has marked stop after `first_items`.
    void run(std::int64_t first_items = 0) const {
        flow_.require_live_storage();
        const masked_traps masked;
        failure failed;
        for (const stage& s : stages_) s.run(tiles_, failed, nullptr, s.may_stop_early ? first_items : 0);
        if (failed.culprit != nullptr && errstate::current() == on_failure::raise) failed.raise();
    }

    /// Every stage that depends on the sources must have their items, and no others, in its lanes.
    [[nodiscard]] std::int64_t allow_partial_runs(list<const value> sources, int axis) {
        pooled_vector<char> depends(static_cast<std::size_t>(flow_.entries().count));
        for (int entry = 0; entry < flow_.entries().count; ++entry) {
            const auto is_here = [&](const value& source) { return &source.producer() == &flow_.at(entry); };
            const auto brings = [&](int id) { return depends.data()[flow_[id].producer] != 0; };
            depends.data()[entry] =
                static_cast<char>(std::any_of(sources.begin(), sources.end(), is_here) ||
                                  std::any_of(flow_.inputs(entry).begin(), flow_.inputs(entry).end(), brings));
        }
        if (!stages_.end()[-1].steps.empty()) return 0;
        std::int64_t multiple = 1;
        for (std::int64_t s = 0; s < plan_->stages().count; ++s) {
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

    void annotate(list<node_note> notes) const {
        for (std::int64_t s = 0; s < plan_->stages().count; ++s) {
            const stage& built = stages_[s];
            const auto work = built.code != nullptr ? built.code->work : list<const double>();
            double total = 0;
            for (const double part : work) total += part;
            for (std::int64_t k = 0; k < entries_of(s).count; ++k) {
                const int entry = entries_of(s)[k];
                notes[entry] = {s + 1, built.items == 0 ? 0 : built.width, library_calls_[entry],
                                work.count > 0 ? work[k] / total : 0,
                                built.code != nullptr ? &built.code->source : nullptr};
            }
        }
    }

    [[nodiscard]] bool suits_loop_by_items(const loop_driver& driver) const {
        const stage& first = stages_[0];
        const auto is_apart = [&](const tensor& buffer) { return first.keeps_items_apart(buffer); };
        return stages_.count == 2 && first.items > 0 && !first.in_strips && first.code == nullptr &&
               first.accumulators.count == 0 && stages_[1].steps.empty() &&
               std::all_of(driver.buffers.begin(), driver.buffers.end(), is_apart);
    }

    [[nodiscard]] bool run_loop_by_items(const loop_driver& driver) const {
        failure failed;
        stages_[0].run(tiles_, failed, &driver);
        return failed.culprit == nullptr || errstate::current() == on_failure::nan;
    }

    [[nodiscard]] std::string explain() const {
        const std::int64_t count = plan_->stages().count;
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
                if (refusals_.count > 0 && refusals_[entry] != nullptr)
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

    [[nodiscard]] bool build(list<const tensor> destinations, const pass_target& passes) {
        const schedule& plan = plan_.emplace(flow_, joins_, memory_);
        stages_ = memory_.make_list<stage>(plan.stages().count + 1);
        library_calls_ = memory_.make_list<const char*>(flow_.entries().count);
        memory_plan homes(flow_, destinations, plan.order(), plan.times(), plan.stays_in_tile(), cache_line, memory_);
        between_bytes_ = homes.scratch_bytes();
        if (between_bytes_ > 0) homes.set_scratch(between_stages_.reserve(between_bytes_));
        const build_context context{
            flow_, plan, homes, memory_, library_calls_, memory_.make_list<int>(flow_.value_count()), passes};
        if (!compile_stages(context)) return false;
        std::int64_t tile_bytes = 0;
        for (std::int64_t s = 0; s < plan.stages().count; ++s) {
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
        for (std::int64_t i = 0; i < destinations.count; ++i) {
            if (homes.is_delivered(flow_.root(i), destinations[i])) continue;
            emit_copy(destinations[i], homes.locate(flow_.root(i)), 1, memory_, stages_.end()[-1].steps);
        }
        return true;
    }

    /// False if a stage that needs the compiler was refused.
    [[nodiscard]] bool compile_stages(const build_context& c) {
        compiled_.clear();
        bool is_complete = true;
        for (std::int64_t s = 0; s < c.plan.stages().count; ++s) {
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

    /// Apart from its graph a node may seem to report failures, although nothing there depends on its success.
    [[gnu::noinline]] static void compute(const folded_constants& constants, const pass_target& passes) {
        const errstate quiet(on_failure::nan);
        const use_engine once(host_engine::tiles);
        const dataflow flow(list_of(constants.roots));
        executable(flow, list_of(constants.destinations), passes).run();
    }

    [[nodiscard]] list<const int> entries_of(std::int64_t s) const noexcept {
        const auto& range = plan_->stages()[s];
        return {plan_->order().data + range.begin, range.end - range.begin};
    }

    void bind_whole(const build_context& c, list<const int> entries, stage& built) {
        pooled_vector<tensor> tensors;
        tensors.reserve(8);
        for (const int entry : entries) {
            const node& n = c.flow.at(entry);
            tensors.clear();
            for (const int input : c.flow.inputs(entry)) tensors.push_back(c.homes.locate(input));
            for (std::int64_t j = 0; j < n.outputs().count; ++j)
                tensors.push_back(c.homes.locate(c.flow.output(entry, j)));
            binding b{n, list_of(tensors), 1, c.memory, built.steps};
            b.expected_runs = c.flow.expected_runs;
            b.bind_node();
            c.library_calls[entry] = b.library_call;
            if (b.nested) nested_.push_back(std::move(b.nested));
            if (const node* named = c.flow.reported_as(entry))
                b.emit<check_step>(n, *named, tensors.back(), axis_set{0}, 1);
        }
    }

    const dataflow& flow_;
    arena memory_;
    /// By entry, if any may join a compiled stage: whether it still may, and for a loop why it may not.
    list<bool> joins_;
    list<const char*> refusals_;
    std::optional<schedule> plan_;
    /// The last one copies the results that were not computed in place.
    list<stage> stages_;
    list<const char*> library_calls_;
    /// The programs of loops, in the order that they run.
    pooled_vector<std::unique_ptr<program>> nested_;
    pooled_vector<std::unique_ptr<compiled_stage>> compiled_;
    buffer between_stages_, tile_memory_;
    char* tiles_ = nullptr;
    std::int64_t between_bytes_ = 0;
};

/// Templates, so that a file compiles the engine only if it evaluates, and `explain` only if it plans.
template <class Space>
struct engine {
    /// The dataflow must outlive the program.
    static std::unique_ptr<program> compile(const dataflow& flow, list<const tensor> destinations);
    static void run_once(const dataflow& flow, list<const tensor> destinations);
};

template <class Space>
std::unique_ptr<program> engine<Space>::compile(const dataflow& flow, list<const tensor> destinations) {
    class host_program final : public program {
    public:
        host_program(const dataflow& flow, list<const tensor> destinations)
            : executable_(flow, destinations, target_for<Space>(runs::repeatedly)) {}
        void run() override { executable_.run(); }
        [[nodiscard]] std::int64_t allow_partial_runs(list<const value> sources, int axis) override {
            return executable_.allow_partial_runs(sources, axis);
        }
        void run_first(std::int64_t items) override { executable_.run(items); }
        void run_observed(run_observer& observer) override { executable_.run_observed(observer); }
        void annotate(list<node_note> notes) const override { executable_.annotate(notes); }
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
void engine<Space>::run_once(const dataflow& flow, list<const tensor> destinations) {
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
    /// Lanes that share a carry also share the arithmetic on it.
    static constexpr std::nullptr_t longest_copied_carry = nullptr;
    static constexpr double least_work_per_node = 400;

    /// From one register of items, to what stays in the cache.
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
