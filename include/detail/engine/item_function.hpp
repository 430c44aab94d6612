// The engine of `batched`: it runs the graph of one item on a batch of any length. The batch is copied through chunks
// of a few fixed lengths, each with its own program and memory, so a new length of batch needs no new schedule.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "../base/shape_checks.hpp"
#include "../graph/spread.hpp"
#include "../passes/pipeline.hpp"
#include "failure.hpp"
#include "input_watch.hpp"
#include "item_copy.hpp"
#include "program.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Space>
class item_function {
    using memory = backend<Space>;

public:
    /// The placeholders stand for the arguments of one item, and each is a single matrix.
    item_function(std::span<const value> placeholders, std::span<const value> results);

    /// If `are_fresh` is false, the destinations may also be arguments, and a failure leaves them untouched. `owner` is
    /// the address of the object that holds this function, for its `input_watch`.
    void run(const shape& batch, std::span<const item_batch> arguments, std::span<const item_batch> destinations,
             bool are_fresh, const void* owner);

    /// The schedule of the longest chunk so far.
    [[nodiscard]] std::string explain() const { return chunks_.empty() ? "" : chunks_.back()->steps->explain(); }

private:
    /// A program for a fixed number of items, with its own memory for their arguments and results, item after item.
    struct chunk {
        std::int64_t length;
        pooled_vector<value> arguments{}, results{};
        std::optional<dataflow> flow{};
        std::unique_ptr<program> steps{};
        /// A run may stop after any multiple of this many items. It is `length`, or else a power of two.
        std::int64_t granule = length;
    };

    [[nodiscard]] static char* data_of(const value& source) noexcept { return storage_of(source).layout.base; }

    [[nodiscard]] std::unique_ptr<chunk> make_chunk(const shape& batch, runs how_often) const;
    void prepare_for(std::int64_t items, std::span<const item_batch> arguments, const void* owner);
    void run_chunks(std::int64_t items, std::span<const item_batch> arguments, std::span<const item_batch> destinations,
                    bool are_fresh);

    void compute(const chunk& c, std::span<const item_batch> arguments, std::int64_t first, std::int64_t count) const {
        const std::int64_t padded = c.granule == c.length ? c.length : (count + c.granule - 1) & -c.granule;
        for (std::int64_t i = 0; i < std::ssize(arguments); ++i) {
            if (const std::int64_t bytes = argument_bytes_.data()[i]; bytes > 0)
                memory::copy_items({arguments[i], data_of(c.arguments.data()[i]), bytes, first, count, padded});
        }
        padded < c.length ? c.steps->run_first(padded) : c.steps->run();
    }

    void deliver(const pooled_vector<value>& from, std::span<const item_batch> to, std::int64_t first,
                 std::int64_t count) const {
        for (std::int64_t j = 0; j < std::ssize(to) && count > 0; ++j) {
            if (const std::int64_t bytes = result_bytes_.data()[j]; bytes > 0)
                memory::copy_items({to[j], data_of(from.data()[j]), bytes, first, count, 0});
        }
    }

    /// The chunk to run next when `items` items remain. The choice does not depend on which longer chunks exist.
    [[nodiscard]] const chunk& chunk_for(std::int64_t items) const noexcept {
        std::size_t k = 0;
        while (k + 1 < chunks_.size() && chunks_[k]->length < items) ++k;
        const chunk& c = *chunks_[k];
        const bool mostly_idles = k > 0 && c.granule >= 2 * items;
        return mostly_idles && !policy_.pads ? *chunks_[k - 1] : c;
    }

    subgraph graph_;
    pooled_vector<result_type> argument_types_;
    /// The size of each argument and each result, for one item.
    pooled_vector<std::int64_t> argument_bytes_, result_bytes_;
    int free_axis_;
    chunk_policy policy_{};
    std::int64_t longest_ = 0;
    /// In order of length, the shortest first.
    std::vector<std::unique_ptr<chunk>> chunks_;
    /// Results for destinations that are not fresh wait here until every chunk has succeeded.
    pooled_vector<value> waiting_;
    std::int64_t prepared_items_ = 0, waiting_items_ = 0;
    std::optional<input_watch> captured_;
};

template <class Space>
item_function<Space>::item_function(std::span<const value> placeholders, std::span<const value> results)
    : graph_(placeholders, results), free_axis_(first_free_axis(graph_)) {
    // Two axes must stay free: one for the batch, and one for the steps of a loop.
    if (free_axis_ + 2 > max_rank) fail("batched", "f uses ", free_axis_, " axes, but may use ", max_rank - 2);
    std::int64_t item_bytes = 0;
    int real_bytes = sizeof(double);
    for (const value& x : placeholders) {
        item_bytes += argument_bytes_.emplace_back(bytes_of(argument_types_.emplace_back(x.type())));
        if (x.type().element.is_single_precision()) real_bytes = sizeof(float);
    }
    for (const value& y : results) item_bytes += result_bytes_.emplace_back(bytes_of(y.type()));
    policy_ = memory::chunks_of(real_bytes);
    const std::int64_t fitting = policy_.most_bytes / std::max<std::int64_t>(item_bytes, 1);
    if (fitting < 4 * policy_.shortest) policy_.shortest = 1;
    // However large the items are, the longest chunk has at least 16, so that lanes and threads have work.
    for (longest_ = policy_.shortest; 4 * longest_ <= fitting || longest_ < 16;) longest_ *= 4;
}

template <class Space>
auto item_function<Space>::make_chunk(const shape& batch, runs how_often) const -> std::unique_ptr<chunk> {
    auto made = std::make_unique<chunk>(chunk{batch.size()});
    spreading spread(shape_from(free_axis_ + batch.rank(),
                                [&](int axis) { return axis < free_axis_ ? 1 : extent(batch, axis - free_axis_); }));
    for (const result_type& type : argument_types_)
        made->arguments.push_back(make_owned<Space>({spread.with_batch(type.shape), type.element}));
    pooled_vector<value> given = made->arguments;
    given.insert(given.end(), graph_.captures().begin(), graph_.captures().end());
    pooled_vector<value> roots = spread(graph_, given);
    if (spread.obstacle != nullptr) {
        fail("batched", "f cannot be mapped over a batch, because of its ", spread.obstacle->op().name,
             "; indices must not depend on the arguments of f, so choose among values with where(mask, a, b)");
    }
    pooled_vector<strided_layout> destinations;
    for (value& root : roots) {
        root = spread.for_each_item(root);
        destinations.push_back(storage_of(made->results.emplace_back(make_owned<Space>(root.type()))).layout);
    }
    made->steps = memory::compile(made->flow.emplace(prepare<Space>(roots, how_often)), destinations);
    return made;
}

/// Makes the chunks for `items` items, and for more: a batch that grows from one item to a hundred should not have to
/// stop and plan on the way.
template <class Space>
void item_function<Space>::prepare_for(std::int64_t items, std::span<const item_batch> arguments, const void* owner) {
    const std::int64_t room = std::max({items, 2 * prepared_items_, std::min<std::int64_t>(longest_, 128)});
    const std::int64_t reach = std::min(longest_, 4 * room - 1);
    for (std::int64_t length = chunks_.empty() ? policy_.shortest : 4 * chunks_.back()->length; length <= reach;
         length *= 4) {
        auto made = make_chunk(shape{length}, runs::repeatedly);
        // Run the chunk once now, since a first run may allocate.
        const errstate quiet(on_failure::nan);
        for (const value& x : made->arguments) memory::zero(data_of(x), bytes_of(x.type()));
        items > 0 ? compute(*made, arguments, 0, std::min(items, length)) : made->steps->run();
        const std::int64_t multiple = made->steps->allow_partial_runs(std::span(made->arguments), free_axis_);
        if (multiple > 0 && length % multiple == 0) made->granule = multiple;
        chunks_.push_back(std::move(made));
    }
    if (!captured_) captured_.emplace(*chunks_[0]->flow, owner);
    prepared_items_ = room;
}

template <class Space>
void item_function<Space>::run_chunks(std::int64_t items, std::span<const item_batch> arguments,
                                      std::span<const item_batch> destinations, bool are_fresh) {
    for (std::int64_t first = 0; first < items;) {
        const chunk& c = chunk_for(items - first);
        const std::int64_t count = std::min(c.length, items - first);
        const bool is_last = first + count == items;
        compute(c, arguments, first, count);
        if (is_last && !are_fresh) deliver(waiting_, destinations, 0, first);
        if (is_last || are_fresh) deliver(c.results, destinations, first, count);
        for (std::int64_t j = 0; j < std::ssize(destinations) && !is_last && !are_fresh; ++j) {
            memory::copy(data_of(waiting_.data()[j]) + first * result_bytes_.data()[j], data_of(c.results.data()[j]),
                         static_cast<std::size_t>(count * result_bytes_.data()[j]));
        }
        first += count;
    }
}

template <class Space>
void item_function<Space>::run(const shape& batch, std::span<const item_batch> arguments,
                               std::span<const item_batch> destinations, bool are_fresh, const void* owner) {
    const std::int64_t items = batch.size();
    if (chunks_.empty() || items > prepared_items_) prepare_for(items, arguments, owner);
    if (!are_fresh && waiting_items_ < std::max<std::int64_t>(items, 1)) {
        pooled_vector<value> longer;
        for (const value& result : graph_.results())
            longer.push_back(make_owned<Space>({{prepared_items_, result.shape().size()}, result.type().element}));
        waiting_ = std::move(longer);
        waiting_items_ = prepared_items_;
    }
    captured_->require_unswapped(owner, "batched");
    try {
        return run_chunks(items, arguments, destinations, are_fresh);
    } catch (const linalg_error&) {
        // A chunk knows neither the position of its failure in the batch, nor how many more failures there are. So the
        // whole batch runs again below, as one chunk, to get the right message.
    }
    const auto whole = make_chunk(free_axis_ + batch.rank() < max_rank ? batch : shape{items}, runs::once);
    try {
        compute(*whole, arguments, 0, items);
    } catch (const node_error& e) {
        // The position in the message leaves out the axes that f uses elsewhere but this node does not.
        const shape& statuses = e.culprit->outputs().end()[-1].shape;
        shape shown;
        for (int axis = statuses.rank() - 1; axis >= 0; --axis) {
            if (axis < first_batch_axis || axis >= free_axis_ || extent(statuses, axis) != 1)
                shown.push_back(extent(statuses, axis));
        }
        failure{e.culprit, e.index(), e.count(), e.status}.raise_among(shown);
    }
    deliver(whole->results, destinations, 0, items);
}

}  // namespace ream::inline REAM_TARGET::detail
