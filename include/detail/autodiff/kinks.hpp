// Second derivatives at kinks.
//
// Kinks can cancel, as in square(maximum(norm(x), 0)). Splitting the cotangent evenly at the tie then gives the wrong
// second derivative. But a smooth function has the derivatives of every piece that reaches the point over an open set.
// So if a gradient may be differentiated again, it is also taken of the pieces on two opposite sides of the point
// (pieces.hpp). The next order differentiates the mean of those two gradients.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "equivalent.hpp"

namespace ream::inline REAM_TARGET::detail {

/// One value of a function in four forms. Forms that need not differ are the same graph value.
struct sided_value {
    static constexpr std::size_t sides = 2, forms = 2 * sides;
    /// as[0] and as[1] are the value at the point, computed by the piece of each side. as[2] and as[3] are the same
    /// pieces at "nearby" points, a small step towards each side. The nearby values decide which way later ties go.
    std::array<value, forms> as;
    /// The function has no kink that needs two sides, so one piece serves both.
    bool has_one_piece = false;

    [[nodiscard]] static sided_value everywhere(const value& v) { return {{v, v, v, v}}; }
    [[nodiscard]] const value& near(std::size_t side) const noexcept { return as[sides + side]; }
    [[nodiscard]] value& near(std::size_t side) noexcept { return as[sides + side]; }
    [[nodiscard]] bool has_sides() const noexcept { return as[0] != as[1]; }
};

/// How one operation chooses its piece on each side.
struct kink_rule {
    const operation* op;
    /// On entry, y is the node's first output, computed from each form of the inputs. This replaces y by the pieces.
    void (*resolve)(const node& n, std::span<const sided_value> inputs, sided_value& y);
};

/// The operations with kinks that a sweep has met.
struct met_kinks {
    pooled_vector<kink_rule> rules;
    /// `sign` stops every cotangent, but the kinks before it decide its side. So if a sweep `has_sign`, a second sweep
    /// `passes_signs` to meet those kinks too.
    bool has_sign = false, passes_signs = false;
    /// False if the pieces are built only to give nearby values to the norms in a loop. One piece will then do.
    bool has_two_sides = false;
    /// Null until an adjoint needs the pieces, so that only a program with such an adjoint compiles their sweep.
    swept (*sweep_pieces)(std::span<const seed> seeds, std::span<const value> variables, const swept& plain,
                          const met_kinks& kinks) = nullptr;
};

/// The plain gradients of a function and, if it has kinks and may be differentiated again, those of its pieces.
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

    /// The plain gradients, wrapped so that the next order differentiates those of the pieces in their place.
    [[nodiscard, gnu::noinline]] pooled_vector<value> joined() && {
        for (std::size_t i = 0; i < of_pieces.gradients.size(); ++i) {
            value& v = plain.gradients[i];
            if (v && of_pieces.gradients[i]) v = make_equivalent(plain.algebras[i], v, of_pieces.gradients[i]);
        }
        return std::move(plain.gradients);
    }
};

}  // namespace ream::inline REAM_TARGET::detail
