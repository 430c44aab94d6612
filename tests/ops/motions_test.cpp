// The maps of rotations and rigid motions, against the matrix exponential.
#include <functional>
#include <numbers>
#include <ream/motions.hpp>

#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace motions_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(motions)

using expr = lazy<double>;
using host = ream::array<double>;
using function = std::function<expr(const expr&)>;

/// About random axes, by angles on both sides of each change of formula.
host twists() {
    const std::vector<double> angles{0,     1e-200, 1e-9, 1e-4, 0.03, 0.349, 0.351,
                                     0.999, 1.001,  2,    2.5,  3,    3.1,   3.1415926};
    host all = random<double>({3 * std::ssize(angles), 6, 1}, 1);
    for (std::int64_t k = 0; k < all.shape()[0]; ++k) {
        const double length = std::hypot(all(k, 0, 0), all(k, 1, 0), all(k, 2, 0));
        for (int i = 0; i < 3; ++i) all(k, i, 0) *= angles[static_cast<std::size_t>(k / 3)] / length;
    }
    return all;
}

expr by_expm(const expr& twist) {
    const auto at = [&](int i) { return expr(entry(twist, i, 0)); };
    const auto minus = [&](int i) { return expr(-at(i)); };
    return expm(expr(ream::matrix_of(
        {{0, minus(2), at(1), at(3)}, {at(2), 0, minus(0), at(4)}, {minus(1), at(0), 0, at(5)}, {0, 0, 0, 0}})));
}

/// The value, and three derivatives along random directions.
void check_same(const function& f, const function& reference, double tolerance) {
    const expr x = place(twists());
    const auto along = [&](const function& g, unsigned seed) -> function {
        return [g, direction = expr(place(random<double>(x.shape(), seed)))](const expr& at) {
            return expr(std::get<1>(ream::jvp(g, at, direction)));
        };
    };
    function found = f, right = reference;
    for (unsigned order = 0; order < 4; ++order, tolerance *= 20) {
        BOOST_TEST_INFO_SCOPE("order " << order);
        BOOST_CHECK_LT(fetch(max(max(abs(expr(found(x) - right(x)))), 0)).item(), tolerance);
        found = along(found, order + 2);
        right = along(right, order + 2);
    }
}

BOOST_AUTO_TEST_CASE(the_exponentials_are_those_of_the_matrices_to_the_third_order) {
    check_same([](const expr& x) -> expr { return se3_exp(x); }, by_expm, 1e-14);
    check_same([](const expr& x) -> expr { return so3_exp(block(x, 0, 0, 3, 1)); },
               [](const expr& x) -> expr { return block(by_expm(x), 0, 0, 3, 3); }, 1e-14);
}

BOOST_AUTO_TEST_CASE(the_logarithms_undo_them_to_the_third_order) {
    check_same([](const expr& x) -> expr { return se3_log(by_expm(x)); }, [](const expr& x) { return x; }, 1e-14);
    check_same([](const expr& x) -> expr { return so3_log(block(by_expm(x), 0, 0, 3, 3)); },
               [](const expr& x) -> expr { return block(x, 0, 0, 3, 1); }, 1e-14);
}

BOOST_AUTO_TEST_CASE(a_tiny_rotation_keeps_its_digits_and_half_a_turn_has_a_logarithm) {
    const host tiny = values({3, 1}, {1e-200, -2e-200, 3e-200});
    CHECK_CLOSE(so3_log(so3_exp(expr(place(tiny)))) * 1e200, 1e-15, values({3, 1}, {1, -2, 3}));
    const expr half_turns = given({2, 3, 3}, {-1, 0, 0, 0, 1, 0, 0, 0, -1, 0, -1, 0, -1, 0, 0, 0, 0, -1});
    CHECK_CLOSE(so3_exp(so3_log(half_turns)), 1e-15, fetch(half_turns));
    // A longer turn is a shorter one the other way.
    CHECK_CLOSE(so3_log(so3_exp(expr(given({3, 1}, {0, 0, 4})))), 1e-15,
                values({3, 1}, {0, 0, 4 - 2 * std::numbers::pi}));
}

BOOST_AUTO_TEST_CASE(single_precision_has_enough_terms) {
    const expr x = slice(place(twists()), 0, 0, -3);
    const lazy<float> rounded = ream::cast<float>(x);
    CHECK_CLOSE(ream::cast<double>(se3_exp(rounded)), 1e-6, fetch(by_expm(x)));
    CHECK_CLOSE(ream::cast<double>(se3_log(se3_exp(rounded))), 2e-6, fetch(x));
}

BOOST_AUTO_TEST_CASE(what_is_no_rotation_or_motion_fails_alone) {
    const expr matrices = given(
        {3, 3, 3}, {0.707, -0.707, 0, 0.707, 0.707, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, -1, 2, 0, 0, 0, 2, 0, 0, 0, 2});
    CHECK_THROWS(ream::linalg_error, "ream::so3_log: 2 of 3 matrices failed; the first is [1], which is not a rotation",
                 fetch(so3_log(matrices)));
    const expr motion = by_expm(given({6, 1}, {1, 0, 0, 1, 2, 3}));
    CHECK_THROWS(ream::linalg_error, "is not a rigid motion", fetch(se3_log(expr(transpose(motion)))));
    CHECK_THROWS(ream::shape_error, "ream::so3_exp: w must be 3 x 1, but has shape (3, 3, 3)", so3_exp(matrices));
    const ream::errstate quiet(ream::on_failure::nan);
    const double nan = test::nan;
    CHECK_CLOSE(so3_log(matrices), 1e-4, values({3, 3, 1}, {0, 0, std::numbers::pi / 4, nan, nan, nan, nan, nan, nan}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace motions_test
