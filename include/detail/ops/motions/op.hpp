// The exponentials and logarithms of rotations (SO(3)) and rigid motions (SE(3)). They are written in other operations,
// so they have every back end and every order of derivative. K is the matrix of the cross product with the rotation
// vector w, and θ = |w|. A twist is the column (w, v).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "../../../ream/core/constants.hpp"
#include "../../../ream/core/join.hpp"
#include "../../../ream/core/matmul.hpp"
#include "../../../ream/core/reductions.hpp"
#include "../../expr/stepwise.hpp"
#include "../guards/op.hpp"
#include "series.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space, bool Tracked>
class motions {
    static_assert(is_real<T>, "ream: rotations and motions are real");

public:
    using matrices = term<T, Space, Tracked>;

    /// Checks that the argument x is m x n, and converts it.
    template <class X>
    [[nodiscard]] static matrices given(const char* function, const char* name, const X& x, std::int64_t m,
                                        std::int64_t n) {
        const shape s = x.shape();
        if (s.rank() < 2 || rows(s) != m || cols(s) != n)
            fail(function, name, " must be ", m, " x ", n, ", but has shape ", s);
        return matrices(value_as<T, Space>(x));
    }

    [[nodiscard]] static matrices rotation(const matrices& w) { return turn(w).matrix(); }

    /// The 4 x 4 motion of a twist. Its translation is v + (1 - cos θ) / θ² K v + (θ - sin θ) / θ³ K² v.
    [[nodiscard]] static matrices motion(const matrices& twist) {
        const turn by(held(block(twist, 0, 0, 3, 1)));
        const matrices v = held(block(twist, 3, 0, 3, 1)), across = crossed_with(by.w, v);
        const matrices defect = held(where(by.angle.is_small, series(angle_series::sine_defect, by.angle.small),
                                           (1 - by.sinc) / by.angle.large));
        const matrices shift = held(v + by.versine * across + defect * crossed_with(by.w, across));
        const matrices last_row(value_as<T, Space>(block(eye<T>(4), 3, 0, 1, 4)));
        return held(concat(held(concat(by.matrix(), shift, -1)), last_row, -2));
    }

    [[nodiscard]] static matrices rotation_vector(const matrices& r) {
        const failure_label label{"so3_log", "is not a rotation; if it is finite, nearest_rotation gives one"};
        return held(fail_where(held(!is_rotation(fixed(r))), label, half_turn(r).vector(), status_undefined));
    }

    /// The twist of a 4 x 4 motion with the translation t: v = t - K t / 2 + (1 - (θ / 2) cot(θ / 2)) / θ² K² t.
    [[nodiscard]] static matrices twist(const matrices& m) {
        const matrices r = held(block(m, 0, 0, 3, 3)), shift = held(block(m, 0, 3, 3, 1));
        const half_turn half(r);
        const matrices w = half.vector(), across = crossed_with(w, shift);
        const parted angle(held(sum(held(w * w))), angle_series::widest_angle);
        const matrices defect = held(where(angle.is_small, series(angle_series::cotangent_defect, angle.small),
                                           (1 - half.angle_over_sine * half.cosine / 2) / angle.large));
        const matrices v = held(shift - across / 2 + defect * crossed_with(w, across));
        const auto last_row_error = held(block(fixed(m), 3, 0, 1, 4) - block(eye<T>(4), 3, 0, 1, 4));
        const failure_label label{"se3_log", "is not a rigid motion: a rotation and a translation above 0 0 0 1"};
        return held(fail_where(held(!(is_rotation(fixed(r)) && is_small_error(last_row_error))), label,
                               held(concat(w, v, -2)), status_undefined));
    }

private:
    using numbers = term<T, Space, false>;
    using flags = term<bool, Space, false>;

    /// Turns x into nodes, one for each operation, so that these long formulas need only the common small kernels.
    template <class X>
    [[nodiscard]] static auto held(const X& x) {
        using U = typename X::value_type;
        return term < U, Space, X::tracked && is_inexact < U >> (stepwise<Space>(x));
    }
    [[nodiscard]] static numbers fixed(const matrices& x) { return numbers(make_constant(to_value<Space>(x))); }
    [[nodiscard]] static matrices at(const matrices& x, int i, int j = 0) { return held(block(x, i, j, 1, 1)); }

    /// The argument t, split in two: `small` for a series, and `large` for a closed form. Where one of them is used,
    /// the other holds a harmless constant, so that the unused formula and its derivatives stay finite.
    struct parted {
        flags is_small;
        matrices small, large;

        parted(const matrices& t, double limit)
            : is_small(held(fixed(t) < limit)),
              small(held(where(is_small, t, 0))),
              large(held(where(is_small, 1, t))) {}
    };

    /// Sums the power series in t by Horner's rule. Single precision needs only the first two thirds of the terms.
    template <std::size_t Count>
    [[nodiscard]] static matrices series(const std::array<double, Count>& terms, const matrices& t) {
        std::size_t k = (sizeof(T) == 4 ? 2 * Count / 3 : Count) - 1;
        value sum = stepwise<Space>(terms[k] * t);
        while (--k > 0) sum = stepwise<Space>((matrices(sum) + terms[k]) * t);
        return held(matrices(sum) + terms[0]);
    }

    [[nodiscard]] static matrices crossed_with(const matrices& a, const matrices& b) {
        const auto part = [&](int i, int j) { return held(at(a, i) * at(b, j) - at(a, j) * at(b, i)); };
        return held(concat({part(1, 2), part(2, 0), part(0, 1)}, -2));
    }

    /// The functions of θ in Rodrigues's formula. They are computed from θ / 2, so that 1 - cos θ does not cancel.
    struct turn {
        matrices w, squares;
        parted angle;
        /// In order: θ / 2 (where the angle is not small), sin(θ / 2) / (θ / 2), sin θ / θ, and (1 - cos θ) / θ².
        matrices half, half_sinc, sinc, versine;

        explicit turn(const matrices& vector)
            : w(vector),
              squares(held(w * w)),
              angle(held(sum(squares)), angle_series::widest_angle),
              half(held(sqrt(angle.large) / 2)),
              half_sinc(held(where(angle.is_small, series(angle_series::half_sinc, angle.small), sin(half) / half))),
              sinc(held(half_sinc * where(angle.is_small, series(angle_series::half_cosine, angle.small), cos(half)))),
              versine(held(half_sinc * half_sinc / 2)) {}

        /// I + sin θ / θ K + (1 - cos θ) / θ² K².
        [[nodiscard]] matrices matrix() const {
            const matrices odd = held(sinc * w), even = held(versine * w);
            const auto entry = [&](int i, int j) {
                const int k = i == j ? (i + 1) % 3 : 3 - i - j;
                if (i == j) return held(1 - versine * (at(squares, k) + at(squares, (i + 2) % 3)));
                const matrices both = held(at(even, std::min(i, j)) * at(w, std::max(i, j)));
                return j == (i + 1) % 3 ? held(both - at(odd, k)) : held(both + at(odd, k));
            };
            const auto row = [&](int i) { return held(concat({entry(i, 0), entry(i, 1), entry(i, 2)}, -1)); };
            return held(concat({row(0), row(1), row(2)}, -2));
        }
    };

    /// A positive multiple of the quaternion (cos(θ / 2), sin(θ / 2) w / θ), with θ at most π.
    struct half_turn {
        matrices quaternion, cosine, sine_vector, angle_over_sine;

        explicit half_turn(const matrices& r)
            : quaternion(quaternion_of(r)),
              cosine(at(quaternion, 0)),
              sine_vector(held(block(quaternion, 1, 0, 3, 1))),
              angle_over_sine(over_sine(held(sum(held(sine_vector * sine_vector))), cosine)) {}

        [[nodiscard]] matrices vector() const { return held(angle_over_sine * sine_vector); }
    };

    /// 2 atan2(s, c) / s, given s².
    [[nodiscard]] static matrices over_sine(const matrices& squares, const matrices& c) {
        const flags is_small = held(fixed(squares) < angle_series::widest_tangent * fixed(c) * fixed(c));
        const matrices inverse = held(1 / where(is_small, c, 1)), sine = held(sqrt(where(is_small, 1, squares)));
        const matrices tangent_squared = held(where(is_small, squares, 0) * inverse * inverse);
        return held(
            2 * where(is_small, series(angle_series::arctangent, tangent_squared) * inverse, atan2(sine, c) / sine));
    }

    /// For the quaternion q of r, the entries of 4 q qᵀ are linear in r. The column of that matrix with the largest
    /// diagonal entry is a multiple of q that is far from zero at every angle (Shepperd 1978).
    [[nodiscard]] static matrices quaternion_of(const matrices& r) {
        const auto odd = [&](int i, int j) { return held(at(r, i, j) - at(r, j, i)); };
        const auto even = [&](int i, int j) { return held(at(r, i, j) + at(r, j, i)); };
        const matrices trace = held(at(r, 0, 0) + at(r, 1, 1) + at(r, 2, 2)), rest = held(1 - trace);
        const auto own = [&](int i) { return held(rest + 2 * at(r, i, i)); };
        const matrices x = odd(2, 1), y = odd(0, 2), z = odd(1, 0), xy = even(0, 1), xz = even(0, 2), yz = even(1, 2);
        const matrices columns[] = {held(concat({held(1 + trace), x, y, z}, -2)), held(concat({x, own(0), xy, xz}, -2)),
                                    held(concat({y, xy, own(1), yz}, -2)), held(concat({z, xz, yz, own(2)}, -2))};
        value best = to_value<Space>(columns[0]), largest = to_value<Space>(fixed(at(columns[0], 0)));
        for (int k = 1; k < 4; ++k) {
            const numbers diagonal = fixed(at(columns[k], k));
            best = stepwise<Space>(where(diagonal > numbers(largest), columns[k], matrices(best)));
            largest = stepwise<Space>(maximum(diagonal, numbers(largest)));
        }
        return held(where(fixed(at(matrices(best), 0)) < 0, T(-1), T(1)) * matrices(best));
    }

    /// The tolerance is wide enough for a matrix that was stored with three decimals, or has drifted over many
    /// products.
    [[nodiscard]] static flags is_small_error(const numbers& error) { return held(sum(held(error * error)) <= 1e-4); }

    /// Whether the first two columns of r are orthonormal, and the third is their cross product.
    [[nodiscard]] static flags is_rotation(const numbers& r) {
        using plain = motions<T, Space, false>;
        const auto column = [&](int j) { return held(block(r, 0, j, 3, 1)); };
        const numbers pair = held(block(r, 0, 0, 3, 2));
        return held(is_small_error(held(matmul(transpose(pair), pair) - eye<T>(2))) &&
                    is_small_error(held(plain::crossed_with(column(0), column(1)) - column(2))));
    }

    friend motions<T, Space, true>;
};

template <class X>
using motions_of = motions<inexact_t<typename X::value_type>, space_of<X>, X::tracked>;

}  // namespace ream::inline REAM_TARGET::detail
