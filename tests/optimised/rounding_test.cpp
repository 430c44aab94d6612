// Each operation rounds its own result, even where the optimiser would contract a product and a sum into one.
#include <cmath>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace rounding_test {

using namespace test;
using ream::shape;

namespace {

using real_types = std::tuple<float, double>;

struct unchanged_fn {
    static constexpr const char* name = "unchanged";
    template <class V>
    REAM_INLINE static V apply(V x) {
        return x;
    }
};

/// x, in a formula whose type no other source can name. So the linker cannot swap its kernel for an unoptimised copy.
template <class T>
auto local(const array<T>& x) {
    return ream::detail::fuse<unchanged_fn>(x.as_expression());
}

struct thrice {
    template <class T>
    REAM_PORTABLE static T value(T x) {
        return 3 * x;
    }
    template <class T>
    REAM_PORTABLE static T derivative(T /*x*/) {
        return 3;
    }
};

template <class T>
array<T> drawn(unsigned seed) {
    return place(random<T>({37, 3, 3}, seed));
}

/// A product less its stored value is zero. Contracted, it is the rounding error.
template <class Product>
bool is_rounded(const Product& product) {
    using T = typename Product::value_type;
    const array<T> stored = product;
    return mismatch(fetch(product - stored), ream::array<T>(stored.shape()), 0).empty();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rounding)

BOOST_AUTO_TEST_CASE_TEMPLATE(fusion_never_changes_a_value, T, real_types) {
    const array<T> a = drawn<T>(1), b = place(random<T>({37, 3, 1}, 2));
    const array<T> product = a * b, shifted = product + a, grown = exp(shifted);
    BOOST_CHECK(same_bits(fetch(exp(local(a) * b + a) - b), fetch(grown - b)));
    // A product that is not rounded would miss its own maximum.
    const auto p = local(a) * T(1e30) * b;
    CHECK_CLOSE(max(exp(p - max(p))), 0, fetch(max(p) * 0 + 1));
}

BOOST_AUTO_TEST_CASE(every_kind_of_product_is_rounded) {
    const array<double> a = drawn<double>(1);
    BOOST_CHECK(is_rounded(square(local(a))));
    BOOST_CHECK(is_rounded(ream::elementwise<thrice>(local(a))));
    // Beside doubles, floats fill half a register.
    const array<float> narrow = drawn<float>(3), squares = narrow * narrow;
    CHECK_CLOSE((local(narrow) * narrow - squares) * a, 0, ream::array<double>(a.shape()));

    // The parts of z conj(z) are sums of products, and the imaginary one cancels.
    const array<cdouble> z = drawn<cdouble>(4);
    CHECK_CLOSE(imag(local(z) * conj(z)), 0, ream::array<double>(z.shape()));
}

#ifndef REAM_TEST_DEVICE

// A matrix that is alone runs on plain numbers rather than packs.
BOOST_AUTO_TEST_CASE_TEMPLATE(a_product_of_plain_numbers_is_rounded, T, real_types) {
    // The square of 1 + ε is 1 + 2ε + ε², and rounds to 1 + 2ε.
    constexpr T ulp = std::numeric_limits<T>::epsilon();
    const volatile T x = 1 + ulp;
    BOOST_CHECK_EQUAL(ream::detail::lanes::rounded_product<T>(x, x) - (1 + 2 * ulp), 0);
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    const T bare_product = x * x;
    BOOST_CHECK_MESSAGE(bare_product - (1 + 2 * ulp) == ulp * ulp,
                        "this source was built without contraction, so its tests cannot fail");
#endif
}

#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rounding_test
