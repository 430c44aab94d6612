// Random compositions of operations at zeros, ties and lost rank. Differences of the values around the point say
// whether there is a second derivative. If there is one, the Hessian agrees with it or fails.
#include <cmath>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "../kernels/eig.hpp"
#include "../kernels/ldl.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../support/dice.hpp"
#include "../support/literals.hpp"
#include "../support/second_order.hpp"

namespace special_points_test {

using namespace test;
using namespace test::second_order;
using ream::shape;

namespace {

struct part {
    std::string name;
    function f;
    /// If set, f has a kink wherever an entry of this is zero.
    function kinks = nullptr;
};

expr itself(const expr& x) { return x; }
expr gram(const expr& x) { return matmul(transpose(x), x); }

/// Smooth maps of 3 x 3 matrices.
std::vector<part> beginnings() {
    return {{"x", itself},
            {"symmetric", symmetric},
            {"gram", gram},
            {"x x", [](const expr& x) -> expr { return matmul(x, x); }},
            {"squared", squared},
            {"x - I", [](const expr& x) { return minus(x, ream::eye<double>(3)); }},
            {"x - xᵀ", [](const expr& x) { return minus(x, transpose(x)); }}};
}

/// Operations with poles, of 3 x 3 matrices.
std::vector<part> decompositions() {
    return {
        {"x", itself},
        {"eigvalsh", [](const expr& x) -> expr { return eigvalsh(symmetric(x)); }},
        {"eigh.values", [](const expr& x) -> expr { return eigh(gram(x)).values; }},
        {"last vector", [](const expr& x) -> expr { return squared(slice(eigh(symmetric(x)).vectors, -1, 2, 3)); }},
        {"pencil", [](const expr& x) -> expr { return eigvalsh(symmetric(x), plus(gram(x), ream::eye<double>(3))); }},
        {"svdvals", [](const expr& x) -> expr { return svdvals(x); }},
        {"tall svdvals", [](const expr& x) -> expr { return svdvals(slice(x, -1, 0, 2)); }},
        {"first u", [](const expr& x) -> expr { return squared(slice(svd(x).u, -1, 0, 1)); }},
        {"last v", [](const expr& x) -> expr { return squared(slice(svd(x).vh, -2, 2, 3)); }},
        {"det", [](const expr& x) -> expr { return det(x); }},
        {"det of 4 x 4",
         [](const expr& x) -> expr {
             return det(plus(take(take(x, {0, 1, 2, 0}, -1), {0, 1, 2, 1}, -2),
                             given({4, 4}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1})));
         }},
        {"prod", [](const expr& x) -> expr { return prod(x, -1); }},
        {"sqrtmh", [](const expr& x) -> expr { return sqrtmh(gram(x)); },
         [](const expr& x) -> expr { return eigh(gram(x)).values; }},
        {"powmh", [](const expr& x) -> expr { return powmh(symmetric(x), 3); }},
        {"funmh",
         [](const expr& x) -> expr { return funmh(symmetric(x), [](const expr& w) { return squared(abs(w)); }); }},
        {"polar.p", [](const expr& x) -> expr { return polar(x).p; }},
        {"to rotation", [](const expr& x) { return minus(x, nearest_rotation(x)); }},
        {"qr.r", [](const expr& x) -> expr { return qr(x, ream::positive_diagonal).r; }},
        {"lu.u", [](const expr& x) -> expr { return lu(x).u; }},
        // A sum, since rounding decides the order of values with equal real parts.
        {"eig", [](const expr& x) -> expr { return sum(abs(eig(x).values)); },
         [](const expr& x) -> expr { return abs(eig(x).values); }},
        {"two_norm", [](const expr& x) -> expr { return norm(x, ream::two_norm); }},
        {"nuclear_norm", [](const expr& x) -> expr { return norm(x, ream::nuclear_norm); }}};
}

/// Maps of any shape.
std::vector<part> middles() {
    return {{"x", itself},
            {"abs", [](const expr& x) -> expr { return abs(x); }, itself},
            {"norm", [](const expr& x) -> expr { return norm(x); }},
            {"column norms", [](const expr& x) -> expr { return norm(x, -2); }},
            {"root of squares", [](const expr& x) -> expr { return sqrt(sum(squared(x))); }},
            {"|x|^4.5", [](const expr& x) -> expr { return pow(abs(x), 4.5); }},
            {"root of abs", [](const expr& x) -> expr { return sqrt(abs(x)); }, itself},
            {"positive", positive, itself},
            {"negative", [](const expr& x) -> expr { return minimum(x, 0); }, itself},
            {"both parts", [](const expr& x) { return minus(positive(x), positive(-x)); }},
            {"clamp", [](const expr& x) -> expr { return clamp(x, 0, 1e3); }, itself},
            {"by sign", [](const expr& x) { return times(sign(x), x); }, itself},
            {"sloped moduli", [](const expr& x) { return times(plus(1.0, abs(x)), minus(1.0, abs(-x))); }},
            {"max", [](const expr& x) -> expr { return max(x); }, [](const expr& x) { return minus(x, max(x)); }},
            {"squared", squared},
            {"exp", [](const expr& x) -> expr { return exp(times(x, 0.125)); }},
            {"less its mean", [](const expr& x) { return minus(x, mean(x)); }},
            {"first", [](const expr& x) -> expr { return block(x, 0, 0, 1, 1); }},
            {"last", [](const expr& x) -> expr { return block(x, x.shape()[-2] - 1, 0, 1, 1); }}};
}

part looped(const part& inner, bool is_carried) {
    return {"a loop of " + inner.name, [f = inner.f, is_carried](const expr& x) { return in_loop(f, x, is_carried); },
            inner.kinks};
}

std::vector<part> losses() {
    return {{"sum", [](const expr& x) -> expr { return sum(x); }},
            {"sum of squares", [](const expr& x) -> expr { return sum(squared(x)); }},
            {"square of sum", [](const expr& x) { return squared(sum(x)); }},
            {"cos", [](const expr& x) -> expr { return sum(cos(times(x, 0.125))); }},
            {"Huber", [](const expr& x) -> expr { return sum(where(abs(x) < 0.37, abs(x) * abs(x), 0.74 * abs(x))); }},
            {"prod", [](const expr& x) -> expr { return prod(x); }}};
}

std::vector<doubles> special_points() {
    return {values({3, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 0}),
            values({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}),
            values({3, 3}, {0, -1, 0, 1, 0, 0, 0, 0, 1}),
            values({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 2}),
            values({3, 3}, {1, 0.5, 0.5, 0.5, 1, 0.5, 0.5, 0.5, 1}),
            values({3, 3}, {1.5, 0, 0, 0, 1, 0, 0, 0, 0}),
            values({3, 3}, {1, 0.5, -1, 0.5, 0.25, -0.5, -1, -0.5, 1}),
            values({3, 3}, {1, 0.5, 1.5, -1, 1, 0, 0, 1, 1}),
            values({3, 3}, {1.5, 0, 0, 1, 0, 0, 0, 1, 0})};
}

struct composition {
    function f;
    doubles point;
    std::string text;
    /// Rounding has left a kink just beside the point. Differences then step over it, and a derivative does not.
    bool is_beside_kink = false;

    explicit composition(unsigned seed) {
        dice d(seed, false);
        const auto any_of = [&](const auto& all) { return all[static_cast<std::size_t>(d.below(std::ssize(all)))]; };
        const ream::errstate quiet(ream::on_failure::nan);
        const auto then = [&](const part& next) {
            const doubles distances = next.kinks ? fetch(next.kinks(f(place(point)))) : doubles();
            is_beside_kink |= std::any_of(distances.data(), distances.data() + distances.size(),
                                          [](double x) { return x != 0 && std::abs(x) < 1e-14; });
            f = [before = f, after = next.f](const expr& x) { return after(before(x)); };
            text += std::string(", ") + next.name;
        };
        point = any_of(special_points());
        f = itself;
        text = "seed " + std::to_string(seed) + " at";
        for (std::int64_t i = 0; i < 9; ++i) text += " " + std::to_string(point.data()[i]).substr(0, 4);
        if (d.one_in(2)) then(any_of(beginnings()));
        if (!d.one_in(5)) then(any_of(decompositions()));
        if (d.one_in(2)) {
            // As at an exact fit, where every cotangent is zero and its derivative is not.
            then({"less its value",
                  [fit = expr(place(fetch(f(place(point)))))](const expr& y) { return minus(y, fit); }});
        }
        for (std::int64_t k = d.below(4); k > 0; --k) {
            const part next = any_of(middles());
            then(d.one_in(4) ? looped(next, d.one_in(2)) : next);
        }
        if (d.one_in(6)) {
            const part other = any_of(middles());
            const function both = [other](const expr& x) { return times(norm(x), in_loop(other.f, x, false)); };
            then({"norm times a loop of " + other.name, both, other.kinks});
        }
        if (d.one_in(5)) {
            f = [once = f](const expr& x) { return times(once(x), once(x)); };
            text += ", times itself again";
        }
        then(any_of(losses()));
    }
};

/// The second derivatives of f along a, b, a + b and a - b, if it has them. Then those on either side of the point
/// agree, at two steps, and so do the slopes, and the four are values of one quadratic form.
std::optional<std::array<double, 4>> curvatures(const composition& c, const std::array<doubles, 4>& directions,
                                                double& tolerance) {
    constexpr double step = 0x1p-11;
    constexpr std::int64_t reach = 8, count = 2 * reach + 1;
    doubles points(shape{4 * count, 3, 3});
    for (std::int64_t i = 0; i < points.size(); ++i) {
        const double t = step * static_cast<double>(i / 9 % count - reach);
        points.data()[i] =
            c.point.data()[i % 9] + t * directions[static_cast<std::size_t>(i / 9 / count)].data()[i % 9];
    }
    const ream::errstate quiet(ream::on_failure::nan);
    const doubles all = fetch(c.f(place(points)));
    std::array<double, 4> found{};
    double spread = 0, size = 0, jump = 0;
    for (std::size_t k = 0; k < 4; ++k) {
        const double* y = all.data() + count * static_cast<std::int64_t>(k) + reach;
        found[k] = (16 * (y[1] + y[-1]) - (y[2] + y[-2]) - 30 * y[0]) / (12 * step * step);
        size = std::max({size, std::abs(found[k]), 1e-3 * std::abs(y[0])});
        const auto slope = [&](std::int64_t s) {
            return (48 * y[s] - 36 * y[2 * s] + 16 * y[3 * s] - 3 * y[4 * s] - 25 * y[0]) / (12 * step);
        };
        jump = std::max(jump, std::abs(slope(1) + slope(-1)));
        for (const std::int64_t s : {-2, -1, 1, 2}) {
            const double sided = (35 * y[0] - 104 * y[s] + 114 * y[2 * s] - 56 * y[3 * s] + 11 * y[4 * s]) /
                                 (12 * step * step * static_cast<double>(s * s));
            if (!std::isfinite(sided)) return std::nullopt;
            spread = std::max(spread, std::abs(sided - found[k]));
        }
    }
    tolerance = 1e-3 * size + 1e-5;
    spread = std::max(spread, std::abs(found[2] + found[3] - 2 * (found[0] + found[1])));
    return spread < tolerance / 8 && jump < 1e-6 * tolerance ? std::optional(found) : std::nullopt;
}

std::array<doubles, 4> spanned_by(unsigned first_seed, unsigned second_seed) {
    const doubles a = random<double>({3, 3}, first_seed), b = random<double>({3, 3}, second_seed);
    return {a, b, fetch(plus(place(a), place(b))), fetch(minus(place(a), place(b)))};
}

/// The larger of two quadratic forms can look smooth in one plane. It does not in many that share a direction.
bool has_kink_in_another_plane(const composition& c, unsigned seed) {
    double tolerance = 0;
    for (unsigned k = 2; k < 200; ++k) {
        if (!curvatures(c, spanned_by(2 * seed, 2 * seed + k), tolerance)) return true;
    }
    return false;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(at_special_points)

BOOST_AUTO_TEST_CASE(no_second_derivative_is_a_wrong_number) {
    const char* asked = std::getenv("REAM_PROGRAMS");
    const unsigned count = asked != nullptr ? static_cast<unsigned>(std::strtoul(asked, nullptr, 10)) : 300;
    unsigned agreed = 0, refused = 0, kinks = 0;
    for (unsigned seed = 0; seed < count; ++seed) {
        const composition c(seed);
        const auto directions = spanned_by(2 * seed, 2 * seed + 1);
        double tolerance = 0;
        const auto want = c.is_beside_kink ? std::nullopt : curvatures(c, directions, tolerance);
        doubles h;
        bool fails = message_of<ream::linalg_error>([&] { h = fetch(hessian_of(c.f, place(c.point))); })[0] != '(';
        // An infinite slope, as of a root at zero, makes the gradient NaN, and the Hessian with it.
        if (!fails && std::isnan(norm1(matrix_at(h, 0))))
            fails = !std::isfinite(norm1(matrix_at(fetch(gradient(c.f, place(c.point))), 0)));
        std::ostringstream wrong;
        for (std::size_t k = 0; k < 4 && want && !fails; ++k) {
            double got = 0;
            for (std::int64_t i = 0; i < 81; ++i)
                got += directions[k].data()[i / 9] * h.data()[i] * directions[k].data()[i % 9];
            if (!(std::abs(got - (*want)[k]) <= tolerance)) wrong << "; " << got << ", not " << (*want)[k];
        }
        const bool is_kink = !want || (!wrong.str().empty() && has_kink_in_another_plane(c, seed));
        BOOST_TEST((is_kink || wrong.str().empty()), c.text << wrong.str());
        ++(is_kink ? kinks : fails ? refused : agreed);
    }
    BOOST_TEST_MESSAGE(agreed << " agree, " << refused << " fail, " << kinks << " are at kinks");
    BOOST_TEST(agreed > 3 * refused);
    BOOST_TEST(3 * agreed > count);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace special_points_test
