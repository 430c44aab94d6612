// What every shared test includes.
#pragma once

#include <boost/test/unit_test.hpp>
#include <limits>
#include <string>
#include <tuple>

#include "../kernels/core.hpp"
#include "gradient.hpp"
#include "precision.hpp"
#include "reference.hpp"

namespace test {

using all_types = std::tuple<float, double, cfloat, cdouble>;
using double_types = std::tuple<double, cdouble>;

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

/// The message of the Error that f throws, or a text that says it threw none.
template <class Error, class Function>
std::string message_of(Function f) {
    try {
        f();
    } catch (const Error& e) {
        return e.what();
    }
    return "(nothing was thrown)";
}

}  // namespace test

/// CHECK_CLOSE(expression, tolerance, host array): see `mismatch`.
#define CHECK_CLOSE(got, tolerance, ...) BOOST_CHECK_EQUAL(test::mismatch(test::fetch(got), __VA_ARGS__, tolerance), "")

/// CHECK_DERIVATIVES(T, f, {arguments...}): the first and second derivatives match finite differences.
#define CHECK_DERIVATIVES(T, ...)                                    \
    do {                                                             \
        const auto errors = test::check_derivatives<T>(__VA_ARGS__); \
        BOOST_CHECK_LT(errors.first, 1e-7);                          \
        BOOST_CHECK_LT(errors.second, 1e-6);                         \
    } while (false)

/// CHECK_SINGLE_PRECISION(T, f, {arguments...}): the derivatives in float or cfloat match those in T. f is generic.
/// The rules are the same on a device, so only the host spends the time to compile them again.
#ifdef REAM_TEST_DEVICE
#define CHECK_SINGLE_PRECISION(T, ...) static_cast<void>(0)
#else
#define CHECK_SINGLE_PRECISION(T, ...) BOOST_CHECK_LT(test::single_precision_error<T>(__VA_ARGS__), 1e-4)
#endif

#define CHECK_BOTH_PRECISIONS(T, ...)           \
    do {                                        \
        CHECK_DERIVATIVES(T, __VA_ARGS__);      \
        CHECK_SINGLE_PRECISION(T, __VA_ARGS__); \
    } while (false)

/// CHECK_THROWS(error type, part of the message, expression)
#define CHECK_THROWS(Error, part, ...)                                                         \
    do {                                                                                       \
        const auto text = test::message_of<Error>([&] { (void)(__VA_ARGS__); });               \
        BOOST_CHECK_MESSAGE(text.find(part) != std::string::npos, "the message is: " << text); \
    } while (false)
