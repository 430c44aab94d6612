// Random programs against the naive evaluator and its finite differences.
// REAM_PROGRAMS sets how many run, and REAM_FIRST_PROGRAM the first seed.
#include "random_program.hpp"

#include "../passes/support.hpp"

namespace random_program_test {

using namespace test;
using ream::detail::text_of;
using std::int64_t;

namespace {

/// Runs one program in each way, and lists what is wrong.
template <class T>
class examination {
public:
    explicit examination(unsigned seed) : program_(seed), dice_(~seed, ream::detail::is_complex<T>) {
        take_differences();
        // Few of these matrices are large enough to be widened, so most programs also run with all widened.
        for (const passes which : {passes::on, seed % 3 == 0 ? passes::off : passes::widening_everything}) {
            const with_passes chosen(which);
            check_values_and_gradients();
            check_assignment();
            if (faults.empty()) continue;
            faults = text_of("program ", seed, ", passes ", static_cast<int>(which), ":", faults, program_.text());
            break;
        }
    }

    std::string faults;
    /// No kink lies within a step of the inputs, so the gradient is checked.
    bool smooth = true;
    bool fails = false;

private:
    static constexpr double step = 1e-6;

    [[nodiscard]] view<T> in_buffer(const naive::layout& where) {
        return {buffer_.data() + where.offset, where.extents, where.strides};
    }
    [[nodiscard]] lazy<T> input(std::size_t k) { return in_buffer(program_.inputs[k]); }

    void take_differences() {
        std::vector<naive::array> ahead, behind;
        for (std::size_t k = 0; k < program_.arity; ++k) {
            const naive::array& x = program_.values[k];
            directions_.push_back(dice_.values(x.shape()));
            ahead.push_back(x + directions_[k] * step);
            behind.push_back(x - directions_[k] * step);
        }
        ahead = program_.run(ahead);
        behind = program_.run(behind);
        for (std::size_t k = 0; k < ahead.size(); ++k) {
            naive::array slope = ahead[k], bend = ahead[k];
            for (int64_t i = 0; i < slope.size(); ++i) {
                slope[i] = (ahead[k][i] - behind[k][i]) / (2 * step);
                bend[i] = (ahead[k][i] - 2.0 * program_.values[k][i] + behind[k][i]) / step;
            }
            const double steepest = largest(slope);
            smooth = smooth && largest(bend) < 1e-3 * steepest + 1e-8;
            // Rounding errors grow as any other change does.
            tolerance_ = std::max(tolerance_, 500 * epsilon<T> * (1 + steepest));
            slopes_.push_back(slope);
            bends_.push_back(bend);
        }
    }

    void compare(const char* what, const array<T>& result, const naive::array& want) {
        const naive::array got = fetch_naive(result);
        if (got.shape() != want.shape()) return void(faults += text_of("\n", what, " has shape ", got.shape()));
        for (int64_t i = 0; i < got.size(); ++i) {
            if (naive::is_nan(want[i]) ? naive::is_nan(got[i]) : std::abs(got[i] - want[i]) <= tolerance_) continue;
            faults += text_of("\n", what, ": element ", i, " is ", std::to_string(got[i].real()), ", off by ",
                              std::to_string(std::abs(got[i] - want[i]) / tolerance_), " tolerances");
            return;
        }
    }

    void check_values_and_gradients() {
        buffer_ = place_as<T>(program_.buffer);
        const auto& picked = program_.outputs;
        const auto f = [&](const lazy<T>& a, const lazy<T>& b, const lazy<T>& c) {
            const lazies<T> all = program_.run(lazies<T>{a, b, c});
            return std::tuple{all[picked[0]], all[picked[1]], all[picked[2]]};
        };
        // Failed matrices get a cotangent of zero, which must keep them out of the gradient.
        lazies<T> cotangents;
        double measured = 0, variance = 0, allowance = 0;
        for (const std::size_t k : picked) {
            const naive::array& y = program_.values[k];
            const naive::array weights = where(abs(y) > -1, dice_.values(y.shape()), 0);
            cotangents.emplace_back(place_as<T>(weights));
            measured += inner_product(weights, slopes_[k]);
            variance += inner_product(weights * conj(weights), slopes_[k] * conj(slopes_[k]));
            allowance += inner_product(abs(weights), abs(bends_[k]) + (1e-9 + tolerance_ / 100));
        }
        const auto [outputs, pull] = ream::vjp(f, input(0), input(1), input(2));
        const ream::errstate quiet(ream::on_failure::nan);
        const auto [y0, y1, y2] = ream::eval(outputs);
        compare("output 0", y0, program_.values[picked[0]]);
        compare("output 1", y1, program_.values[picked[1]]);
        compare("output 2", y2, program_.values[picked[2]]);

        // A first run on NaN spoils whatever the plan wrongly carries over to the second.
        const auto [g0, g1, g2] = pull(cotangents[0], cotangents[1], cotangents[2]);
        ream::plan both(std::get<0>(outputs), g0, g1, g2);
        buffer_ = place_as<T>(program_.buffer * test::nan);
        both.run();
        buffer_ = place_as<T>(program_.buffer);
        const auto& [y, d0, d1, d2] = both.run();
        compare("output 0 of the plan", y, program_.values[picked[0]]);
        const double claimed = inner_product(fetch_naive(d0), directions_[0]) +
                               inner_product(fetch_naive(d1), directions_[1]) +
                               inner_product(fetch_naive(d2), directions_[2]);
        allowance += (1e-6 + tolerance_) * std::sqrt(variance);
        if (std::isnan(claimed) || (smooth && std::abs(claimed - measured) > allowance)) {
            faults += text_of("\nthe gradient gives a slope of ", std::to_string(claimed), ", and finite differences ",
                              std::to_string(measured), " within ", std::to_string(allowance));
        }
    }

    /// Into the buffer that the inputs lie in. If a matrix fails, the error counts it and nothing is written.
    void check_assignment() {
        naive::array want = program_.buffer;
        std::string expected_error, error;
        if (const naive::array* failed = program_.first_failure()) {
            fails = true;
            const naive::integers counts = nan_counts(*failed);
            const auto is_bad = [](int64_t count) { return count > 0; };
            expected_error = text_of(std::count_if(counts.begin(), counts.end(), is_bad), " from ",
                                     std::find_if(counts.begin(), counts.end(), is_bad) - counts.begin());
        } else {
            int64_t next = 0;
            for (const int64_t position : program_.destination.positions())
                want[position] = program_.values.back()[next++];
        }
        try {
            const lazy<T> result = program_.run(lazies<T>{input(0), input(1), input(2)}).back();
            assign(in_buffer(program_.destination), result);
        } catch (const ream::linalg_error& e) {
            error = text_of(e.count(), " from ", e.index());
        }
        if (error != expected_error) faults += text_of("\nfailed matrices: ", error, "; expected: ", expected_error);
        compare("the buffer after assign", buffer_, want);
    }

    random_program<T> program_;
    dice dice_;
    array<T> buffer_ = place_as<T>(program_.buffer);
    /// Of each input; then the first and second differences of every value along them.
    std::vector<naive::array> directions_, slopes_, bends_;
    double tolerance_ = 0;
};

#ifdef REAM_TEST_LONG
using program_types = all_types;
constexpr unsigned usual_count = 25000;
#else
using program_types = std::tuple<double>;
constexpr unsigned usual_count = 600;
#endif

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(random_programs, T, program_types) {
    // Each type has seeds of its own.
    const unsigned turn = (ream::detail::is_complex<T> ? 2U : 0U) + (epsilon<T> > epsilon<double> ? 1U : 0U);
    const unsigned count = setting("REAM_PROGRAMS", usual_count), first = setting("REAM_FIRST_PROGRAM", turn * count);
    unsigned smooth = 0, failing = 0, wrong = 0;
    for (unsigned seed = first; seed < first + count && wrong < 5; ++seed) {
        BOOST_TEST_CHECKPOINT("program " << seed);
        const examination<T> result(seed);
        BOOST_CHECK_MESSAGE(result.faults.empty(), result.faults);
        smooth += result.smooth ? 1U : 0U;
        failing += result.fails ? 1U : 0U;
        wrong += result.faults.empty() ? 0U : 1U;
    }
    BOOST_TEST_MESSAGE(count << " programs: " << smooth << " with a checked gradient, " << failing
                             << " with a failure");
    if (count < 500 || wrong > 0) return;
    BOOST_CHECK_GT(smooth, count / 10 * 9);
    BOOST_CHECK_GT(failing, count / 100);
}

}  // namespace random_program_test
