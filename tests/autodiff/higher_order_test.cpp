// Forward mode, nested transformations, a user's elementwise function, and the zero rule at every order.
#include <ream/scan.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/eig.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/ldl.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "../support/transformations.hpp"

namespace higher_order_test {

using namespace test;
using namespace test::transformations;
using ream::shape;

namespace {

struct error_function {
    static constexpr const char* name = "erf";
    REAM_PORTABLE static double value(double x) { return std::erf(x); }
    REAM_PORTABLE static double derivative(double x) { return 1.1283791670955126 * std::exp(-x * x); }
    REAM_PORTABLE static double second_derivative(double x) { return -2 * x * derivative(x); }
};

struct cube_root {
    REAM_PORTABLE static double value(double x) { return std::cbrt(x); }
    REAM_PORTABLE static double derivative(double x) { return 1 / (3 * value(x * x)); }
};

/// Every operation that has a rule, as a function of 3 x 3 matrices.
std::vector<std::pair<const char*, function>> operations() {
    return {
        {"divide", [](const expr& a) { return expr(1.0) / a; }},
        {"sqrt, then matmul", [](const expr& a) { return matmul(sqrt(a), a); }},
        {"a fused formula", [](const expr& a) { return a * log(a); }},
        {"a user's function", [](const expr& a) { return ream::elementwise<error_function>(a); }},
        {"max", [](const expr& a) { return max(a, -1); }},
        {"prod", [](const expr& a) { return prod(a, -1); }},
        {"norm", [](const expr& a) { return norm(a); }},
        {"matmul", [](const expr& a) { return matmul(a, a, a); }},
        {"cholesky", [](const expr& a) { return cholesky(a); }},
        {"cholesky_solve", [](const expr& a) { return cholesky_solve(a, a); }},
        {"solve_triangular", [](const expr& a) { return solve_triangular(a, a, ream::upper); }},
        {"lu", [](const expr& a) { return plus(lu(a).l, lu(a).u); }},
        {"lu_solve", [](const expr& a) { return lu_solve(lu_factor(a), squared(a)); }},
        {"solve", [](const expr& a) { return solve(a, squared(a)); }},
        {"inv", [](const expr& a) { return inv(a); }},
        {"det", [](const expr& a) { return det(a); }},
        {"slogdet", [](const expr& a) { return slogdet(a).logabsdet; }},
        {"ldl", [](const expr& a) { return plus(ldl(a).l, ldl(a).d); }},
        {"ldl_solve", [](const expr& a) { return ldl_solve(ldl(a), squared(a)); }},
        {"qr", [](const expr& a) { return plus(qr(a).q, qr(a).r); }},
        {"complete qr", [](const expr& a) { return qr(slice(a, -1, 0, 1), ream::complete).q; }},
        {"qr_pivoted", [](const expr& a) { return qr_pivoted(a).r; }},
        {"lstsq", [](const expr& a) { return lstsq(slice(a, -1, 0, 2), squared(a)); }},
        {"eigh", [](const expr& a) { return plus(eigh(a).vectors, eigh(a).values); }},
        {"masked eigh", [](const expr& a) { return eigh(a, ream::on_tie::mask).vectors; }},
        {"eigvalsh", [](const expr& a) { return eigvalsh(a); }},
        {"eig", [](const expr& a) { return real(eig(a).vectors); }},
        {"svd", [](const expr& a) { return plus(matmul(svd(a).u, svd(a).vh), svd(a).s); }},
        {"tall svd", [](const expr& a) { return svd(slice(a, -1, 0, 2), ream::complete).u; }},
        {"svdvals", [](const expr& a) { return svdvals(a); }},
        {"pinv", [](const expr& a) { return pinv(a); }},
        {"cond", [](const expr& a) { return cond(a); }},
        {"expm", [](const expr& a) { return expm(a); }},
        {"sqrtmh", [](const expr& a) { return sqrtmh(a); }},
        {"logmh", [](const expr& a) { return logmh(a); }},
        {"funmh", [](const expr& a) { return funmh(a, squared); }},
        {"polar", [](const expr& a) { return plus(polar(a).u, polar(a).p); }},
        {"nearest_rotation", [](const expr& a) { return nearest_rotation(a); }},
        {"solve_sylvester", [](const expr& a) { return solve_sylvester(a, a, squared(a)); }},
    };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(higher_order)

BOOST_AUTO_TEST_CASE(a_dropped_matrix_stays_out_of_every_order_of_every_operation) {
    const doubles good({3, 3}, {4, 1, 0.5, 1, 3, 0.25, 0.5, 0.25, 2}), identity_matrix = ream::eye<double>(3);
    // Each odd member is dropped.
    const auto batch_with = [&](const std::vector<doubles>& odd) {
        doubles a(shape{9, 3, 3});
        for (std::size_t k = 0; k < 9; ++k) std::copy_n((k % 2 == 0 ? good : odd[k / 2]).data(), 9, a.data() + 9 * k);
        return place(a);
    };
    const auto filled = [](double x) { return doubles({3, 3}, std::vector<double>(9, x)); };
    const expr sound = batch_with({good, good, good, good});
    const expr degenerate = batch_with({filled(0), filled(1), identity_matrix, filled(-1)});
    const expr broken = batch_with({filled(test::nan), filled(inf), filled(0), identity_matrix});
    const lazy<bool> even = given<bool>({9, 1, 1}, {true, false, true, false, true, false, true, false, true});
    const expr shift = array<double>(shape{3, 3}), t = place(random<double>({3, 3}, 1));

    for (const auto& [name, operation] : operations()) {
        BOOST_TEST_INFO_SCOPE(name);
        const auto derivatives = [&, &op = operation](const expr& a) {
            const function loss = [&](const expr& w) -> expr {
                return batch_sum(kept(even, sum(squared(plus(op(plus(a, w)), 1.0)))));
            };
            const function slope = [&](const expr& w) { return gradient(loss, w); };
            return fetch(stack(lazies<double>{slope(shift), plus(shift, tangent(loss, shift, t)),
                                              curvature(loss, shift, t), tangent(slope, shift, t)},
                               0));
        };
        const doubles want = derivatives(sound);
        BOOST_TEST(std::all_of(want.data(), want.data() + want.size(), [](double x) { return std::isfinite(x); }));
        // A derivative that does not exist is no failure in a dropped matrix. Only a value is.
        const function& op = operation;
        const bool has_values = message_of<ream::linalg_error>([&] { (void)fetch(op(degenerate)); })[0] == '(';
        {
            const ream::errstate policy(has_values ? ream::on_failure::raise : ream::on_failure::nan);
            BOOST_CHECK_EQUAL(mismatch(derivatives(degenerate), want, 1e-12), "");
        }
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_CHECK_EQUAL(mismatch(derivatives(broken), want, 1e-12), "");
    }
}

BOOST_AUTO_TEST_CASE(where_the_gradient_does_not_exist_no_other_derivative_is_given_a_number) {
    const auto tied = given({2, 3, 3}, {4, 1, 0, 1, 3, 0, 0, 0, 1, 2, 0, 0, 0, 2, 0, 0, 0, 5});
    const auto singular = given({2, 3, 3}, {4, 1, 0, 1, 3, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0});
    const expr t = place(random<double>({3, 3}, 2));
    for (const auto& [name, op] : operations()) {
        const std::string key = name;
        const bool at_ties = key == "eigh" || key == "eig" || key == "svd";
        if (!at_ties && key != "qr" && key != "lu" && key != "ldl" && key != "slogdet" && key != "cond") continue;
        BOOST_TEST_INFO_SCOPE(name);
        const expr a = at_ties ? tied : singular;
        const function weighted = [&, &f = op](const expr& x) -> expr { return sum(times(f(x), t)); };
        for (const expr& derivative : {tangent(op, a, t), curvature(weighted, a, t)}) {
            CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1]", fetch(derivative));
            const ream::errstate quiet(ream::on_failure::nan);
            const doubles quietly = fetch(derivative);
            BOOST_TEST(std::isfinite(norm1(matrix_at(quietly, 0))));
            BOOST_TEST(std::isnan(norm1(matrix_at(quietly, 1))));
        }
    }
}

BOOST_AUTO_TEST_CASE(forward_mode_is_right_at_ties_and_singular_matrices_that_the_result_does_not_mind) {
    const auto t = given({3, 3}, {1, 2, 3, 2, 5, 6, 3, 6, 9});
    const function top = [](const expr& a) { return slice(eigh(a).vectors, -1, 2, 3); };
    CHECK_CLOSE(tangent(top, given({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 5}), t), 1e-14, values({3, 1}, {1, 2, 0}));
    const auto rank_two = given({3, 3}, {0, 0, 0, 0, 2, 0, 0, 0, 3});
    CHECK_CLOSE(tangent([](const expr& a) { return det(a); }, rank_two, t), 1e-14, values({1, 1}, {6}));
    const function length = [](const expr& a) { return block(qr(a).r, 0, 0, 1, 1); };
    CHECK_CLOSE(tangent(length, given({3, 2}, {3, 0, 4, 0, 12, 0}), 1.0), 1e-14, values({1, 1}, {-19.0 / 13}));
}

BOOST_AUTO_TEST_CASE(jvp_takes_and_gives_any_form_and_rereads_its_tangent) {
    using map = ream::tensor_map<double, std::string, space>;
    const map x{{"a", given({2}, {1, 2})}, {"b", given({}, {5})}};
    const auto f = [](const map& m) {
        return std::tuple{times(m.lookup("a"), m.lookup("b")), m.lookup("a") > 0, expr(7.0)};
    };
    const auto [value, change] = ream::jvp(f, x, map{{"b", 10.0}});
    CHECK_CLOSE(std::get<0>(value), 0, values({2}, {5, 10}));
    CHECK_CLOSE(std::get<0>(change), 0, values({2}, {10, 20}));
    CHECK_CLOSE(std::get<2>(change), 0, values({}, {0}));

    const function square = squared;
    array<double> t = given({1, 1}, {1});
    ream::plan planned(std::get<1>(ream::jvp(square, expr(given({1, 1}, {3})), t)));
    t = given({1, 1}, {2});
    BOOST_CHECK_EQUAL(planned.run().item(), 12);
    CHECK_THROWS(ream::shape_error, "ream::jvp: a tangent of shape (3, 2) does not fit an argument of shape (2)",
                 tangent(square, x.lookup("a"), array<double>({3, 2})));
}

BOOST_AUTO_TEST_CASE(transformations_nest_through_loops_and_captures) {
    const expr x = given({1, 1}, {2}), one = 1.0;
    const function looped = [](const expr& a) {
        expr total = 1.0;
        for (int i = 0; i < 5; ++i) total = total * a;
        return total;
    };
    const function scanned = [&](const expr& a) -> expr {
        return ream::scan([&](const expr& total, const expr& /*step*/) { return times(total, a); }, a,
                          array<double>(shape{4}));
    };
    for (const function& fifth_power : {looped, scanned}) {
        const function forward = [&](const expr& a) { return tangent(fifth_power, a, one); };
        const function reverse = [&](const expr& a) { return gradient(fifth_power, a); };
        CHECK_CLOSE(forward(x), 0, values({1, 1}, {80}));
        for (const expr& second : {tangent(forward, x, one), gradient(forward, x), tangent(reverse, x, one),
                                   curvature(fifth_power, x, one), hessian_of(fifth_power, x)}) {
            CHECK_CLOSE(second, 0, values({1, 1}, {160}));
        }
        CHECK_CLOSE(hessian_of(forward, x), 0, values({1, 1}, {240}));
    }
    // d/dx (x d/dy (x + y)) is 1, and 2 if the two tangents are confused.
    const function confusable = [&](const expr& a) {
        return times(a, tangent([&](const expr& b) { return plus(a, b); }, a, one));
    };
    CHECK_CLOSE(tangent(confusable, x, one), 0, values({1, 1}, {1}));

    // The inner function reads the outer argument through a factorisation and a loop.
    const auto outer = [](const lazies<double>& v) -> lazies<double> {
        const function inner = [&](const expr& b) -> expr {
            expr state = b;
            for (int i = 0; i < 3; ++i) state = solve(v[0], times(state, b));
            return sum(squared(state));
        };
        return {gradient(inner, v[1]), tangent(inner, v[1], diagonal(v[0]))};
    };
    CHECK_DERIVATIVES(double, outer,
                      {values({2, 2}, {2, 0.5, -0.25, 1.5}), values({3, 2, 1}, {1, 0.5, -1, 1, 0.25, 1})});
}

BOOST_AUTO_TEST_CASE(complex_reductions_have_first_and_second_derivatives) {
    const auto f = []<class U>(const lazies<U>& v) -> lazies<U> { return {prod(v[0], -1), norm(v[0])}; };
    CHECK_BOTH_PRECISIONS(cdouble, f, {random<cdouble>({5, 2, 3}, 9)});
}

BOOST_AUTO_TEST_CASE(a_users_elementwise_function_fuses_like_a_built_in_one) {
    const auto gelu = [](const auto& x) { return x * (1 + ream::elementwise<error_function>(x)); };
    const doubles points = random<double>({37, 1, 1}, 8);
    doubles want = points;
    for (std::int64_t i = 0; i < 37; ++i) want(i, 0, 0) *= 1 + std::erf(points(i, 0, 0));
    const expr x = place(points);
    CHECK_CLOSE(gelu(x), 1e-15, want);
    BOOST_TEST(ream::explain(gelu(x)).find("multiply(x,add(c,erf(x)))") != std::string::npos);
    BOOST_TEST(ream::explain(gradient(gelu, x)).find("adjoint of multiply(x,add(c,erf(x)))") != std::string::npos);
    CHECK_BOTH_PRECISIONS(double, [&]<class U>(const lazies<U>& v) { return lazies<U>{gelu(v[0])}; }, {points});
    CHECK_THROWS(ream::error, "ream::grad: erf has no derivative of order 3",
                 hessian_of([&](const expr& v) { return gradient(gelu, v); }, x));

    const function root = [](const expr& v) { return kept(v > 0, expr(v * ream::elementwise<cube_root>(v))); };
    const auto corners = given({2, 1, 1}, {8, 0});
    CHECK_CLOSE(gradient(root, corners), 1e-15, values({2, 1, 1}, {8.0 / 3, 0}));
    CHECK_CLOSE(tangent(root, corners, 3.0), 1e-15, values({2, 1, 1}, {8, 0}));
    CHECK_THROWS(ream::error, "give its struct a second_derivative(x)", hessian_of(root, corners));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace higher_order_test
