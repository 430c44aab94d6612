// Converts between the trees of parameters, bounds and residuals that `least_squares` takes, and one column of real
// numbers for each problem.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "../../ream/core/grad.hpp"
#include "../../ream/core/join.hpp"
#include "fit.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A column holds the tree's members one after another, each in row-major order. A complex member gives its real parts,
/// and then its imaginary ones.
template <class Parameters>
class real_columns {
public:
    using T = typename element_in_tree<Parameters>::type;
    using R = real_t<T>;
    using space = tree_space<Parameters>;
    using columns = lazy<R, dynamic, dynamic, space>;

    real_columns(const char* function, const Parameters& start, int batch_axes)
        : function_(function), form_(start), batch_(batch_of_problems(function, start, batch_axes)) {}

    /// A tree as columns. The shape of every member must start with the batch of the problems.
    template <class Form>
    [[nodiscard]] columns joined(const char* name, const Form& form) const {
        std::vector<columns> parts;
        for_each_in_tree(form, [&]<class X>(const X& x) {
            using U = typename X::value_type;
            static_assert(
                sizeof(real_t<U>) <= sizeof(R) || !is_inexact<U>,
                "ream::least_squares: the residual is double, but the parameters are float; cast one of them");
            const shape s = x.shape();
            if (s.rank() < batch_.rank() || !std::equal(batch_.begin(), batch_.end(), s.begin()))
                fail(function_, name, " must start with the batch ", batch_, " of the problems, but has shape ", s,
                     "; the start's first axes set that batch, so broadcast_to one start for each problem");
            const auto column = reshape(lazy_for<space, X>(x), column_shape(entries_of_one(s)));
            parts.emplace_back(cast<R>(real(column)));
            if constexpr (is_complex<U>) parts.emplace_back(cast<R>(imag(column)));
        });
        if (parts.empty()) fail(function_, name, " holds nothing");
        return parts.size() == 1 ? parts[0] : columns(concat(parts, -2));
    }

    /// A bound as columns. `limit` is a number, or a tree like the start whose members broadcast. A parameter whose key
    /// is missing from a map gets the bound `otherwise`.
    template <class Limit>
    [[nodiscard]] columns joined_bound(const Limit& limit, R otherwise) const {
        static_assert(!is_complex<T>, "ream::least_squares: complex parameters have no order; fit their parts");
        const auto open = map_tree(form_, [&](const auto& x) { return columns(full<R>(x.shape(), otherwise)); });
        const pooled_vector<value> members = values_in<space>(open);
        std::vector<columns> parts(members.begin(), members.end());
        const auto take = [&](const columns& x, const auto& given) {
            const value bound = value_as<R, space>(given);
            if (!broadcasts_to(bound.shape(), x.shape()))
                fail(function_, "a bound of shape ", bound.shape(), " does not fit a parameter of shape ", x.shape());
            const auto position = std::find(members.begin(), members.end(), value_as<R, space>(x)) - members.begin();
            parts.data()[position] = columns(view_value<R, space, true>(bound, {{}, x.shape()}));
        };
        if constexpr (plain_number<Limit>) {
            for_each_in_tree(open, [&](const columns& x) { take(x, limit); });
        } else {
            for_each_pair(open, limit, take);
        }
        for (columns& part : parts) part = reshape(part, column_shape(entries_of_one(part.shape())));
        return parts.size() == 1 ? parts[0] : columns(concat(parts, -2));
    }

    /// The inverse of `joined`: a tree like the start, which holds the entries of `all`.
    [[nodiscard]] auto split(const columns& all) const {
        std::int64_t end = 0;
        return map_tree(form_, [&]<class X>(const X& like) {
            const auto next = [&] {
                const std::int64_t begin = std::exchange(end, end + entries_of_one(like.shape()));
                return columns(reshape(slice(all, -2, begin, end), like.shape()));
            };
            const columns first = next();
            if constexpr (is_complex<T>) {
                return lazy_for<space, X>(apply_as<lanes::make_complex_fn, R>(first, next()));
            } else {
                return lazy_for<space, X>(first);
            }
        });
    }

private:
    [[nodiscard]] std::int64_t entries_of_one(const shape& s) const {
        return size_along(s, only(s.rank() - batch_.rank()) - 1);
    }

    [[nodiscard]] shape column_shape(std::int64_t entries) const {
        shape s = batch_;
        s.push_back(entries);
        s.push_back(1);
        return s;
    }

    const char* function_;
    const Parameters& form_;
    shape batch_;
};

}  // namespace ream::inline REAM_TARGET::detail
