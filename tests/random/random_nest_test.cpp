// Random nests of loops, factorisations and custom rules. Each is judged by the same program with a `for` loop in place
// of every scan, and by the naive evaluator and its finite differences.
// REAM_PROGRAMS sets how many run, and REAM_FIRST_PROGRAM the first seed.
#include <map>

#include "../support/test.hpp"
#include "random_nest_runner.hpp"

namespace random_nest_test {

using namespace test;
using ream::detail::text_of;

namespace {

/// Runs one program in each way, and lists what is wrong.
class nest_examination {
    using real = lazy<double>;
    using naives = std::vector<naive::array>;
    using named = ream::tensor_map<double, std::string, space>;
    using results = std::map<std::string, naive::array>;

public:
    explicit nest_examination(unsigned seed) : program(seed), dice_(~seed, false), order_(seed % 4) {
        try {
            check();
        } catch (const ys_do_not_stack&) {
            check_refusal();
        } catch (const ream::error& e) {
            faults += text_of("\n", e.what());
        }
        if (!faults.empty()) faults = text_of("program ", seed, ":", faults, program.text());
    }

    random_nest program;
    std::string faults;
    /// The slope is far above the tolerances, so a wrong gradient would show.
    bool is_steep = false;
    bool must_be_refused = false;
    loop_events events;

private:
    static constexpr double step = 1e-5, rounding = 1e-12, differencing = 1e-8;

    static std::string name_of(const char* what, std::size_t k) { return text_of(what, " ", k); }

    static numbered_map placed(const naives& xs) {
        std::vector<real> values;
        for (const naive::array& x : xs) values.emplace_back(place_as<double>(x));
        return map_of(values);
    }

    [[nodiscard]] naives naive_outputs(double distance) {
        naives x = program.inputs;
        for (std::size_t k = 0; k < x.size(); ++k) x[k] = x[k] + directions_[k] * distance;
        return nest_runner<naive::array>(program, false, events)(x);
    }

    /// The outputs and the gradient, and for one program in four each, a jvp or an hvp.
    [[nodiscard]] named expressions(bool scans) {
        const numbered_map x = placed(program.inputs), direction = placed(directions_), weights = placed(weights_);
        const std::function<numbered_map(const numbered_map&)> f = [&](const numbered_map& at) {
            return map_of(nest_runner<real>(program, scans, events)(list_of(at)));
        };
        const auto loss = [&](const numbered_map& at) {
            real total(0.0);
            f(at).for_each([&](int k, const real& y) { total = total + sum(batch_sum(real(y * weights.lookup(k)))); });
            return total;
        };
        named all;
        const auto add = [&](const char* what, const numbered_map& values) {
            values.for_each(
                [&](int k, const real& v) { all = all.insert(name_of(what, static_cast<std::size_t>(k)), v); });
        };
        const auto [outputs, pull] = ream::vjp(f, x);
        // Some operations take other kernels when nothing is being differentiated.
        add("output", order_ == 0 ? f(x) : outputs);
        for (std::size_t k = 0; k < weights_.size(); ++k) {
            if (outputs.lookup(static_cast<int>(k)).shape() != weights_[k].shape()) return all;
        }
        add("gradient", pull(weights));
        if (order_ == 1) add("jvp", std::get<1>(ream::jvp(f, x, direction)));
        if (order_ == 2) add("hvp", ream::hvp(loss, x, direction));
        return all;
    }

    [[nodiscard]] results evaluate(bool scans) {
        ream::plan all(expressions(scans));
        // A second run shows a loop that starts from what the first one left.
        if (scans) all.run();
        results fetched;
        all.run().for_each([&](const std::string& name, const real& x) { fetched[name] = fetch_naive<double>(x); });
        return fetched;
    }

    void compare(const std::string& what, const naive::array& got, const naive::array& want, double tolerance) {
        if (got.shape() != want.shape())
            return void(faults += text_of("\n", what, ": the shape is ", got.shape(), ", not ", want.shape()));
        tolerance *= 1 + largest(want);
        for (std::int64_t i = 0; i < got.size(); ++i) {
            if (std::abs(got[i] - want[i]) <= tolerance) continue;
            faults += text_of("\n", what, ": element ", i, " is ", std::to_string(got[i].real()), ", off by ",
                              std::to_string(std::abs(got[i] - want[i]) / tolerance), " tolerances");
            return;
        }
    }

    void check_refusal() {
        must_be_refused = true;
        const nest_runner<real> by_scan(program, true, events);
        const auto message = message_of<ream::shape_error>([&] { by_scan(list_of(placed(program.inputs))); });
        if (message.find("do not stack") == std::string::npos) faults += "\nthe ys shrink, but scan says: " + message;
    }

    void check() {
        for (const naive::array& x : program.inputs) directions_.push_back(dice_.values(x.shape()));
        const naives outputs = naive_outputs(0), ahead = naive_outputs(step), behind = naive_outputs(-step);
        for (const naive::array& y : outputs) weights_.push_back(dice_.values(y.shape()));

        const results got = evaluate(true);
        for (std::size_t k = 0; k < outputs.size(); ++k)
            compare(name_of("against the naive output", k), got.at(name_of("output", k)), outputs[k], rounding);
        if (!faults.empty()) return;
        for (const auto& [name, want] : evaluate(false))
            compare("against the for loop's " + name, got.at(name), want, rounding);

        double measured = 0, claimed = 0, elements = 1;
        for (std::size_t k = 0; k < outputs.size(); ++k) {
            const naive::array slope = (ahead[k] - behind[k]) * (0.5 / step);
            if (order_ == 1)
                compare(name_of("against differences, jvp", k), got.at(name_of("jvp", k)), slope, differencing);
            measured += inner_product(weights_[k], slope);
            elements += static_cast<double>(slope.size());
        }
        for (std::size_t k = 0; k < directions_.size(); ++k)
            claimed += inner_product(directions_[k], got.at(name_of("gradient", k)));
        compare("against differences, the slope by the gradient", claimed, measured,
                differencing * std::sqrt(elements));
        is_steep = std::abs(measured) > 1e-4;
    }

    dice dice_;
    unsigned order_;
    /// One for each input, and one for each output.
    naives directions_, weights_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_nested_programs) {
    const unsigned count = setting("REAM_PROGRAMS", 200), first = setting("REAM_FIRST_PROGRAM", 0);
    std::map<std::string, unsigned> tally;
    unsigned wrong = 0;
    for (unsigned seed = first; seed < first + count && wrong < 5; ++seed) {
        BOOST_TEST_CHECKPOINT("program " << seed);
        const nest_examination result(seed);
        BOOST_CHECK_MESSAGE(result.faults.empty(), result.faults);
        wrong += result.faults.empty() ? 0U : 1U;
        const auto note = [&](const char* feature, bool has_it) { tally[feature] += has_it ? 1U : 0U; };
        note("nesting", result.program.depth > 1);
        note("a captured factorisation", result.program.captured_factorisations > 0);
        note("a loop of no step", result.events.no_step);
        note("a carry that grows", result.events.carry_grew);
        note("a carry that shrinks", result.events.carry_shrank);
        note("a steep slope", result.is_steep);
        note("ys that must be refused", result.must_be_refused);
    }
    std::string summary = text_of(count, " programs from seed ", first);
    for (const auto& [feature, programs] : tally) summary += text_of("; ", programs, " with ", feature);
    BOOST_TEST_MESSAGE(summary);
    if (count < 200 || wrong > 0) return;
    for (const auto& entry : tally) BOOST_CHECK_MESSAGE(entry.second > count / 200, "too few with " << entry.first);
    BOOST_CHECK_GT(tally["a captured factorisation"], count / 2);
    BOOST_CHECK_GT(tally["a steep slope"], count / 4 * 3);
}

}  // namespace random_nest_test
