// Jacobians and Hessians of a function of several arguments.
#include <ream/tensor_map.hpp>

#include "../support/literals.hpp"
#include "../support/transformations.hpp"

namespace several_arguments_test {

using namespace test;
using namespace test::transformations;

BOOST_AUTO_TEST_SUITE(jacobians)

BOOST_AUTO_TEST_CASE(each_argument_has_its_own_jacobian) {
    // All items share s, and each has its own derivative in it.
    const auto v = given({2, 2, 1}, {1, 2, 3, 4}), s = given({1, 1}, {5});
    const auto [in_v, in_s] = ream::jacobian([](const expr& a, const expr& b) { return times(squared(a), b); }, v, s);
    CHECK_CLOSE(in_v, 0, values({2, 2, 2}, {10, 0, 0, 20, 30, 0, 0, 40}));
    CHECK_CLOSE(in_s, 0, values({2, 2, 1}, {1, 4, 9, 16}));
}

BOOST_AUTO_TEST_CASE(the_hessian_of_several_members_is_one_matrix_over_their_entries) {
    const auto energy = [](const expr& a, const expr& b) { return times(sum(squared(a)), squared(b)); };
    const auto row = given({2, 1, 2}, {1, 2, 3, 4}), number = given({2, 1, 1}, {5, -1});
    const doubles want = values({2, 3, 3}, {50, 0, 20, 0, 50, 40, 20, 40, 10, 2, 0, -12, 0, 2, -16, -12, -16, 50});
    CHECK_CLOSE(ream::hessian(energy, row, number), 0, want);
    CHECK_CLOSE(ream::hessian([&](const auto& both) { return std::apply(energy, both); }, std::tuple{row, number}), 0,
                want);
    const ream::tensor_map<double, std::string, space> named{{"a", row}, {"b", number}};
    CHECK_CLOSE(ream::hessian([&](const auto& m) { return energy(m.lookup("a"), m.lookup("b")); }, named), 0, want);
    CHECK_THROWS(ream::shape_error, "the members must have one batch, but have shapes (2, 1, 2) and (1, 1)",
                 ream::hessian(energy, row, given({1, 1}, {5})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace several_arguments_test
