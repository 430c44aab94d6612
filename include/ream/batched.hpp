// A function written for one item, traced once and then called on batches of any length with no allocation. See
// docs/realtime.md.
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

/// A function of single matrices that can be called on batches of any length, on the host or a device. `batched` makes
/// one.
///
/// The function is traced, by calling it on placeholders, once for each combination of element types and matrix shapes
/// that its arguments have. One thread may use an object at a time. There is no empty state: use `std::optional` for
/// that.
/// @tparam Function The type of a lambda or another callable; or a signature such as
/// `lazy<double>(const lazy<double>&)`, which holds any callable of that form.
template <class Function>
class batched_function {
    using held = std::conditional_t<std::is_function_v<Function>, std::function<Function>, Function>;

public:
    /// Keeps `f`, which is not traced until the first call.
    REAM_PER_TARGET explicit batched_function(held f) : f_(std::move(f)) {}

    /// Copies the function but not its traces. The copy shares no working memory, so each thread can have its own.
    REAM_PER_TARGET batched_function(const batched_function& other) : f_(other.f_) {}
    /// Takes over the function and its traces.
    REAM_PER_TARGET batched_function(batched_function&&) noexcept = default;
    /// Copies the function but not its traces.
    REAM_PER_TARGET batched_function& operator=(const batched_function& other) {
        return *this = batched_function(other);
    }
    /// Takes over the function and its traces.
    REAM_PER_TARGET batched_function& operator=(batched_function&& other) noexcept {
        if (this == &other) return *this;
        // A lambda that captures cannot be assigned, so the object is rebuilt in place.
        std::destroy_at(this);
        return *std::construct_at(this, std::move(other));
    }
    REAM_PER_TARGET ~batched_function() = default;

    /// Evaluates the function for each item, into new arrays.
    /// @param arguments Arrays or views of shape (…, rows, cols), with any strides, whose batches broadcast. Any other
    /// expression is evaluated first. For a number that changes between calls, pass a 1×1 array or view.
    /// @return Arrays in the form that the function returns, such as a tuple. The shape of each is the arguments'
    /// common batch, followed by the shape that the function gave it.
    /// @throws shape_error If the batches do not broadcast, if the function uses more than 6 axes, or if it calls
    /// `take` with indices that depend on an argument.
    /// @throws linalg_error If a matrix fails, as for `eval`. Its position is counted in the whole batch.
    template <matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0) [[nodiscard]] REAM_PER_TARGET auto operator()(const Arguments&... arguments) {
        return call(detail::in_memory_form(arguments)...);
    }

    /// Evaluates the function for each item, into arrays or views that exist: `g.into(std::tie(x, y), a, b)`.
    ///
    /// The arguments and the exceptions are those of `operator()`. If it throws, the destinations are untouched. It
    /// allocates nothing once it has run with these matrix shapes and a batch at least as long, unless an array must
    /// take a new shape, an argument is an expression that must be evaluated, or it throws.
    /// @param results A destination for each result of the function, in order, of that result's element type. An array
    /// takes the result's shape, and a view must have that shape already. A destination may also be an argument.
    template <class... Results, matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0)
        REAM_PER_TARGET void into(const std::tuple<Results...>& results, const Arguments&... arguments) {
        call_into(results, detail::in_memory_form(arguments)...);
    }

    /// Evaluates a function that has one result, into an array or a view that exists. Otherwise like the other `into`.
    template <detail::in_memory Result, matrix_expression... Arguments>
    requires(sizeof...(Arguments) > 0) REAM_PER_TARGET void into(Result&& result, const Arguments&... arguments) {
        detail::require_lasting<Result>();
        into(std::tie(result), arguments...);
    }

    /// Describes the schedule of each trace so far, for the longest chunk of items that the trace has prepared.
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

/// Turns a function of single matrices into one that takes batches of any length.
/// @param f Takes a matrix for each argument, and returns an expression, a tuple or a result struct. Its arguments are
/// placeholders, so it cannot evaluate anything that depends on them. Arrays that it captures are read again at each
/// call. A captured array belongs whole to every item, even if it has a batch of its own, so `batch_sum` in `f` never
/// sums over the items of a call.
/// @return A @ref ream::batched_function that holds a copy of `f`.
template <class Function>
[[nodiscard]] auto batched(Function&& f) {
    return batched_function<std::remove_pointer_t<std::decay_t<Function>>>(std::forward<Function>(f));
}

}  // namespace REAM_TARGET
}  // namespace ream
