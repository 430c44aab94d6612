// Arrays, views and lazies; assignment, plans and printing.
#include <sstream>

#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace evaluation_test {

using namespace test;
using ream::shape;
using ream::shape_error;

namespace {

using expr = lazy<double>;

array<double> one_to_four() { return given({2, 2}, {1, 2, 3, 4}); }

template <class A>
auto halved_and_shifted(const A& a) {
    const double c = 0.5;
    const array<double> t = given({2, 2}, {1, 0, 0, 1});
    return a * c + t;
}

template <class T>
std::string printed(const T& x) {
    std::ostringstream text;
    text << x;
    return text.str();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(evaluation)

BOOST_AUTO_TEST_CASE(arrays_start_as_zeros_and_copy_like_vectors) {
    CHECK_CLOSE(array<double>({1, 2}), 0, values({1, 2}, {0, 0}));
    array<double> a = one_to_four();
    const array<double> copy = a;
    a *= 2;
    CHECK_CLOSE(copy, 0, values({2, 2}, {1, 2, 3, 4}));
    const double* storage = a.data();
    const array<double> moved = std::move(a);
    BOOST_CHECK(moved.data() == storage);
    BOOST_CHECK_EQUAL(array<double>(sum(moved)).item(), 20);
    BOOST_CHECK_EQUAL(ream::eval(array<double>() * 2).size(), 0);
    CHECK_THROWS(shape_error, "ream::item", moved.item());
    CHECK_THROWS(shape_error, "needs 4 values, but 3", array<double>({2, 2}, {1, 2, 3}));
    CHECK_THROWS(shape_error, "ream::at: index 2", values({2}, {1, 2})(2));
    CHECK_THROWS(shape_error, "the type has 3 rows", ream::array<double, 3, 3, space>(copy * 2));
    CHECK_THROWS(shape_error, "1 strides were given", view<const double>(storage, {2, 2}, {1}));
}

BOOST_AUTO_TEST_CASE(static_extents_follow_the_operations) {
    const ream::array<double, 2, 3, space> a({1, 2, 3}, {1, 2, 3, 4, 5, 6});
    const auto gram = ream::eval(matmul(a, transpose(a)) - diagonal(a));
    static_assert(decltype(gram)::static_rows == 2 && decltype(gram)::static_cols == 2);
    static_assert(decltype(sum(a))::static_rows == 1 && decltype(transpose(a * 2))::static_rows == 3);
    CHECK_CLOSE(gram, 0, values({1, 2, 2}, {13, 31, 27, 72}));
}

BOOST_AUTO_TEST_CASE(expressions_and_plans_see_every_assignment_of_the_same_shape) {
    array<double> a = given({2}, {1, 2});
    const auto twice = a * 2;
    ream::plan p(twice);
    const auto check = [&](double first) {
        CHECK_CLOSE(twice, 0, values({2}, {2 * first, 4}));
        CHECK_CLOSE(p.run(), 0, values({2}, {2 * first, 4}));
    };
    check(1);
    const array<double> other = given({2}, {3, 2});
    a = other;
    check(3);
    a = given({2}, {5, 2});
    check(5);
    a = a * 2 - other;
    check(7);
    ream::assign(view<double>(a.data(), shape{1}), 9);
    check(9);
}

BOOST_AUTO_TEST_CASE(a_change_of_shape_retires_the_storage) {
    array<double> a = one_to_four(), kept = one_to_four();
    const auto twice = a * 2;
    ream::plan p(twice);
    a = diagonal(a);
    CHECK_CLOSE(a, 0, values({2, 1}, {1, 4}));
    CHECK_THROWS(shape_error, "took another shape", ream::eval(twice));
    CHECK_THROWS(shape_error, "took another shape", p.run());
    CHECK_THROWS(shape_error, "took another shape", kept = twice);
    CHECK_CLOSE(kept, 0, values({2, 2}, {1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_plan_refuses_an_input_that_was_swapped_or_moved_from) {
    using change = void (*)(array<double>&, array<double>&);
    const std::vector<change> changes{
        [](array<double>& x, array<double>& y) { std::swap(x, y); },
        [](array<double>& x, array<double>& y) { y = std::exchange(x, y); },
        [](array<double>& x, array<double>& y) { y = std::move(x); },
        [](array<double>& x, array<double>& y) {
            const array<double> earlier = std::move(x);
            x = y + earlier;
        },
    };
    for (const change& apply : changes) {
        array<double> x = one_to_four(), y({2, 2});
        ream::plan p(x * 2);
        apply(x, y);
        CHECK_THROWS(ream::error, "ream::plan: an input of shape (2, 2) was swapped or moved from", p.run());
    }
}

BOOST_AUTO_TEST_CASE(a_plan_goes_on_after_a_move_that_cannot_mislead) {
    array<double> x = given({1}, {1}), y = given({1}, {5});
    ream::plan p(x * 2);
    ream::assign(std::tie(x, y), y, x);
    CHECK_CLOSE(p.run(), 0, values({1}, {10}));
    y = std::move(x);
    x = y + 1;
    CHECK_CLOSE(p.run(), 0, values({1}, {12}));
    array<double> lent = std::move(x);
    lent += 1;
    CHECK_CLOSE(p.run(), 0, values({1}, {14}));
    x = std::move(lent);
    CHECK_CLOSE(p.run(), 0, values({1}, {14}));

    struct model {
        array<double> input;
        decltype(p) doubled{input * 2};
    };
    std::vector<model> models;
    // The vector moves its members as it grows.
    for (const double start : {1, 2, 3}) models.push_back({given({1}, {start})});
    models[0].input = given({1}, {4});
    CHECK_CLOSE(models[0].doubled.run(), 0, values({1}, {8}));
}

BOOST_AUTO_TEST_CASE(assigning_to_a_lazy_changes_nothing_built_from_it) {
    expr x = 3;
    BOOST_CHECK_EQUAL(x.shape(), shape());
    const expr before = x + x;
    x = one_to_four();
    x += before;
    CHECK_CLOSE(before, 0, values({}, {6}));
    CHECK_CLOSE(x, 0, values({2, 2}, {7, 8, 9, 10}));
    static_assert(std::is_same_v<ream::lazy_like<decltype(x + x)>, expr>);
}

BOOST_AUTO_TEST_CASE(numbers_and_index_lists_are_copied) {
    double factor = 2;
    std::vector<int> picks(40, 1);
    const auto e = take(one_to_four(), picks, 0) * factor;
    factor = 0;
    picks.assign(40, 0);
    CHECK_CLOSE(sum(e, 0), 0, values({1, 2}, {240, 320}));
}

BOOST_AUTO_TEST_CASE(assignment_finishes_the_right_side_first) {
    array<double> a = one_to_four();
    a = matmul(a, a);
    CHECK_CLOSE(a, 0, values({2, 2}, {7, 10, 15, 22}));
    a = one_to_four();
    a = a + transpose(a);
    CHECK_CLOSE(a, 0, values({2, 2}, {2, 5, 5, 8}));
    a = one_to_four();
    a += transpose(a);
    CHECK_CLOSE(a, 0, values({2, 2}, {2, 5, 5, 8}));
}

BOOST_AUTO_TEST_CASE(an_expression_outlives_its_temporaries_and_locals) {
    const auto e = halved_and_shifted(one_to_four());
    const array<double> reuses_the_memory = given({2, 2}, {9, 9, 9, 9});
    CHECK_CLOSE(e, 0, values({2, 2}, {1.5, 1, 1.5, 3}));
}

BOOST_AUTO_TEST_CASE(any_overlap_behaves_as_if_the_right_side_were_copied) {
    const auto start = random<double>({3000}, 1);
    const shape s{37, 3, 3};
    const std::vector<int> layouts[] = {{9, 3, 1}, {9, 1, 3}, {-9, -3, -1}, {18, 6, 2}, {1, 37, 111}};
    const std::function<expr(const expr&)> functions[] = {
        [](const expr& x) { return x; },
        [](const expr& x) { return x + x; },
        [](const expr& x) { return x - ream::index(x, 0, 0); },
        [](const expr& x) { return ream::index(x, 0, 5) + ream::index(x, 0, 5); },
        [](const expr& x) { return tril(transpose(x)); },
        [](const expr& x) { return matmul(x, x); }};
    const array<double> untouched = place(start);
    for (const auto& f : functions) {
        for (const auto& to : layouts) {
            for (const auto& from : layouts) {
                for (const int shift : {0, -1, 10}) {
                    const auto after_reading = [&](bool itself) {
                        array<double> memory = untouched;
                        const double* source = (itself ? memory.data() : untouched.data()) + 1500 + shift;
                        ream::assign(view<double>(memory.data() + 1500, s, to), f(view<const double>(source, s, from)));
                        return fetch(memory);
                    };
                    BOOST_CHECK(same_bits(after_reading(true), after_reading(false)));
                }
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(assign_broadcasts_into_a_view_and_touches_nothing_else) {
    array<double> a({2, 4});
    ream::assign(view<double>(a.data() + 3, {2, 2}, {4, -2}), given({2}, {1, 2}));
    CHECK_CLOSE(a, 0, values({2, 4}, {0, 2, 0, 1, 0, 2, 0, 1}));
    CHECK_THROWS(shape_error, "ream::assign: shape (2, 4) does not fit a destination of shape (4)",
                 ream::assign(view<double>(a.data(), shape{4}), a));
    CHECK_THROWS(shape_error, "stride of 0", ream::assign(view<double>(a.data(), shape{4}, {0}), 1));
}

BOOST_AUTO_TEST_CASE(tied_arrays_are_updated_from_their_old_values) {
    array<double> a = given({1}, {1}), b = given({1}, {1});
    ream::plan watch(a + b);
    for (int step = 0; step < 5; ++step) ream::assign(std::tie(a, b), b, a + b);
    BOOST_CHECK_EQUAL(watch.run().item(), 8 + 13);
    ream::assign(std::tie(a, b), concat(a, b, 0), a);
    CHECK_CLOSE(a, 0, values({2}, {8, 13}));
    CHECK_CLOSE(b, 0, values({1}, {8}));
}

BOOST_AUTO_TEST_CASE(a_failed_evaluation_leaves_its_destinations_alone) {
    auto start = matrices<double>({20, 2, 2}, spectrum::random, symmetry::positive, 1);
    start(19, 0, 0) = -1;
    array<double> a = place(start), other = place(start);
    CHECK_THROWS(ream::linalg_error, "cholesky", a = cholesky(a));
    CHECK_THROWS(ream::linalg_error, "cholesky", other = cholesky(a));
    CHECK_THROWS(ream::linalg_error, "cholesky", other = sum(cholesky(a)));
    CHECK_THROWS(ream::linalg_error, "cholesky", ream::assign(std::tie(other, a), a + a, cholesky(a)));
    CHECK_THROWS(shape_error, "take", other = take(a + a, given<std::int64_t>({2}, {0, 2}), 1));
    BOOST_CHECK(same_bits(fetch(a), start));
    BOOST_CHECK(same_bits(fetch(other), start));
}

BOOST_AUTO_TEST_CASE(several_results_come_in_the_form_they_were_asked_for) {
    const array<double> a = one_to_four();
    const expr shared = a + a;
    const auto [same, again, nested] = ream::eval(shared, shared, std::tuple{transpose(shared), a, a > 2});
    CHECK_CLOSE(same, 0, values({2, 2}, {2, 4, 6, 8}));
    CHECK_CLOSE(again, 0, values({2, 2}, {2, 4, 6, 8}));
    CHECK_CLOSE(std::get<0>(nested), 0, values({2, 2}, {2, 6, 4, 8}));
    CHECK_CLOSE(std::get<2>(nested), 0, values<bool>({2, 2}, {false, false, true, true}));
    BOOST_CHECK(std::get<1>(nested).data() != a.data());
    const std::string text = ream::explain(cholesky(shared), cholesky(shared + a) + shared);
    BOOST_CHECK_MESSAGE(text.find("cholesky") != std::string::npos, text);
}

BOOST_AUTO_TEST_CASE(a_plan_survives_a_move_and_a_failure) {
    array<double> a = given({1, 1}, {4});
    ream::plan first(cholesky(a), a + a), p(cholesky(a + a), a + a);
    p = std::move(first);
    BOOST_CHECK_EQUAL(std::get<0>(p.run()).item(), 2);
    a = given({1, 1}, {-1});
    CHECK_THROWS(ream::linalg_error, "cholesky", p.run());
    {
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_CHECK_EQUAL(std::get<1>(p.run()).item(), -2);
    }
    a = given({1, 1}, {9});
    BOOST_CHECK_EQUAL(std::get<0>(p.run()).item(), 3);
    a = std::get<1>(p.run());
    BOOST_CHECK_EQUAL(std::get<1>(p.run()).item(), 36);
}

BOOST_AUTO_TEST_CASE(arrays_print_as_nested_lists) {
    BOOST_CHECK_EQUAL(printed(shape{4, 2, 3}), "(4, 2, 3)");
    BOOST_CHECK_EQUAL(printed(values({}, {2.5})), "2.5");
    BOOST_CHECK_EQUAL(printed(values({2, 2}, {1, 2, 3, 4})), "[[1. 2.]\n [3. 4.]]");
    BOOST_CHECK_EQUAL(printed(values<std::uint8_t>({2, 1, 1}, {65, 66})), "[[[65]]\n\n [[66]]]");
    BOOST_CHECK_EQUAL(printed(ream::array<float>(shape{2000})), "[0. 0. 0. ... 0. 0. 0.]");
    BOOST_CHECK_EQUAL(printed(ream::array<float>({0, 3})), "[]");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace evaluation_test
