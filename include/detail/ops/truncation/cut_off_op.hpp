// Which singular values count for `pinv` and `matrix_rank`: those above max(atol, rtol s₀).
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

#include "../../../ream/options.hpp"
#include "../guards/op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

enum class tolerance_kind { absolute, relative };

/// What `absolute_tolerance` and `relative_tolerance` return. X is `double`, or an expression.
template <tolerance_kind Kind, class X>
struct tolerance {
    X amount;
};

template <class X>
concept tolerance_amount = operand<X> && !is_complex<typename operand_traits<X>::value_type>;

template <tolerance_kind Kind, class X>
[[nodiscard]] auto make_tolerance(const X& x) {
    if constexpr (plain_number<X>) {
        return tolerance<Kind, double>{static_cast<double>(x)};
    } else {
        return tolerance<Kind, std::remove_cvref_t<decltype(x.as_expression())>>{x.as_expression()};
    }
}

template <tolerance_kind Kind, class Option>
inline constexpr bool is_tolerance = false;
template <tolerance_kind Kind, class X>
inline constexpr bool is_tolerance<Kind, tolerance<Kind, X>> = true;

template <class Option>
concept per_matrix_tolerance = matrix_expression<decltype(Option::amount)>;

template <tolerance_kind Kind, class... Options>
inline constexpr bool has_tolerance = (is_tolerance<Kind, Options> || ...);
template <class... Options>
inline constexpr bool has_hermitian_tag = (std::is_same_v<Options, as_hermitian_t> || ...);

template <class... Options>
inline constexpr std::size_t distinct_rank_options =
    std::size_t{has_hermitian_tag<Options...>} + std::size_t{has_tolerance<tolerance_kind::absolute, Options...>} +
    std::size_t{has_tolerance<tolerance_kind::relative, Options...>};

/// One or more of the two tolerances and `as_hermitian`, each at most once.
template <class... Options>
concept rank_options = (sizeof...(Options) > 0 && distinct_rank_options<Options...> == sizeof...(Options));

/// Collects the tolerances of one call, and builds the threshold from them.
template <class T, class Space>
class cut_off {
public:
    using R = real_t<T>;
    using reals = term<R, Space, false>;

    cut_off(const char* function, const shape& a, std::optional<double> rcond)
        : function_(function), whole_(a), rcond_(checked_rcond<T>(function, a, rcond)), has_rtol_(rcond) {}

    void set(as_hermitian_t /*form*/) const { require_square(function_, "a", whole_); }

    template <tolerance_kind Kind, class X>
    void set(const tolerance<Kind, X>& given) {
        constexpr bool is_relative = Kind == tolerance_kind::relative;
        const char* name = is_relative ? "the relative tolerance" : "the absolute tolerance";
        has_rtol_ = has_rtol_ || is_relative;
        if constexpr (plain_number<X>) {
            if (!(given.amount >= 0)) fail(function_, name, " must be a number that is not negative");
            if constexpr (is_relative) {
                rcond_ = given.amount;
            } else if (given.amount > 0) {
                atol_ = value_as<R, Space>(given.amount);
            }
        } else {
            static_assert(std::is_same_v<space_of<reals, X>, Space>);
            const shape s = given.amount.shape();
            if (rows(s) != 1 || cols(s) != 1)
                fail(function_, name, " must be 1 x 1 per matrix, but has shape ", s, "; use as_scalars(x)");
            whole_ = common_batch(function_, whole_, s, rows(whole_), cols(whole_));
            (is_relative ? rtol_ : atol_) = make_constant(value_as<R, Space>(given.amount));
        }
    }

    /// The shape of A, with the batch of the tolerances too.
    [[nodiscard]] const shape& whole() const noexcept { return whole_; }

    [[nodiscard]] bool may_truncate() const noexcept {
        return detail::may_truncate<T>(whole_, atol_ || rtol_ ? 1 : rcond_);
    }

    /// The threshold for a matrix that was multiplied by `factor`, and whose largest singular value is then `largest`.
    /// Where the absolute tolerance is positive, the relative tolerance defaults to 0.
    [[nodiscard]] reals threshold(const reals& largest, const reals& factor) const {
        value rtol = rtol_ ? rtol_ : value_as<R, Space>(rcond_);
        if (!atol_) return reals(to_value<Space>(reals(rtol) * largest));
        if (!has_rtol_) rtol = to_value<Space>(where(reals(atol_) > R(0), R(0), reals(rtol)));
        return reals(to_value<Space>(maximum(reals(atol_) * factor, reals(rtol) * largest)));
    }

    /// A 1 x 1 zero for each matrix, whose status is a failure where a tolerance is negative or NaN.
    [[nodiscard]] reals verdict() const {
        const auto or_zero = [](const value& x) { return reals(x ? x : value_as<R, Space>(0)); };
        const shape s = with_matrix(whole_, 1, 1);
        return fail_where(view_of(!(minimum(or_zero(atol_), or_zero(rtol_)) >= R(0)), {{}, s}),
                          {function_, "has a tolerance that is negative or NaN"}, reals(make_zeros(result<R>(s))),
                          status_undefined);
    }

private:
    const char* function_;
    shape whole_;
    /// The relative tolerance, unless `rtol_` holds one for each matrix.
    double rcond_;
    bool has_rtol_;
    value atol_, rtol_;
};

}  // namespace ream::inline REAM_TARGET::detail
