// What a real-time loop needs: no allocation, members of a class, static extents, and its own containers.
#include <array>
#include <ream/ream.hpp>
#include <vector>

#include "../kernels/lu.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "heap.hpp"

namespace realtime_test {

using namespace test;
using ream::shape;

namespace {

using matrix = ream::lazy<double>;

std::tuple<matrix, matrix> update(const matrix& mean, const matrix& spread, const matrix& seen) {
    const matrix gain = transpose(solve(spread + ream::eye<double>(2), spread));
    return {mean + matmul(gain, seen - mean), spread - matmul(gain, spread)};
}

class tracker {
public:
    std::vector<double> means, spreads;

    void frame(const std::vector<double>& sightings) {
        const auto count = std::ssize(sightings) / 2;
        auto mean = ream::as_view(means, {count, 2, 1}), spread = ream::as_view(spreads, {count, 2, 2});
        update_.into(std::tie(mean, spread), mean, spread, ream::as_view(sightings, {count, 2, 1}));
    }

private:
    ream::batched_function<decltype(update)> update_{update};
};

template <std::int64_t Rows, std::int64_t Cols>
using fixed = ream::array<double, Rows, Cols>;

template <std::int64_t Rows, std::int64_t Cols, class X>
constexpr bool has_exactly(const X& /*x*/) {
    return X::static_rows == Rows && X::static_cols == Cols;
}

/// One bit for each call that can be made.
template <class A, class B>
constexpr std::array<bool, 8> calls_on = {requires(A a, B b){matmul(a, b);
}
, requires(A a, B b) { a + b; }
, requires(A a, B b) { where(a > 0, b, 1); }
, requires(A a, B b) { solve(a, b); }
, requires(A a) { cholesky(a); }
, requires(A a, B b) { dot(a, b); }
, requires(A a, B b) { ream::concat<-1>(a, b); }
, std::is_constructible_v<A, B>
};

static_assert(calls_on<fixed<3, 3>, fixed<3, 2>> == std::array{true, false, false, true, true, false, true, false});
static_assert(calls_on<fixed<3, 1>, fixed<3, 1>> == std::array{false, true, true, false, false, true, true, true});
static_assert(calls_on<fixed<2, 2>, fixed<3, 3>> == std::array{false, false, false, false, true, false, false, false});
static_assert(calls_on<array<double>, matrix> == std::array{true, true, true, true, true, true, true, true});
static_assert(ream::square_matrix<fixed<2, 2>> && !ream::square_matrix<fixed<2, 1>> && !ream::square_matrix<double>);
static_assert(ream::column_vector<fixed<2, 1>> && !ream::column_vector<fixed<1, 2>> && ream::column_vector<matrix>);
static_assert(ream::square_matrix<const matrix&> && ream::real_matrix<matrix&> && !ream::complex_matrix<matrix> &&
              !ream::has_elements<matrix, float>);

}  // namespace

BOOST_AUTO_TEST_SUITE(realtime)

BOOST_AUTO_TEST_CASE(a_frame_allocates_nothing_once_one_as_long_has_run) {
    tracker t;
    std::vector<double> sightings;
    const auto frame_of = [&](std::size_t count) {
        t.means.assign(2 * count, 0);
        t.spreads.assign(4 * count, 0);
        for (std::size_t i = 0; i < count; ++i) t.spreads[4 * i] = t.spreads[4 * i + 3] = 3;
        sightings.assign(2 * count, 8);
        const std::size_t bytes = bytes_allocated_by([&] { t.frame(sightings); });
        // A spread of 3 against a noise of 1 moves the mean three quarters of the way.
        BOOST_CHECK(t.means == std::vector<double>(2 * count, 6));
        return bytes;
    };
    BOOST_CHECK_GT(frame_of(0), 0);
    BOOST_CHECK_EQUAL(frame_of(128), 0);
    BOOST_CHECK_GT(frame_of(3000), 0);
    for (const std::size_t count : {1U, 2999U, 0U, 8U, 9U, 100U, 1025U, 3000U}) BOOST_CHECK_EQUAL(frame_of(count), 0);
}

BOOST_AUTO_TEST_CASE(a_plan_of_a_declared_type_writes_to_its_own_results) {
    struct model {
        fixed<2, 2> a{shape{2, 2}, {1, 2, 3, 4}};
        ream::plan<std::tuple<ream::array<double>, ream::array<double>>> both{a + a, transpose(a)};
    } m;
    m.a(0, 1) = 5;
    CHECK_CLOSE(std::get<0>(m.both.run()), 0, values({2, 2}, {2, 10, 6, 8}));
    CHECK_CLOSE(std::get<1>(m.both.run()), 0, values({2, 2}, {1, 3, 5, 4}));
    CHECK_THROWS(ream::shape_error, "plan: the type has 3 rows", ream::plan<fixed<3, 2>>(matrix(m.a)));
}

BOOST_AUTO_TEST_CASE(static_extents_last_through_a_model) {
    const fixed<3, 1> x(shape{3, 1}, {1, 2, 3});
    const auto f = [](const auto& v) {
        return ream::concat<-2>(ream::block<2, 1>(v, 1, 0) * sum(v), ream::zeros<double, 1, 1>());
    };
    const auto slopes = static_jacobian(f, x) - ream::eye<double, 3>();
    BOOST_CHECK((has_exactly<3, 3>(slopes) && has_exactly<3, 1>(cross(x, f(x))) && has_exactly<9, 3>(kron(slopes, x))));
    CHECK_CLOSE(slopes, 0, values({3, 3}, {1, 8, 2, 3, 2, 9, 0, 0, -1}));
    const auto curvature = static_hessian([&](const auto& v) { return sum(f(v)); }, x);
    BOOST_CHECK((has_exactly<3, 3>(curvature) && has_exactly<3, 4>(ream::concat<-1>(curvature, x))));
    CHECK_CLOSE(curvature, 0, values({3, 3}, {0, 1, 1, 1, 2, 2, 1, 2, 2}));
    BOOST_CHECK((has_exactly<ream::dynamic, ream::dynamic>(jacobian(f, x)) &&
                 has_exactly<3, 1>(ream::with_extents<3, 1>(matrix(x)))));
    CHECK_THROWS(ream::shape_error, "with_extents: the type has 2 rows", ream::with_extents<2, 1>(matrix(x)));
    CHECK_THROWS(ream::shape_error, "does not fit", ream::block<2, 1>(x, 2, 0));
}

BOOST_AUTO_TEST_CASE(containers_of_numbers_are_viewed_where_they_lie) {
    std::vector<float> numbers{1, 2, 3, 4};
    const std::array<float, 2> more{10, 20};
    assign(ream::as_view(numbers, {2, 2}), ream::as_view(numbers, {2, 2}) + ream::as_view(more));
    BOOST_CHECK(numbers == (std::vector<float>{11, 22, 13, 24}));
    CHECK_THROWS(ream::shape_error, "needs 6 elements", ream::as_view(numbers, {3, 2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace realtime_test
