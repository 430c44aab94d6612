// The polar decomposition and the nearest rotation.
#include <vector>

#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"

namespace polar_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using namespace test::functions;

BOOST_AUTO_TEST_CASE_TEMPLATE(polar_gradients_stay_accurate_as_two_singular_values_meet, T, types) {
    // Newton and Schulz's iteration for the unitary factor.
    const auto factor = [](dense x) {
        for (int i = 0; i < 8; ++i) x = plus(times(1.5L, x), -0.5L, x * (adjoint(x) * x));
        return x;
    };
    auto points = closing_matrices<T>(symmetry::general);
    check_sweep<T>(polar_u<T>, factor, points, symmetry::general);
    check_sweep<T>(
        polar_p<T>, [&](const dense& a) { return adjoint(factor(a)) * a; }, points, symmetry::general);
    if constexpr (!ream::detail::is_complex<T>) check_sweep<T>(rotation_of<T>, factor, points, symmetry::general);
    for (dense& point : points) {
        dense embedding(6, 4);
        for (int64_t i = 0; i < 4; ++i) embedding(i, i) = 1;
        point = unitary<T>(6, 5) * embedding * point;
    }
    check_sweep<T>(polar_u<T>, factor, points, symmetry::general);
}

BOOST_AUTO_TEST_CASE(polar_has_the_exact_gradient_at_equal_singular_values) {
    const auto a = given({2, 2}, {3, -4, 4, 3});
    for (const function<double> f : {polar_u<double>, rotation_of<double>}) {
        CHECK_CLOSE(f(a), 1e-15, values({2, 2}, {0.6, -0.8, 0.8, 0.6}));
        CHECK_CLOSE(pull_back<double>(f, a, given({2, 2}, {0, 1, 0, 0})), 1e-15,
                    values({2, 2}, {0.048, 0.036, -0.036, 0.048}));
    }
}

BOOST_AUTO_TEST_CASE(nearest_rotation_turns_the_least_direction_of_a_reflection) {
    const dense u = unitary<double>(3, 1), vh = unitary<double>(3, 2);
    std::vector<dense> points;
    // Proper, singular, improper, and improper with the other two values tied.
    for (const auto& [second, third] :
         {std::pair{2.0L, 1.0L}, std::pair{2.0L, 0.0L}, std::pair{2.0L, -1.0L}, std::pair{3.0L, -2.0L}}) {
        dense s = times(3, identity(3));
        s(1, 1) = second;
        s(2, 2) = third;
        points.push_back(u * s * vh);
    }
    const auto a = batch_of<double>(points);
    CHECK_CLOSE(rotation_of<double>(place(a)), 1e-14, batch_of<double>(std::vector(4, u * vh)));
    check_first_and_second<double>(rotation_of<double>, a);
    CHECK_CLOSE(rotation_of<double>(given({2, 1, 1}, {-2, 0})), 0, values({2, 1, 1}, {1, 1}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace polar_test
