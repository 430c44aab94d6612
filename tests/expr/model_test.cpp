// Maps and packed weights.
#include <map>
#include <random>
#include <ream/rnn_layout.hpp>
#include <ream/tensor_map.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

namespace model_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(models)

using real = lazy<double>;
using host = ream::array<double>;
template <class Key = std::string>
using map = ream::tensor_map<double, Key, space>;

BOOST_AUTO_TEST_CASE(a_change_to_a_map_leaves_the_old_one_whole) {
    const map<> none, one = none.insert("a", 1.0), two = one.insert("b", 2.0), other = two.replace("a", 3.0).erase("b");
    BOOST_TEST((none.size() == 0 && one.size() == 1 && two.size() == 2 && other.size() == 1));
    BOOST_TEST((two.contains("b") && !one.contains("b") && !other.contains("b")));
    BOOST_TEST(fetch(two.lookup("a")).item() == 1);
    BOOST_TEST(fetch(other.contains("b") ? other.lookup("b") : other.lookup("a")).item() == 3);
    for (const auto& m : {none, one}) {
        CHECK_THROWS(ream::key_error, "lookup: the map has no key 'z'", m.lookup("z"));
        CHECK_THROWS(ream::key_error, "erase: the map has no key 'z'", m.erase("z"));
        CHECK_THROWS(ream::key_error, "replace: the map has no key 'z'", m.replace("z", 0.0));
    }
}

BOOST_AUTO_TEST_CASE(a_map_agrees_with_the_standard_one_through_many_changes) {
    std::mt19937 engine(1);
    std::map<int, bool> expected;
    map<int> m;
    const real x = 1.0;
    for (int i = 0; i < 5000; ++i) {
        const int key = static_cast<int>(engine() % 500) - 250;
        m = expected.erase(key) > 0 ? m.erase(key) : (expected[key] = true, m.insert(key, x));
    }
    std::vector<int> keys;
    keys.reserve(expected.size());
    for (const auto& entry : expected) keys.push_back(entry.first);
    BOOST_TEST(m.keys() == keys);
    BOOST_TEST(m.size() == std::ssize(keys));
}

BOOST_AUTO_TEST_CASE(tensor_keys_are_equal_by_type_shape_and_bytes) {
    const host pair({2}, {1, 2});
    const map<ream::tensor_key> m{{0.0, 1.0}, {-0.0, 2.0}, {1, 3.0}, {1.0, 4.0}, {test::nan, 5.0}, {pair, place(pair)}};
    BOOST_TEST(m.size() == 6);
    BOOST_TEST(fetch(m.lookup(test::nan)).item() == 5);
    BOOST_TEST(fetch(m.lookup(1)).item() == 3);
    CHECK_CLOSE(m.lookup(host({2}, {1, 2})), 0, pair);
    BOOST_TEST(!m.contains(host({2, 1}, {1, 2})));
    CHECK_THROWS(ream::key_error, "type f4", m.lookup(1.0F));
}

BOOST_AUTO_TEST_CASE(keys_stack_in_order_or_say_why_not) {
    const map<int> two{{7, 0.0}, {-1, 0.0}};
    BOOST_TEST(mismatch(ream::stack_keys<int>(two), {{2}, {-1, 7}}, 0) == "");
    BOOST_TEST(mismatch(ream::stack_keys<int>(two.insert(3, 0.0)), {{3}, {-1, 3, 7}}, 0) == "");
    const map<ream::tensor_key> m{{host({2}, {1, 2}), 0.0}, {host({2}, {1, 4}), 0.0}};
    BOOST_TEST(mismatch(ream::stack_keys<double>(m), host({2, 2}, {1, 2, 1, 4}), 0) == "");
    CHECK_THROWS(ream::key_error, "the map is empty", ream::stack_keys<int>(map<int>()));
    CHECK_THROWS(ream::key_error, "another element type", ream::stack_keys<float>(m));
    CHECK_THROWS(ream::shape_error, "() and (2) differ", ream::stack_keys<double>(m.insert(1.0, 0.0)));
}

BOOST_AUTO_TEST_CASE(maps_add_by_union_and_zeros_keep_every_key) {
    const map<> a{{"x", 1.0}, {"y", 2.0}}, b{{"y", 3.0}, {"z", place(host({2}, {4, 5}))}};
    const auto both = ream::eval(add(a, b));
    BOOST_TEST((both.size() == 3 && fetch(both.lookup("x")).item() == 1 && fetch(both.lookup("y")).item() == 5));
    CHECK_CLOSE(zeros_like(b).lookup("z"), 0, host({2}, {0, 0}));
    CHECK_THROWS(ream::shape_error, "() and (2) differ under the key z", add(a.insert("z", 0.0), b));
}

BOOST_AUTO_TEST_CASE(gradients_flow_through_every_change_to_a_map) {
    using program = std::function<real(const map<>&)>;
    const std::pair<program, std::vector<double>> cases[] = {
        {[](const map<>& m) -> real { return 5 * m.lookup("a"); }, {5, 0, 0}},
        {[](const map<>& m) -> real { return m.lookup("a") + m.lookup("b") + m.lookup("c"); }, {1, 1, 1}},
        {[](const map<>& m) { return m.insert("d", m.lookup("b")).lookup("d"); }, {0, 1, 0}},
        {[](const map<>& m) { return m.insert("a", m.lookup("c")).lookup("a"); }, {0, 0, 1}},
        {[](const map<>& m) -> real { return m.insert("d", m.lookup("a")).lookup("d") + m.lookup("a"); }, {2, 0, 0}},
        {[](const map<>& m) -> real { return m.lookup("a") * m.lookup("b"); }, {3, 2, 0}},
        {[](const map<>& m) -> real { return m.lookup("c") * m.lookup("c"); }, {0, 0, 14}},
        {[](const map<>& m) { return m.erase("a").lookup("b"); }, {0, 1, 0}},
        {[](const map<>& m) -> real { return m.lookup("b") * m.erase("b").lookup("a"); }, {3, 2, 0}},
        {[](const map<>& m) { return m.erase("a").insert("a", m.lookup("a")).lookup("a"); }, {1, 0, 0}},
        {[](const map<>& m) { return add(m, add(m, zeros_like(m))).lookup("b"); }, {0, 2, 0}},
    };
    const map<> point{{"a", 2.0}, {"b", 3.0}, {"c", 7.0}};
    for (const auto& [f, expected] : cases) {
        std::vector<double> found;
        ream::eval(ream::grad(f, point)).for_each([&](const auto&, const real& g) {
            found.push_back(fetch(g).item());
        });
        BOOST_TEST(found == expected, boost::test_tools::per_element());
    }
    const auto [outputs, pullback] = ream::vjp([](const map<>& m) { return m.replace("a", 5 * m.lookup("b")); }, point);
    const auto pulled = pullback(map<>{{"a", 1.0}, {"b", 10.0}});
    BOOST_TEST((fetch(pulled.lookup("a")).item() == 0 && fetch(pulled.lookup("b")).item() == 15 && pulled.size() == 3));
}

BOOST_AUTO_TEST_CASE(random_map_programs_match_finite_differences) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        const auto f = [&](const lazies<double>& x) {
            std::mt19937 engine(seed);
            std::vector<map<unsigned>> versions{{{0, x[0]}, {1, x[1]}}};
            for (int i = 0; i < 25; ++i) {
                const auto a = versions[engine() % versions.size()], b = versions[engine() % versions.size()];
                const auto pick = [&](const auto& m) { return m.keys()[engine() % m.keys().size()]; };
                const unsigned from = pick(a), other = pick(b), to = static_cast<unsigned>(engine() % 4);
                switch (engine() % 4) {
                    case 0: versions.push_back(a.insert(to, sin(a.lookup(from) * b.lookup(other)))); break;
                    case 1: versions.push_back(a.replace(from, b.lookup(other))); break;
                    case 2: versions.push_back(a.size() > 1 ? a.erase(from) : a); break;
                    default: versions.push_back(add(a, b));
                }
            }
            lazies<double> outputs;
            versions.back().for_each([&](unsigned, const real& v) { outputs.push_back(v); });
            return outputs;
        };
        CHECK_DERIVATIVES(double, f, {0.3 * random<double>({2}, seed), 0.3 * random<double>({2}, seed + 50)});
    }
}

BOOST_AUTO_TEST_CASE(rnn_slots_tile_the_buffer_in_order) {
    using ream::rnn_bias;
    using ream::rnn_cell;
    for (const auto cell : {rnn_cell::relu, rnn_cell::tanh, rnn_cell::lstm, rnn_cell::gru}) {
        for (const auto bias : {rnn_bias::both, rnn_bias::input, rnn_bias::recurrent, rnn_bias::none}) {
            const std::int64_t projection = cell == rnn_cell::lstm ? 2 : 0;
            const ream::rnn_layout layout({cell, 5, 3, 3, 2, projection, bias});
            const std::int64_t g = layout.gates();
            std::int64_t next = 0;
            const auto take = [&](ream::rnn_slot s) {
                BOOST_TEST(s.offset == std::exchange(next, next + s.rows * s.cols));
            };
            for (int k = 0; k < 6; ++k) {
                for (int id = 0; id < 2 * g + projection / 2; ++id) take(layout.matrix_slot(k / 2, k % 2, id));
            }
            for (int k = 0; k < 6 && bias != rnn_bias::none; ++k) {
                for (auto id = bias == rnn_bias::recurrent ? g : 0; id < (bias == rnn_bias::input ? g : 2 * g); ++id)
                    take(layout.bias_slot(k / 2, k % 2, id));
            }
            BOOST_TEST(next == layout.size());
        }
    }
    // A layer has 4 H (I + H) weights and 8 H biases.
    const ream::rnn_layout lstm({.input_size = 10, .hidden_size = 20, .layers = 2});
    BOOST_TEST(lstm.size() == 80 * 30 + 80 * 40 + 2 * 160);
    CHECK_THROWS(ream::shape_error, "no matrix 8 in layer 0", lstm.matrix_slot(0, 0, 8));
    CHECK_THROWS(ream::shape_error, "must have shape (5920)", lstm.bias(real(0.0), 0, 0, 0));
}

BOOST_AUTO_TEST_CASE(rnn_views_write_the_buffer_and_gradients_land_in_their_slice) {
    const ream::rnn_layout layout({.cell = ream::rnn_cell::tanh, .input_size = 1, .hidden_size = 2});
    array<double> buffer(shape{layout.size()});
    assign(layout.matrix(buffer, 0, 0, 1), place(host({2, 2}, {1, 2, 3, 4})));
    assign(layout.bias(view<double>(buffer.data() + 9, {10}, {-1}), 0, 0, 1), place(host({2, 1}, {5, 6})));
    CHECK_CLOSE(buffer, 0, host({10}, {6, 5, 1, 2, 3, 4, 0, 0, 0, 0}));
    const auto loss = [&](const real& w) { return sum(matmul(layout.matrix(w, 0, 0, 1), layout.bias(w, 0, 0, 0))); };
    CHECK_CLOSE(ream::grad(loss, buffer), 0, host({10}, {0, 0, 0, 0, 0, 0, 4, 6, 0, 0}));
}

#ifdef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(a_whole_map_goes_to_the_device_and_back) {
    const host w({2}, {1, 2});
    const ream::cuda::tensor_map<double> there = to_device(ream::tensor_map<double>{{"w", w}, {"s", 3.0}});
    BOOST_TEST(mismatch(ream::eval(to_host(there).lookup("w")), w, 0) == "");
    BOOST_TEST(there.size() == 2);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace model_test
