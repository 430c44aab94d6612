// The simplifier: what it folds, and that it keeps every bit where it must.
#include <boost/test/unit_test.hpp>
#include <detail/codegen/finish.hpp>
#include <detail/codegen/print.hpp>
#include <detail/lanes/elementwise.hpp>
#include <limits>
#include <random>

#include "interpreter.hpp"

namespace builder_test {

using namespace test;
using codegen::opcode;
using codegen::strictness;
namespace lanes = ream::detail::lanes;

namespace {

using traced = lanes::traced<double>;
constexpr int inputs = 4;
constexpr double inf = std::numeric_limits<double>::infinity(), not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The finished program of a function from four numbers to some.
template <class Function>
codegen::item_program program_of(strictness rules, Function f) {
    codegen::builder program(8, true);
    codegen::builder::active() = &program;
    program.rules = rules;
    program.pointers().resize(4);
    std::vector<traced> x;
    x.reserve(inputs);
    for (std::int64_t i = 0; i < inputs; ++i)
        x.push_back(traced::of(program.share({.op = opcode::load, .depth = 1, .pointer = 2, .immediate = 8 * i})));
    std::int64_t offset = 0;
    for (const traced y : f(x))
        program.append({.op = opcode::store, .a = y.v, .pointer = 3, .immediate = std::exchange(offset, offset + 8)});
    codegen::builder::active() = nullptr;
    return codegen::finish(program);
}

std::int64_t count_of(const codegen::item_program& p, opcode op) {
    return std::count_if(p.code.begin(), p.code.end(), [&](const codegen::instruction& x) { return x.op == op; });
}

bool is_doubted(const codegen::item_program& p, std::vector<double> x, std::vector<double>& y) {
    const std::vector<char*> addresses{nullptr, nullptr, reinterpret_cast<char*>(x.data()),
                                       reinterpret_cast<char*>(y.data())};
    return interpreter<double>(p, addresses, 0, nullptr).run(0);
}

/// Rich in what the simplifier looks for: signs, ones, zeros, powers of two, and choices among constants.
template <class V>
std::vector<V> random_formula(unsigned seed, std::vector<V> pool) {
    using namespace lanes;
    std::mt19937 engine(seed);
    for (const double c : {0.0, -0.0, 1.0, -1.0, 0.5, -4.0, 3.0, inf}) pool.emplace_back(c);
    const auto pick = [&] { return pool[engine() % pool.size()]; };
    for (int i = 0; i < 24; ++i) {
        const V a = pick(), b = pick(), c = pick(), d = pick();
        const V results[] = {a + b,
                             a - b,
                             rounded_product(a, b),
                             a / b,
                             -a,
                             abs(a),
                             sqrt(a),
                             larger(a, b),
                             smaller(a, b),
                             select(a < b, c, d),
                             select(!(a <= b) && c != d, a, d),
                             select(a == b || a != a, c, -c),
                             select((a < c) != (b < d), a, b)};
        pool.push_back(results[engine() % std::size(results)]);
    }
    return {pool.end() - 24, pool.end()};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simplifier)

BOOST_AUTO_TEST_CASE(exact_rules_keep_every_bit) {
    const double special[] = {0, -0.0, 1, -1, inf, -inf, not_a_number, 0x1p-1060, 1e308, 0.3, -2.7, 3};
    for (unsigned seed = 0; seed < 300; ++seed) {
        const auto p =
            program_of(strictness::exact, [&](const std::vector<traced>& x) { return random_formula(seed, x); });
        std::mt19937 engine(seed);
        int wrong = 0;
        for (int trial = 0; trial < 20; ++trial) {
            std::vector<double> x(inputs), y(24);
            for (double& number : x) number = special[engine() % std::size(special)];
            const std::vector<double> want = random_formula(seed, x);
            wrong += !is_doubted(p, x, y) && std::equal(y.begin(), y.end(), want.begin(), same_number<double>) ? 0 : 1;
        }
        BOOST_TEST_REQUIRE(wrong == 0, "seed " << seed << ":\n" << codegen::print(p));
    }
}

BOOST_AUTO_TEST_CASE(zeros_fold_only_in_a_derivative) {
    const auto f = [](const std::vector<traced>& x) { return std::vector{multiply_add(traced(0), x[0], x[1]) * 1}; };
    BOOST_TEST(count_of(program_of(strictness::kernel, f), opcode::multiply_add) == 1);
    BOOST_TEST(codegen::print(program_of(strictness::derivative, f)) ==
               "loop over items\n  %2 = load @2[8]\n  store @3[0] %2\nend\n");
}

BOOST_AUTO_TEST_CASE(equal_work_is_shared_whatever_its_order_and_sign) {
    const auto p = program_of(strictness::exact, [](const std::vector<traced>& x) {
        return std::vector{rounded_product(x[0], x[1]) + x[2], x[3] - rounded_product(x[1], -x[0])};
    });
    BOOST_TEST(count_of(p, opcode::multiply) == 1);
    BOOST_TEST(count_of(p, opcode::negate) + count_of(p, opcode::multiply_add) == 0);
}

BOOST_AUTO_TEST_CASE(a_product_is_contracted_only_into_its_one_sum) {
    const auto p = program_of(strictness::derivative, [](const std::vector<traced>& x) {
        return std::vector{x[0] * x[1] + x[2], x[2] * x[3] - x[3] * x[2]};
    });
    std::vector<double> y(2);
    BOOST_TEST(!is_doubted(p, {1, 2, 0.1, 0.7}, y));
    BOOST_TEST(count_of(p, opcode::multiply_add) == 1);
    BOOST_TEST(y[1] == 0);
}

BOOST_AUTO_TEST_CASE(a_shared_reciprocal_is_doubted_where_it_overflows) {
    const auto p = program_of(strictness::derivative, [](const std::vector<traced>& x) {
        return std::vector{x[0] / x[2], x[1] / x[2]};
    });
    std::vector<double> y(2);
    BOOST_TEST(count_of(p, opcode::divide) == 1);
    BOOST_TEST(!is_doubted(p, {1, 2, 4, 0}, y));
    BOOST_TEST(y[1] == 0.5);
    BOOST_TEST(is_doubted(p, {0x1p-1060, 0x1p-1061, 0x1p-1062, 0}, y));
}

BOOST_AUTO_TEST_CASE(a_zero_cotangent_is_doubted_where_it_meets_infinity_even_if_nothing_shows_it) {
    const auto p = program_of(strictness::derivative, [](const std::vector<traced>& x) {
        const traced term = lanes::scaled_fn::apply(x[0], x[1]) + lanes::scaled_fn::apply(x[2], x[3]);
        return std::vector{select(term < traced(1), traced(5), traced(7))};
    });
    std::vector<double> y(1);
    BOOST_TEST(count_of(p, opcode::probe) == 1);
    BOOST_TEST(!is_doubted(p, {0, 2, 0, 3}, y));
    BOOST_TEST(is_doubted(p, {0, inf, 0, 3}, y));
    BOOST_TEST(is_doubted(p, {0, 2, 0, not_a_number}, y));
}

BOOST_AUTO_TEST_CASE(what_all_items_share_is_computed_before_the_loop) {
    const auto p =
        program_of(strictness::exact, [](const std::vector<traced>& x) { return std::vector{x[0] + exp(traced(2))}; });
    BOOST_TEST(codegen::print(p).starts_with("%1 = constant 2\n%2 = exp %1\nloop over items\n"), codegen::print(p));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace builder_test
