// Second derivatives at zeros of norms and at ties of eigenvalues and singular values, against closed forms.
#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/second_order.hpp"

namespace poles_test {

using namespace test;
using namespace test::second_order;
using ream::shape;

namespace {

expr entry(const expr& x, int i, int j = 0) { return block(x, i, j, 1, 1); }

}  // namespace

BOOST_AUTO_TEST_SUITE(poles)

BOOST_AUTO_TEST_CASE(a_smooth_function_of_a_norm_has_its_hessian_at_and_near_zero) {
    const expr x = given({4, 3, 1}, {0, 0, 0, 1e-17, 0, -3e-17, 1e-200, 2e-200, 0, 0, 0, 0});
    const std::vector<function> forms{
        [](const expr& v) -> expr { return square(norm(v)); },
        [](const expr& v) -> expr { return norm(v) * norm(v); },
        [](const expr& v) -> expr { return 2 - 2 * cos(norm(v)); },
        [](const expr& v) -> expr { return exp(norm(v)) + exp(-norm(v)); },
        [](const expr& v) -> expr { return 2 * (norm(v) - log1p(norm(v))); },
        [](const expr& v) -> expr { return where(norm(v) < 1, square(norm(v)), 2 * norm(v) - 1); },
        [](const expr& v) -> expr { return sum(where(abs(v) < 1, abs(v) * abs(v), 2 * abs(v) - 1)); },
        [](const expr& v) -> expr { return 2 * sum(abs(v) - log1p(abs(v))); },
        [](const expr& v) -> expr { return 8 * sum(maximum(v, 0) + log1p(exp(-abs(v)))); },
        [](const expr& v) { return sum_of_squares(modulus(v)); },
        [](const expr& v) { return squared(length(norm(modulus(v), -1))); },
    };
    for (std::size_t k = 0; k < forms.size(); ++k) {
        BOOST_TEST_INFO_SCOPE("form " << k);
        check_hessian(forms[k], sum_of_squares, x);
    }
    const function pair = [](const expr& v) -> expr {
        const lazy<cdouble> z = lazy<cdouble>(entry(v, 0)) + lazy<cdouble>(entry(v, 1)) * lazy<cdouble>(cdouble(0, 1));
        return plus(times(abs(z), norm(z)), squared(entry(v, 2)));
    };
    check_hessian([&](const expr& v) { return pair(v); }, sum_of_squares, slice(x, 0, 0, 1));
}

BOOST_AUTO_TEST_CASE(each_entry_of_the_hessian_of_a_norm_is_accurate_beside_an_axis) {
    // It is (‖x‖² I - x xᵀ) / ‖x‖³, and here ‖x‖ rounds to 1.
    const expr x = given({3, 1}, {1, 3e-10, -4e-10});
    const expr exact = given({3, 3}, {25e-20, -3e-10, 4e-10, -3e-10, 1, 12e-20, 4e-10, 12e-20, 1});
    const expr found = ream::hessian([](const expr& v) -> expr { return norm(v); }, x);
    CHECK_CLOSE(found / exact, 1e-15, ream::array<double>(ream::zeros<double>({3, 3}) + 1));
}

BOOST_AUTO_TEST_CASE(an_exact_fit_gives_the_hessian_of_shared_parameters_and_a_third_derivative) {
    const expr a = place(random<double>({5, 3, 2}, 3)), best = given({2, 1}, {1, 2});
    const expr y = place(fetch(exp(matmul(a, best))));
    const auto residual = [&](const expr& p) { return minus(exp(matmul(a, p)), y); };
    const function by_norms = [&](const expr& p) -> expr {
        return log1p(expr(batch_sum(squared(length(residual(p))))));
    };
    const function by_squares = [&](const expr& p) -> expr {
        return log1p(expr(batch_sum(sum_of_squares(residual(p)))));
    };
    check_hessian(by_norms, by_squares, best);
    const auto third = [&](const function& f) {
        return fetch(hessian_of([&](const expr& p) { return entry(gradient(f, p), 0); }, best));
    };
    CHECK_CLOSE(place(third(by_norms)), 1e-11, third(by_squares));
}

BOOST_AUTO_TEST_CASE(a_hidden_curvature_fails) {
    const expr zero = given({2, 1}, {0, 0});
    const auto refuses = [&](const char* part, const function& f) {
        CHECK_THROWS(ream::linalg_error, part, fetch(hessian_of(f, zero)));
        CHECK_THROWS(ream::linalg_error, part, fetch(jacobian_of([&](const expr& v) { return gradient(f, v); }, zero)));
    };
    refuses("sum(square(x))", [](const expr& v) { return times(length(v), length(plus(v, v))); });
    refuses("sum(square(x))", [](const expr& v) { return squared(sum(norm(v, -1))); });
    refuses("norm of a square", [](const expr& v) { return length(matmul(v, transpose(v))); });
    refuses("write norm(x)", [](const expr& v) { return sum_of_squares(squared(sqrt(modulus(v)))); });
    // These two would be one value written twice, but for an option.
    refuses("sum(square(x))", [](const expr& v) {
        const expr pair = concat(std::vector<expr>{v, v}, -1);
        return times(length(tril(pair, 0)), length(tril(pair, 1)));
    });
    refuses("write norm(x)", [](const expr& v) -> expr { return cos(sqrt(sum(v * v))); });
    refuses("write norm(x)", [](const expr& v) { return squared(pow(sum_of_squares(v), 0.5)); });
}

BOOST_AUTO_TEST_CASE(a_third_derivative_fails_beside_a_zero_norm_where_it_would_be_rounding) {
    const auto third = [](const function& f, double size) {
        const expr x = given({2, 1}, {0.3 * size, 0.7 * size});
        return fetch(hessian_of([&](const expr& v) { return entry(gradient(f, v), 0); }, x));
    };
    const function smooth = [](const expr& v) -> expr { return cos(length(v)); };
    CHECK_THROWS(ream::linalg_error, "or beside zero", third(smooth, 1e-17));
    CHECK_THROWS(ream::linalg_error, "or beside zero", third(smooth, 1e-10));
    const function by_root = [](const expr& v) -> expr { return cos(expr(sqrt(sum_of_squares(v)))); };
    CHECK_THROWS(ream::linalg_error, "or beside zero", third(by_root, 1e-20));
    // cos ‖x‖ = 1 - ‖x‖² / 2 + ‖x‖⁴ / 24 - …
    CHECK_CLOSE(place(third(smooth, 1e-4)), 1e-10, values({2, 2}, {0.3e-4, 0.7e-4 / 3, 0.7e-4 / 3, 0.1e-4}));
    // A cone is as steep as it is close, and loses nothing.
    const function cone = [](const expr& v) { return length(v); };
    CHECK_CLOSE(place(third(cone, 1e-17)) * 1e-34, 1e-13, third(cone, 1));
}

BOOST_AUTO_TEST_CASE(a_fourth_derivative_fails_at_a_zero_norm_unless_that_is_dropped) {
    const auto fourth = [](const function& f, const expr& x) {
        return fetch(hessian_of([&](const expr& v) { return entry(hessian_of(f, v), 0, 1); }, x));
    };
    const expr zero = given({2, 1}, {0, 0});
    const function quartic = [](const expr& v) { return squared(squared(length(v))); };
    const function by_root = [](const expr& v) { return squared(squared(sqrt(sum_of_squares(v)))); };
    for (const function& f : {quartic, by_root}) {
        CHECK_THROWS(ream::linalg_error, "derivatives end at the third", fourth(f, zero));
        CHECK_CLOSE(place(fourth(f, given({2, 1}, {1, 2}))), 1e-12, values({2, 2}, {0, 8, 8, 0}));
        CHECK_CLOSE(place(fourth([&](const expr& v) { return kept(entry(v, 0) > 1, f(v)); }, zero)), 0,
                    doubles(shape{2, 2}));
    }
}

BOOST_AUTO_TEST_CASE(a_distance_that_is_always_zero_does_not_fail) {
    const expr points = given({3, 1}, {0, 1, 3}), wanted = given({3, 3}, {0, 2, 2, 2, 0, 1, 2, 1, 0});
    const function by_root = [](const expr& d) -> expr { return sqrt(squared(d)); };
    for (const function& distance : {function(modulus), by_root}) {
        const function stress = [&](const expr& v) {
            return sum_of_squares(minus(distance(minus(v, transpose(v))), wanted));
        };
        const doubles want = values({3, 3}, {8, -4, -4, -4, 8, -4, -4, -4, 8});
        CHECK_CLOSE(hessian_of(stress, points), 1e-14, want);
        const function looped = [&](const expr& v) -> expr {
            const auto step = [&](const expr& total, const expr& size) { return plus(total, stress(times(v, size))); };
            return ream::scan(step, expr(given({1, 1}, {0})), given({1, 1, 1}, {1}));
        };
        CHECK_CLOSE(hessian_of(looped, points), 1e-14, want);
    }
}

BOOST_AUTO_TEST_CASE(a_symmetric_function_of_eigenvalues_has_its_hessian_at_every_gap) {
    for (const std::int64_t n : {2, 3, 5}) {
        const expr unit = ream::eye<double>(n), noise = symmetric(place(random<double>({7, n, n}, 4)));
        const expr x = place(
            fetch(plus(times(2.0, unit), times(noise, given({7, 1, 1}, {0, 1e-15, 1e-11, 1e-8, 1e-5, 1e-3, 0.1})))));
        const function cubes = [](const expr& a) -> expr {
            return trace(matmul(symmetric(a), symmetric(a), symmetric(a)));
        };
        check_hessian([](const expr& a) -> expr { return sum(pow(eigvalsh(symmetric(a)), 3)); }, cubes, x, 1e-9);
        check_hessian(
            [](const expr& a) -> expr { return sum(squared(eigh(symmetric(a)).values) * eigvalsh(symmetric(a))); },
            cubes, x, 1e-9);
        const function log_det = [](const expr& a) -> expr { return log(det(symmetric(a))); };
        check_hessian([](const expr& a) -> expr { return log(prod(eigvalsh(symmetric(a)))); }, log_det, x, 1e-9);
        const function flat = [&](const expr& a) { return cubes(minus(a, times(2.0, unit))); };
        const function by_calls = [&](const expr& a) {
            expr total = 0.0;
            for (int i = 0; i < n; ++i) total = plus(total, pow(minus(entry(eigvalsh(symmetric(a)), i), 2.0), 3));
            return total;
        };
        const expr change = minus(hessian_of(by_calls, x), hessian_of(flat, x));
        BOOST_CHECK_LT(fetch(max(reshape(modulus(change), shape{1, change.shape().size()}))).item(), 1e-9);
        // The cotangents round at a size that the eigenvalues do not have.
        const function shifted = [&](const expr& a) -> expr {
            return sum(log(2 + eigvalsh(minus(symmetric(a), times(2.0, unit)))));
        };
        check_hessian(shifted, log_det, x, 1e-9);
        const function pencil = [&](const expr& a) -> expr { return -sum(log(eigvalsh(unit, symmetric(a)))); };
        check_hessian(pencil, log_det, x, 1e-9);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_even_function_of_singular_values_has_its_hessian_at_ties_and_zeros, T, double_types) {
    using matrices = lazy<T>;
    using loss = std::function<expr(const matrices&)>;
    const loss by_values = [](const matrices& a) -> expr { return sum(squared(squared(svdvals(a)))); };
    const loss by_svd = [](const matrices& a) { return squared(length(squared(svd(a).s))); };
    const loss by_products = [](const matrices& a) -> expr {
        const matrices gram = matmul(conj_transpose(a), a);
        return real(trace(matmul(gram, gram)));
    };
    for (const auto& [m, n] : {std::pair{3, 3}, std::pair{4, 3}, std::pair{3, 5}}) {
        const matrices u = svd(place(random<T>({m, 3}, 5))).u, vh = svd(place(random<T>({3, n}, 6))).vh;
        const matrices s = given({6, 3, 1}, {2, 2, 2, 2, 1, 1, 2, 2, 0, 2, 0, 0, 2, 1e-7, 0, 1 + 1e-6, 1, 1e-9});
        const matrices a = place(fetch(matmul(u, matrices(s * vh)))), t = place(random<T>(a.shape(), 7));
        const ream::array<T> want = fetch(ream::hvp(by_products, a, t));
        CHECK_CLOSE(ream::hvp(by_values, a, t), 1e-9, want);
        CHECK_CLOSE(ream::hvp(by_svd, a, t), 1e-9, want);
    }
}

BOOST_AUTO_TEST_CASE(a_large_value_does_not_make_small_ones_close) {
    const expr x = given({2, 3, 3}, {1, 0, 0, 0, 1.3, 0, 0, 0, 1e12, 1, 0, 0, 0, 2, 0, 0, 0, 1e14});
    const function of_det = [](const expr& a) -> expr { return log(det(a)); };
    CHECK_CLOSE(hessian_of([](const expr& a) -> expr { return sum(log(svdvals(a))); }, x), 1e-13,
                fetch(hessian_of(of_det, x)));
    CHECK_CLOSE(hessian_of([](const expr& a) -> expr { return sum(log(eigvalsh(symmetric(a)))); }, x), 1e-13,
                fetch(hessian_of([&](const expr& a) { return of_det(symmetric(a)); }, x)));
}

BOOST_AUTO_TEST_CASE(a_sum_of_cubes_has_its_hessian_at_lost_rank) {
    const expr x = place(fetch(matmul(place(random<double>({20, 3, 1}, 10)), place(random<double>({20, 1, 3}, 11)))));
    const function cubes = [](const expr& a) -> expr { return sum(pow(svdvals(a), 3)); };
    // The others add to the third order only.
    const function largest = [](const expr& a) -> expr { return pow(entry(svdvals(a), 0), 3); };
    CHECK_CLOSE(hessian_of(cubes, x), 1e-12, fetch(hessian_of(largest, x)));
}

BOOST_AUTO_TEST_CASE(a_function_that_tells_tied_values_apart_fails_and_a_dropped_one_does_not) {
    const expr x = given({2, 2, 2}, {3, 1, 1, 2, 2, 0, 0, 2});
    const lazy<bool> first = given<bool>({2, 1, 1}, {true, false});
    const std::vector<function> forms{
        [](const expr& a) { return entry(eigvalsh(symmetric(a)), 0); },
        [](const expr& a) { return squared(minus(entry(eigvalsh(symmetric(a)), 0), 2.0)); },
        [](const expr& a) -> expr { return max(eigvalsh(symmetric(a))); },
        [](const expr& a) -> expr { return sum(times(svdvals(a), svdvals(plus(a, a)))); },
    };
    for (std::size_t k = 0; k < forms.size(); ++k) {
        BOOST_TEST_INFO_SCOPE("form " << k);
        CHECK_THROWS(ream::linalg_error, "the first is [1]", fetch(hessian_of(forms[k], x)));
        CHECK_THROWS(ream::linalg_error, "write a symmetric function", fetch(hessian_of(forms[k], x)));
        const function along = [&](const expr& a) { return tangent(forms[k], a, given({2, 2}, {1, 2, 2, -3})); };
        CHECK_THROWS(ream::linalg_error, "the first is [1]", fetch(gradient(along, x)));
        const expr dropped = hessian_of([&](const expr& a) { return kept(first, forms[k](a)); }, x);
        CHECK_CLOSE(slice(dropped, 0, 1, 2), 0, doubles(shape{1, 4, 4}));
    }
    const function spread = [](const expr& a) { return squared(minus(max(svdvals(a)), min(svdvals(a)))); };
    const function skew = [](const expr& a) {
        return plus(squared(minus(entry(a, 0), entry(a, 1, 1))), squared(plus(entry(a, 0, 1), entry(a, 1))));
    };
    check_hessian(spread, skew, x);
    const function hidden = [](const expr& a) { return length(squared(entry(svdvals(minus(a, transpose(a))), 0))); };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(hidden, x)));
    const function nuclear = [](const expr& a) -> expr { return sum(svdvals(a)); };
    CHECK_THROWS(ream::linalg_error, "equal or zero singular values",
                 fetch(hessian_of(nuclear, given({2, 2}, {1, 0, 0, 0}))));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_untied_value_or_vector_has_two_derivatives_beside_a_tied_pair, T, double_types) {
    const auto beside_tie = [](std::int64_t m, std::int64_t n, std::initializer_list<T> sizes, bool is_hermitian) {
        const lazy<T> u = svd(place(random<T>({m, 3}, 8))).u, vh = svd(place(random<T>({3, n}, 9))).vh;
        return fetch(matmul(u, lazy<T>(given<T>({3, 1}, sizes) * (is_hermitian ? lazy<T>(conj_transpose(u)) : vh))));
    };
    const auto of_eigh = [](const lazies<T>& x) -> lazies<T> {
        const auto [w, v] = eigh(lazy<T>(x[0] + lazy<T>(conj_transpose(x[0]))));
        return {block(w, 2, 0, 1, 1), slice(v, -1, 2, 3)};
    };
    CHECK_DERIVATIVES(T, of_eigh, {beside_tie(3, 3, {1, 1, 2}, true)});
    const auto of_svd = [](const lazies<T>& x) -> lazies<T> {
        const auto [u, s, vh] = svd(x[0]);
        return {block(s, 0, 0, 1, 1), slice(u, -1, 0, 1), slice(vh, -2, 0, 1)};
    };
    CHECK_DERIVATIVES(T, of_svd, {beside_tie(4, 3, {3, 1, 1}, false)});
    CHECK_DERIVATIVES(T, of_svd, {beside_tie(3, 4, {3, 0, 0}, false)});
}

BOOST_AUTO_TEST_CASE(a_loop_finds_the_limits_inside_its_step_and_refuses_those_beyond_it) {
    const expr x = given({2, 2}, {1, 0, 0, 1}), steps = given({3, 1, 1}, {1, 2, 3}), zero = given({1, 1}, {0});
    const function to_rest = [&](const expr&a) { return length(minus(a, x)); },
                   stretches = [](const expr&a) -> expr { return svdvals(a); };
    const function smooth[] = {[&](const expr& a) { return sum_of_squares(minus(a, x)); }, sum_of_squares};
    for (int k = 0; k < 2; ++k) {
        // It reads the step, or it would be computed before the loop.
        const auto pole = [&](const expr& a, const expr& weight) {
            return (k == 0 ? to_rest : stretches)(plus(a, times(weight, zero)));
        };
        const function inside = [&](const expr& a) -> expr {
            const auto step = [&](const expr& total, const expr& weight) {
                return plus(total, times(weight, sum_of_squares(pole(a, weight))));
            };
            return times(ream::scan(step, zero, steps), 1.0 / 6);
        };
        CHECK_CLOSE(hessian_of(inside, x), 1e-14, fetch(hessian_of(smooth[k], x)));
        const auto stacked = [&](const expr& a) -> expr {
            const auto step = [&](const expr& total, const expr& weight) {
                return std::pair{total, times(weight, pole(a, weight))};
            };
            return ream::scan(step, zero, steps).second;
        };
        const function outside = [&](const expr& a) -> expr { return batch_sum(sum_of_squares(stacked(a))); };
        CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(outside, x)));
        const function slope = [&](const expr& a) { return gradient(outside, a); };
        CHECK_THROWS(ream::linalg_error, "derivative", fetch(jacobian_of(slope, x)));
        CHECK_THROWS(ream::linalg_error, "derivative", fetch(tangent(slope, x, x)));
        const function dropped = [&](const expr& a) -> expr {
            return batch_sum(sum_of_squares(kept(steps < 0, stacked(a))));
        };
        CHECK_CLOSE(hessian_of(dropped, x), 0, doubles(shape{4, 4}));
    }
    const function across = [&](const expr& a) -> expr {
        const expr before = stretches(a);
        const auto step = [&](const expr& total, const expr& size) {
            return plus(total, sum(times(before, stretches(times(a, size)))));
        };
        return ream::scan(step, zero, steps);
    };
    CHECK_THROWS(ream::linalg_error, "has no second derivative", fetch(hessian_of(across, x)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace poles_test
