// The typed part of `batched`: the trace that it keeps for each set of element types and matrix shapes, and the layouts
// of the arguments and results of a call. engine/item_function.hpp runs the trace.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "../engine/item_function.hpp"
#include "destinations.hpp"
#include "function_trace.hpp"

namespace ream::inline REAM_TARGET::detail {

/// x itself if it is an array or a view. Any other expression is evaluated into an array.
template <matrix_expression X>
[[nodiscard]] decltype(auto) in_memory_form(const X& x) {
    if constexpr (in_memory<const X>) {
        return (x);
    } else {
        return array<typename X::value_type, X::static_rows, X::static_cols, space_of<X>>(x);
    }
}

using matrix_extents = std::pair<std::int64_t, std::int64_t>;

/// The layouts of the arguments of one call, broadcast to a common batch.
template <std::size_t Count>
class batch_of_arguments {
public:
    /// The extents of the batch, without the rows and columns.
    shape batch;
    std::array<item_batch, Count> items;

    template <class... Xs>
    explicit batch_of_arguments(const Xs&... xs)
        : items{item_batch{layout_of(xs), first_batch_axis, xs.shape().rank()}...} {
        const item_batch& first = items[0];
        const auto has_first_batch = [&](const item_batch& x) {
            bool is_same = x.layout != nullptr && x.rank == first.rank && x.rank >= first_batch_axis;
            for (int axis = first_batch_axis; is_same && axis < x.rank; ++axis)
                is_same = x.layout->extent[axis] == first.layout->extent[axis];
            return is_same;
        };
        if (!std::all_of(items.begin(), items.end(), has_first_batch)) broadcast({xs.shape()...});
        for (int axis = first.rank - 1; axis >= first_batch_axis; --axis) batch.push_back(first.layout->extent[axis]);
    }
    batch_of_arguments(const batch_of_arguments&) = delete;
    batch_of_arguments& operator=(const batch_of_arguments&) = delete;
    ~batch_of_arguments() = default;

    [[nodiscard]] std::array<matrix_extents, Count> matrices() const noexcept {
        std::array<matrix_extents, Count> all;
        for (std::size_t i = 0; i < Count; ++i)
            all[i] = {items[i].layout->extent[row_axis], items[i].layout->extent[column_axis]};
        return all;
    }

    [[nodiscard]] shape of_result(const shape& item) const {
        if (batch.rank() + item.rank() > max_rank)
            fail("batched", "a batch of ", batch, " results of shape ", item, " has more than ", max_rank, " axes");
        shape whole = batch;
        for (const std::int64_t length : item) whole.push_back(length);
        return whole;
    }

    [[nodiscard]] item_batch of_result(const strided_layout& layout, const shape& item) const noexcept {
        return {&layout, item.rank(), item.rank() + batch.rank()};
    }

private:
    /// Null for an array that was never given a shape.
    template <class X>
    [[nodiscard]] static const strided_layout* layout_of(const X& x) {
        if constexpr (requires { x.layout(); }) {
            return &x.layout();
        } else {
            return array_access::has_storage(x) ? &array_access::layout(x) : nullptr;
        }
    }

    [[gnu::noinline]] void broadcast(const std::array<shape, Count>& shapes) {
        shape common;
        for (const shape& s : shapes) {
            require_matrices("batched", "each argument", s);
            // Check each pair first, so that an error shows two shapes that the caller gave.
            for (const shape* earlier = shapes.data(); earlier != &s; ++earlier)
                (void)broadcast_from("batched", *earlier, s, first_batch_axis);
            common = broadcast_from("batched", common, s, first_batch_axis);
        }
        broadcast_.emplace();
        for (std::size_t i = 0; i < Count; ++i) {
            strided_layout& t = (*broadcast_)[i] =
                items[i].layout != nullptr ? *items[i].layout : row_major(nullptr, shapes[i], 1);
            for (int axis = first_batch_axis; axis < common.rank(); ++axis) t.extent[axis] = extent(common, axis);
            items[i] = {&t, first_batch_axis, common.rank()};
        }
    }

    std::optional<std::array<strided_layout, Count>> broadcast_;
};

class any_traced_function {
public:
    /// The `type_tag` of the derived class.
    const char* const type;

    explicit any_traced_function(const char* tag) noexcept : type(tag) {}
    any_traced_function(const any_traced_function&) = delete;
    any_traced_function& operator=(const any_traced_function&) = delete;
    virtual ~any_traced_function() = default;

    [[nodiscard]] virtual std::string explain() const = 0;
};

/// f, traced for arguments of the types Terms and of one set of matrix extents.
template <class Function, class... Terms>
class traced_function final : public any_traced_function {
    using space = space_of<Terms...>;
    using shapes = std::array<matrix_extents, sizeof...(Terms)>;
    using arguments = batch_of_arguments<sizeof...(Terms)>;

public:
    traced_function(Function& f, const shapes& matrices)
        : any_traced_function(&type_tag<traced_function>),
          matrices_(matrices),
          trace_(f,
                 std::apply(
                     [](auto... m) {
                         return std::array{shape{m.first, m.second}...};
                     },
                     matrices),
                 "an argument of batched, whose function is traced once for all items"),
          mapped_(std::span(trace_.placeholders), std::span(trace_.results)) {}

    [[nodiscard]] static traced_function* if_made_for(any_traced_function& known, const shapes& matrices) noexcept {
        auto* const typed = known.type == &type_tag<traced_function> ? static_cast<traced_function*>(&known) : nullptr;
        return typed != nullptr && typed->matrices_ == matrices ? typed : nullptr;
    }

    [[nodiscard]] std::string explain() const override { return mapped_.explain(); }

    [[nodiscard]] auto evaluate(const arguments& given, const void* owner) {
        pooled_vector<item_batch> layouts;
        auto results = map_tree(trace_.outputs, [&]<class X>(const X& x) {
            using result = array<typename X::value_type, X::static_rows, X::static_cols, space>;
            auto made = array_access::uninitialised<result>(given.of_result(x.shape()));
            layouts.push_back(given.of_result(array_access::layout(made), x.shape()));
            return made;
        });
        mapped_.run(given.batch, std::span(given.items), layouts, true, owner);
        return results;
    }

    template <class... Results>
    void fill(const std::tuple<Results...>& results, const arguments& given, const void* owner) {
        static_assert((std::is_same_v<typename std::remove_cvref_t<Results>::space_type, space> && ...),
                      "ream: host and device operands are mixed; use to_device or to_host");
        if (sizeof...(Results) != trace_.results.size())
            fail("batched", "f has ", trace_.results.size(), " results, but into was given ", sizeof...(Results));
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            (require_element(I, element_of<typename std::remove_cvref_t<Results>::value_type>), ...);
            std::tuple places{
                destination_for("batched", std::get<I>(results), given.of_result(trace_.results[I].shape()))...};
            const item_batch layouts[] = {given.of_result(std::get<I>(places).layout(), trace_.results[I].shape())...};
            mapped_.run(given.batch, std::span(given.items), layouts, false, owner);
            (std::get<I>(places).commit(), ...);
        }
        (std::index_sequence_for<Results...>());
    }

private:
    void require_element(std::size_t j, element_type wanted) const {
        if (trace_.results[j].type().element == wanted) return;
        fail("batched", "result ", j, " of f has another element type than its destination; have f return cast<T>(x)");
    }

    shapes matrices_;
    function_trace<Function, Terms...> trace_;
    item_function<space> mapped_;
};

}  // namespace ream::inline REAM_TARGET::detail
