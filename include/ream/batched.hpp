// A function of single matrices, traced once and then called on batches of any length.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/expr/traced_function.hpp"
#include "core.hpp"

namespace ream {

/// What `batched` gives. `Function` is the type of a lambda or another callable, or a signature such as
/// `lazy<double>(const lazy<double>&)`, which holds any callable of that form. It serves one thread at a time.
template <class Function>
class batched_function {
    using held = std::conditional_t<std::is_function_v<Function>, std::function<Function>, Function>;

public:
    REAM_PER_TARGET explicit batched_function(held f) : f_(std::move(f)) {}

    /// A copy traces for itself, so each thread can have one.
    REAM_PER_TARGET batched_function(const batched_function& other) : f_(other.f_) {}
    REAM_PER_TARGET batched_function(batched_function&&) noexcept = default;
    REAM_PER_TARGET batched_function& operator=(const batched_function& other) {
        return *this = batched_function(other);
    }
    REAM_PER_TARGET batched_function& operator=(batched_function&& other) noexcept {
        if (this == &other) return *this;
        // A lambda that captures cannot be assigned.
        std::destroy_at(this);
        return *std::construct_at(this, std::move(other));
    }
    REAM_PER_TARGET ~batched_function() = default;

    /// Arrays in the form that f returns. Each has the arguments' common batch, and then the shape of f's result.
    template <matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0) [[nodiscard]] REAM_PER_TARGET auto operator()(const Arguments&... arguments) {
        return call(detail::in_memory_form(arguments)...);
    }

    /// Writes the results, in order, into a tuple of arrays and views, which may be arguments too. A failure leaves
    /// them untouched. It allocates nothing once it has seen these matrix shapes and a batch as long, unless an array
    /// must take a new shape, or an argument is an expression that must be evaluated.
    template <class... Results, matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0)
        REAM_PER_TARGET void into(const std::tuple<Results...>& results, const Arguments&... arguments) {
        call_into(results, detail::in_memory_form(arguments)...);
    }

    /// The same for one result.
    template <detail::in_memory Result, matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0) REAM_PER_TARGET void into(Result&& result, const Arguments&... arguments) {
        detail::require_lasting<Result>();
        into(std::tie(result), arguments...);
    }

    /// The schedule of each set of matrix shapes so far, for its longest chunk of items.
    [[nodiscard]] REAM_PER_TARGET std::string explain() const {
        std::string text;
        for (const auto& trace : traces_) text += trace->explain();
        return text;
    }

private:
    template <class... Xs>
    [[nodiscard]] REAM_PER_TARGET auto& trace_for(const detail::batch_of_arguments<sizeof...(Xs)>& given) {
        using traced = detail::traced_function<held, detail::item_term<detail::space_of<Xs...>, Xs>...>;
        const auto matrices = given.matrices();
        for (const auto& known : traces_) {
            if (traced* found = traced::if_made_for(*known, matrices)) return *found;
        }
        auto made = std::make_unique<traced>(f_, matrices);
        return static_cast<traced&>(*traces_.emplace_back(std::move(made)));
    }

    template <class... Xs>
    [[nodiscard]] REAM_PER_TARGET auto call(const Xs&... xs) {
        const detail::batch_of_arguments<sizeof...(Xs)> given(xs...);
        return trace_for<Xs...>(given).evaluate(given, this);
    }

    template <class Results, class... Xs>
    REAM_PER_TARGET void call_into(const Results& results, const Xs&... xs) {
        const detail::batch_of_arguments<sizeof...(Xs)> given(xs...);
        trace_for<Xs...>(given).fill(results, given, this);
    }

    held f_;
    std::vector<std::unique_ptr<detail::any_traced_function>> traces_;
};

inline namespace REAM_TARGET {

/// Calls f on single matrices, once for each set of matrix shapes, and maps it over whatever batches the arguments
/// have, which broadcast. f returns an expression or a tuple. Arrays that it captures are read at each call.
template <class Function>
[[nodiscard]] auto batched(Function&& f) {
    return batched_function<std::remove_pointer_t<std::decay_t<Function>>>(std::forward<Function>(f));
}

}  // namespace REAM_TARGET
}  // namespace ream
