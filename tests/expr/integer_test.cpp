// Integers compare exactly and convert predictably. The judge is long double, which holds every one of them.
#include <cmath>
#include <vector>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace integer_test {

using namespace test;
using ream::shape;
using std::int64_t;
using std::uint64_t;

namespace {

using wide = long double;
static_assert(std::numeric_limits<wide>::digits >= 64);

/// The values of T around zero, the ends of each integer type, and where float and double start to skip integers.
template <class T>
std::vector<T> edges() {
    using limits = std::numeric_limits<T>;
    std::vector<T> all;
    if constexpr (limits::has_infinity) all = {limits::quiet_NaN(), limits::infinity(), -limits::infinity()};
    for (const int bits : {0, 7, 8, 24, 31, 32, 53, 63, 64}) {
        for (const wide offset : {-1025.0L, -1.0L, -0x1p-40L, 0.0L, 0.5L, 1.0L, 3.0L}) {
            for (const wide x : {std::ldexp(1.0L, bits) + offset, -std::ldexp(1.0L, bits) - offset}) {
                if (x >= limits::lowest() && x <= limits::max()) all.push_back(static_cast<T>(x));
            }
        }
    }
    return all;
}

template <class T>
array<T> column_of(const std::vector<T>& entries) {
    return place(ream::array<T>(shape{entries.size(), 1}, entries));
}

/// One bit for each comparison, in one formula.
template <class A, class B>
auto comparisons(const A& a, const B& b) {
    return (a < b) * 1 + (a <= b) * 2 + (a > b) * 4 + (a >= b) * 8 + (a == b) * 16 + (a != b) * 32;
}

template <class A, class B>
void check_arrays() {
    const auto a = edges<A>();
    const auto b = edges<B>();
    const auto got = comparisons(column_of(a), transpose(column_of(b)));
    // nvcc 13 misspells ream::array<int64_t> for the host compiler here.
    decltype(fetch(got)) want(shape{a.size(), b.size()});
    int64_t* next = want.data();
    for (const A x : a) {
        for (const B y : b) *next++ = comparisons<wide, wide>(x, y);
    }
    CHECK_CLOSE(got, 0, want);
}

/// The number is tried on both sides.
template <class A, class Number>
void check_numbers() {
    const auto a = edges<A>();
    const array<A> x = column_of(a);
    for (const Number n : edges<Number>()) {
        BOOST_TEST_INFO_SCOPE("the number " << n);
        ream::array<int64_t> want(x.shape()), mirrored(x.shape());
        for (std::size_t i = 0; i < a.size(); ++i) {
            want.data()[i] = comparisons<wide, wide>(a[i], static_cast<wide>(n));
            mirrored.data()[i] = comparisons<wide, wide>(static_cast<wide>(n), a[i]);
        }
        CHECK_CLOSE(comparisons(x, n), 0, want);
        CHECK_CLOSE(comparisons(n, x), 0, mirrored);
    }
}

template <class Integer, class R>
void check_cast() {
    using limits = std::numeric_limits<Integer>;
    const auto x = edges<R>();
    const auto got = fetch(ream::cast<Integer>(column_of(x)));
    for (std::size_t i = 0; i < x.size(); ++i) {
        const wide invalid = limits::is_signed ? limits::lowest() : limits::max();
        const wide want =
            std::isnan(x[i]) ? invalid : std::clamp<wide>(std::trunc(x[i]), limits::lowest(), limits::max());
        BOOST_CHECK_MESSAGE(got.data()[i] == want, x[i] << " became " << +got.data()[i]);
    }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(integers)

BOOST_AUTO_TEST_CASE(arrays_of_different_types_compare_exactly) {
    check_arrays<uint64_t, int64_t>();
    check_arrays<int64_t, double>();
    check_arrays<float, uint64_t>();
    const auto odd = given<int64_t>({3}, {(int64_t{1} << 53) + 1, int64_t{1} << 53, 1});
    CHECK_CLOSE(odd == given<cdouble>({3}, {0x1p53, 0x1p53, {1, 1}}), 0, values<bool>({3}, {false, true, false}));
}

BOOST_AUTO_TEST_CASE(plain_numbers_compare_exactly_even_out_of_range) {
    check_numbers<std::uint8_t, int>();
    check_numbers<uint64_t, int>();
    check_numbers<int64_t, double>();
    check_numbers<float, int64_t>();
    check_numbers<double, uint64_t>();
}

BOOST_AUTO_TEST_CASE(a_real_number_takes_the_precision_of_a_real_array) {
    CHECK_CLOSE(given<float>({2}, {0.1F, 0.2F}) == 0.1, 0, values<bool>({2}, {true, false}));
}

BOOST_AUTO_TEST_CASE(a_cast_to_integers_stops_at_the_ends_of_their_range) {
    check_cast<std::uint8_t, float>();
    check_cast<std::int32_t, float>();
    check_cast<std::int32_t, double>();
    check_cast<int64_t, double>();
    check_cast<uint64_t, float>();
}

BOOST_AUTO_TEST_CASE(what_an_integer_type_cannot_hold_is_refused) {
    const auto small = given<std::uint8_t>({2}, {0, 200});
    CHECK_THROWS(ream::shape_error, "the number 300 does not fit", minimum(small, 300));
    CHECK_THROWS(ream::shape_error, "the number -1 does not fit", where(small, small, -1));
    for (const double x : {0x1p63, -1e30, test::nan})
        CHECK_THROWS(ream::shape_error, "does not fit", ream::full<int64_t>({2}, x));
    CHECK_CLOSE(ream::full<int>({1}, -2.5), 0, values<int>({1}, {-2}));
    CHECK_THROWS(ream::error, "out of range", fetch(take(given({2}, {1, 2}), given<uint64_t>({1}, {~uint64_t{0}}), 0)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace integer_test
