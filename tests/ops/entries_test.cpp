#include "../support/test.hpp"

namespace entries_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(entries_and_parts)

using host = ream::array<double>;
using expr = lazy<double>;

expr motion_of(const expr& pose) {
    const auto angle = entry(pose, 0, 0), x = entry(pose, 1, 0), y = entry(pose, 2, 0);
    const expr c = cos(angle), s = sin(angle);
    return ream::matrix_of({{c, -s, x}, {s, c, y}, {0, 0, 1}});
}

BOOST_AUTO_TEST_CASE(a_matrix_is_written_from_its_entries) {
    const host poses = random<double>({9, 3, 1}, 1);
    host want(shape{9, 3, 3});
    for (int i = 0; i < 9; ++i) {
        const double c = std::cos(poses(i, 0, 0)), s = std::sin(poses(i, 0, 0));
        const double entries[] = {c, -s, poses(i, 1, 0), s, c, poses(i, 2, 0), 0, 0, 1};
        std::copy_n(entries, 9, &want(i, 0, 0));
    }
    CHECK_CLOSE(motion_of(place(poses)), 1e-15, want);
    CHECK_CLOSE(entry(expr(place(want)), -2, -1), 0, host(slice(poses, 1, 2, 3)));
    CHECK_THROWS(ream::shape_error, "entry: index 1 is out of range", entry(expr(place(poses)), 0, 1));
}

BOOST_AUTO_TEST_CASE(the_batches_of_entries_broadcast) {
    const expr a = place(host({2, 1, 1, 1}, {1, 2})), b = place(host({2, 1, 1}, {3, 4}));
    CHECK_CLOSE(ream::matrix_of({{a}, {b}, {5}}), 0, host({2, 2, 3, 1}, {1, 3, 5, 1, 4, 5, 2, 3, 5, 2, 4, 5}));
    CHECK_CLOSE(b * ream::matrix_of({{1, 0.1}}), 0, host({2, 1, 2}, {3, 3 * 0.1, 4, 4 * 0.1}));
    CHECK_CLOSE(ream::matrix_of({{expr(place(host(shape{0, 1, 1}))), 1}}), 0, host(shape{0, 1, 2}));
    CHECK_THROWS(ream::shape_error, "row 1 has 1 entries, but row 0 has 2", ream::matrix_of({{a, b}, {a}}));
    CHECK_THROWS(ream::shape_error, "entry (0, 1) must be 1 x 1", ream::matrix_of({{a, expr(reshape(b, {2}))}}));
    CHECK_THROWS(ream::shape_error, "do not broadcast", ream::matrix_of({{b, expr(place(host(shape{3, 1, 1})))}}));
}

template <class T, class X>
constexpr bool is_of = std::is_same_v<typename X::value_type, T>;

BOOST_AUTO_TEST_CASE(entries_promote_to_the_narrowest_type_that_holds_them) {
    const array<float> single(shape{1, 1});
    const expr wide = place(host({1, 1}, {0.1}));
    static_assert(is_of<float, decltype(ream::matrix_of({{1, 0.5}, {single, 0}}))>);
    static_assert(is_of<float, decltype(ream::matrix_of<float>({{1, 0.5}}))>);
    CHECK_CLOSE(ream::matrix_of({{single}, {wide}}), 0, host({2, 1}, {0, 0.1}));
    CHECK_CLOSE(ream::matrix_of({{wide > 0, 0.1}}), 0, host({1, 2}, {1, 0.1}));
}

BOOST_AUTO_TEST_CASE(joins_broadcast_the_batch_and_take_parts_of_different_types) {
    const array<double> batch = place(host({2, 1, 2}, {1, 2, 3, 4}));
    const expr row = place(host({1, 2}, {5, 6}));
    CHECK_CLOSE(concat(batch, row, -2), 0, host({2, 2, 2}, {1, 2, 5, 6, 3, 4, 5, 6}));
    CHECK_CLOSE(ream::concat({row, -batch, ream::eye<double>(1)}, 2), 0,
                host({2, 1, 5}, {5, 6, -1, -2, 1, 5, 6, -3, -4, 1}));
    CHECK_CLOSE(ream::stack({batch, row}, 0), 0, host({2, 2, 1, 2}, {1, 2, 3, 4, 5, 6, 5, 6}));
    CHECK_CLOSE(ream::concat({unsqueeze(batch, 0), expr(reshape(row, {1, 1, 1, 2}))}, 0), 0,
                host({2, 2, 1, 2}, {1, 2, 3, 4, 5, 6, 5, 6}));
    CHECK_THROWS(ream::shape_error, "shape (1, 2) lacks the joined axis", concat(batch, row, 0));
    CHECK_THROWS(ream::shape_error, "(2, 1, 2) and (2, 1) differ off", ream::concat({batch, transpose(row)}, -1));
    CHECK_THROWS(ream::shape_error, "(2, 1, 2) and (3, 1, 2) differ",
                 ream::stack({row, batch, ream::zeros<double>({3, 1, 2})}, 0));
    CHECK_THROWS(ream::shape_error, "(1, 2) and (2) differ", ream::stack({row, index(row, 0, 0)}, 0));
}

BOOST_AUTO_TEST_CASE(derivatives_match_finite_differences) {
    const auto f = [](const lazies<double>& x) -> lazies<double> {
        const auto shared = entry(x[1], 0, 1);
        return {motion_of(x[0]), ream::matrix_of({{shared, 1}, {shared * entry(x[0], 2, 0), shared}}),
                ream::concat({x[0], x[1], -x[0]}, -1), ream::stack({x[0], block(x[1], 0, 0, 3, 1)}, 1)};
    };
    CHECK_DERIVATIVES(double, f, {random<double>({9, 3, 1}, 1), random<double>({3, 2}, 2)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace entries_test
