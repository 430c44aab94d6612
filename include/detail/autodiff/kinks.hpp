// Kinks can cancel, as in square(maximum(norm(x), 0)), and then an even split gives the wrong second derivative. But a
// smooth function has the derivatives of every piece that reaches the point over an open set. So a derivative that will
// be differentiated again is also taken of the pieces on two opposite sides, and the next order uses their mean.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "equivalent.hpp"

namespace ream::inline REAM_TARGET::detail {

/// One value of a function, in four forms. Those that need not differ are the same value.
struct sided_value {
    static constexpr std::size_t sides = 2, forms = 2 * sides;
    /// At the point, by the piece of each side. Then those pieces a step towards their sides, which decides later ties.
    std::array<value, forms> as;
    /// The function has one piece, which must then serve both sides.
    bool has_one_piece = false;

    [[nodiscard]] static sided_value everywhere(const value& v) { return {{v, v, v, v}}; }
    [[nodiscard]] const value& near(std::size_t side) const noexcept { return as[sides + side]; }
    [[nodiscard]] value& near(std::size_t side) noexcept { return as[sides + side]; }
    [[nodiscard]] bool has_sides() const noexcept { return as[0] != as[1]; }
};

struct kink_rule {
    const operation* op;
    /// Replaces the forms of the first output y, which holds the operation itself on each form of the inputs.
    void (*resolve)(const node& n, std::span<const sided_value> inputs, sided_value& y);
};

/// The operations with kinks that a sweep has met. Only a program with one compiles the sweep through their pieces.
struct met_kinks {
    pooled_vector<kink_rule> rules;
    /// A sign stops every cotangent, but the kinks before it decide its side. Another sweep goes on to meet those.
    bool has_sign = false, passes_signs = false;
    /// False if only norms in loops need the nearby values, and one piece will do.
    bool has_two_sides = false;
    /// Null until one of them needs it.
    swept (*sweep_pieces)(std::span<const seed> seeds, std::span<const value> variables, const swept& plain,
                          const met_kinks& kinks) = nullptr;
};

/// Derivatives, and those of the pieces if there are kinks and a next order.
struct sided_derivatives {
    swept plain, of_pieces;

    [[nodiscard, gnu::noinline]] static sided_derivatives of(std::span<const seed> seeds,
                                                             std::span<const value> variables, bool has_next_order) {
        met_kinks kinks;
        const sweep_options options{.has_next_order = has_next_order, .kinks = has_next_order ? &kinks : nullptr};
        sided_derivatives found{sweep_back(seeds, variables, options), {}};
        kinks.passes_signs = kinks.has_sign;
        if (kinks.has_sign) static_cast<void>(sweep_back(seeds, variables, options));
        if (kinks.sweep_pieces != nullptr) found.of_pieces = kinks.sweep_pieces(seeds, variables, found.plain, kinks);
        return found;
    }

    /// The plain values, which the next order differentiates as those of the pieces.
    [[nodiscard, gnu::noinline]] pooled_vector<value> joined() && {
        for (std::size_t i = 0; i < of_pieces.gradients.size(); ++i) {
            value& v = plain.gradients[i];
            if (v && of_pieces.gradients[i]) v = make_equivalent(plain.algebras[i], v, of_pieces.gradients[i]);
        }
        return std::move(plain.gradients);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
