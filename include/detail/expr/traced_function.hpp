// What `batched` keeps for one set of element types and matrix shapes, and how it lays out a call.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>

#include "../engine/item_function.hpp"
#include "destinations.hpp"
#include "function_trace.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An array or a view itself, and any other expression evaluated.
template <matrix_expression X>
[[nodiscard]] decltype(auto) in_memory_form(const X& x) {
    if constexpr (in_memory<const X>) {
        return (x);
    } else {
        return array<typename X::value_type, X::static_rows, X::static_cols, space_of<X>>(x);
    }
}

[[nodiscard]] inline shape matrix_shape_of(const shape& s) {
    require_matrices("batched", "each argument", s);
    return {rows(s), cols(s)};
}

template <std::size_t Count>
struct batch_of_arguments {
    /// Without the matrices' axes.
    shape batch;
    /// Broadcast to it.
    std::array<tensor, Count> layouts;

    template <class... Xs>
    explicit batch_of_arguments(const Xs&... xs) : layouts{layout_of(xs)...} {
        const shape shapes[] = {xs.shape()...};
        const shape* longest = shapes;
        shape common = shapes[0];
        for (const shape& s : shapes) {
            if ((differing_axes(s, common) & ~matrix_axes) == 0 && s.rank() <= common.rank()) continue;
            // The message should show two shapes that the caller gave.
            (void)broadcast_from("batched", *longest, s, first_batch_axis);
            common = broadcast_from("batched", common, s, first_batch_axis);
            if (batch_size(s) > batch_size(*longest)) longest = &s;
        }
        for (int i = 0; i < common.rank() - first_batch_axis; ++i) batch.push_back(common.begin()[i]);
        for (tensor& t : layouts) {
            for (int axis = first_batch_axis; axis < common.rank(); ++axis) t.extent[axis] = extent(common, axis);
        }
    }

    [[nodiscard]] shape of_result(const shape& item) const {
        if (batch.rank() + item.rank() > max_rank)
            fail("batched", "a batch of ", batch, " results of shape ", item, " has more than ", max_rank, " axes");
        shape whole = batch;
        for (const std::int64_t length : item) whole.push_back(length);
        return whole;
    }

private:
    template <class X>
    [[nodiscard]] static tensor layout_of(const X& x) {
        if constexpr (requires { x.layout(); }) {
            return x.layout();
        } else {
            return x.data() != nullptr ? array_access::layout(x) : row_major(nullptr, x.shape(), sizeof *x.data());
        }
    }
};
template <class... Xs>
batch_of_arguments(const Xs&...) -> batch_of_arguments<sizeof...(Xs)>;

class any_traced_function {
public:
    /// Stands for the derived type.
    const char* const type;

    explicit any_traced_function(const char* tag) noexcept : type(tag) {}
    any_traced_function(const any_traced_function&) = delete;
    any_traced_function& operator=(const any_traced_function&) = delete;
    virtual ~any_traced_function() = default;

    [[nodiscard]] virtual std::string explain() const = 0;
};

template <class Function, class... Terms>
class traced_function final : public any_traced_function {
    using space = space_of<Terms...>;
    using shapes = std::array<shape, sizeof...(Terms)>;
    using arguments = batch_of_arguments<sizeof...(Terms)>;

public:
    traced_function(Function& f, const shapes& matrices)
        : any_traced_function(&type_tag<traced_function>),
          matrices_(matrices),
          trace_(f, matrices, "an argument of batched, whose function is traced once for all items"),
          mapped_(list_of(trace_.placeholders), list_of(trace_.results)) {}

    [[nodiscard]] static traced_function* if_made_for(any_traced_function& known, const shapes& matrices) noexcept {
        auto* const typed = known.type == &type_tag<traced_function> ? static_cast<traced_function*>(&known) : nullptr;
        return typed != nullptr && typed->matrices_ == matrices ? typed : nullptr;
    }

    [[nodiscard]] std::string explain() const override { return mapped_.explain(); }

    [[nodiscard]] auto evaluate(const arguments& given, const void* owner) {
        pooled_vector<tensor> layouts;
        auto results = map_tree(trace_.outputs, [&]<class X>(const X& x) {
            using result = array<typename X::value_type, X::static_rows, X::static_cols, space>;
            auto made = array_access::uninitialised<result>(given.of_result(x.shape()));
            layouts.push_back(array_access::layout(made));
            return made;
        });
        mapped_.run(given.batch, list_of(given.layouts), list_of(layouts), true, owner);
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
            std::tuple<destination_for<Results>...> places{destination_for<Results>(
                "batched", std::get<I>(results), given.of_result(trace_.results[I].shape()))...};
            const tensor layouts[] = {std::get<I>(places).layout()...};
            mapped_.run(given.batch, list_of(given.layouts), list_of(layouts), false, owner);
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
