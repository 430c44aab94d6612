// Random programs that are full of what passes look for give the same values and errors with the passes on and off.
// REAM_PROGRAMS sets how many run, and REAM_FIRST_PROGRAM the first seed.

#include <ream/scan.hpp>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "../random/random_support.hpp"
#include "support.hpp"

namespace agreement_test {

using namespace test;
using ream::shape;
using ream::detail::text_of;
using std::int64_t;

namespace {

using expr = lazy<double>;
using in = const expr&;

/// From square matrices and columns to columns.
struct step {
    const char* name;
    expr (*apply)(in a, in x);
};

expr symmetric(in a) { return expr(a + transpose(a)) * 0.5; }

const step steps[] = {
    {"a x", +[](in a, in x) -> expr { return matmul(a, x); }},
    {"(xᵀ a)ᵀ", +[](in a, in x) -> expr { return transpose(matmul(transpose(x), a)); }},
    {"a x + aᵀ x", +[](in a, in x) -> expr { return expr(matmul(a, x)) + expr(matmul(transpose(a), x)); }},
    {"solve", +[](in a, in x) -> expr { return solve(a, x); }},
    {"inv", +[](in a, in x) -> expr { return matmul(inv(a), x); }},
    {"det", +[](in a, in x) -> expr { return x * det(a); }},
    {"slogdet", +[](in a, in x) -> expr { return x * slogdet(a).logabsdet; }},
    {"the status of a solve", +[](in a, in x) -> expr { return x + ream::cast<double>(status(solve(a, x))); }},
    {"the status of lu", +[](in a, in x) -> expr { return x + ream::cast<double>(status(lu_factor(a))); }},
    {"lu_solve", +[](in a, in x) -> expr { return lu_solve(lu_factor(a), x); }},
    {"a lower solve", +[](in a, in x) -> expr { return solve_triangular(a, x, ream::lower); }},
    {"a unit upper solve", +[](in a, in x) -> expr { return solve_triangular(a, x, ream::unit_upper); }},
    {"cholesky_solve", +[](in a, in x) -> expr { return cholesky_solve(cholesky(symmetric(a)), x); }},
    {"the status of cholesky",
     +[](in a, in x) -> expr { return x + ream::cast<double>(status(cholesky(symmetric(a)))); }},
    {"eigvalsh", +[](in a, in x) -> expr { return x * sum(eigvalsh(symmetric(a))); }},
    {"eigh", +[](in a, in x) -> expr { return x * sum(eigh(symmetric(a)).values); }},
    {"svdvals", +[](in a, in x) -> expr { return x * max(svdvals(a)); }},
    {"svd", +[](in a, in x) -> expr { return x * max(svd(a).s); }},
    {"R alone", +[](in a, in x) -> expr { return x * sum(square(qr(a, ream::r_only))); }},
    {"qr", +[](in a, in x) -> expr { return x * sum(square(qr(a).r)); }},
    {"through a table",
     +[](in /*a*/, in x) -> expr { return reshape(reshape(x, {x.shape().size()}) * 0.5, x.shape()); }},
    {"a constant",
     +[](in a, in x) -> expr { return solve(expr(ream::full(a.shape(), 0.1)) + ream::eye<double>(a.shape()[-1]), x); }},
    {"where, by matrix", +[](in /*a*/, in x) -> expr { return where(sum(x) > 0, x, 0); }},
    {"scan",
     +[](in a, in x) -> expr {
         return ream::scan([&](in y, in u) { return expr(solve(a, y)) + u; }, x, expr(ream::full({2, 1, 1}, 0.1)));
     }},
};

class program {
public:
    explicit program(unsigned seed) : dice_(seed, false) {
        const int64_t n = dice_.one_in(12) ? dice_.among({9, 33}) : dice_.among({1, 2, 3, 4, 5});
        const int64_t outer = dice_.among({1, 1, 2, 5}), inner = dice_.among({1, 3, 4, 17});
        const auto batch = [&](int64_t columns) {
            const shape shapes[] = {
                {n, columns}, {outer, 1, n, columns}, {inner, n, columns}, {outer, inner, n, columns}};
            return shapes[dice_.below(4)];
        };
        for (array<double>& a : matrices_) a = place(spoiled(dominant<double>(batch(n), seed + draw()), true));
        columns_ = place(spoiled(random<double>(batch(dice_.among({1, 1, 2})), seed), false));
        // Few kinds of step in one program, so that they meet again.
        const int64_t kinds[] = {draw(), draw(), draw(), draw()};
        for (int64_t k = 0, length = 2 + dice_.below(5); k < length; ++k) {
            const step& chosen = steps[(kinds[dice_.below(4)] + dice_.below(3)) % std::ssize(steps)];
            calls_.push_back({&chosen, dice_.one_in(4), dice_.below(k + 1)});
            text += text_of("\n  x", k + 1, " = ", chosen.name, " of ", matrices_[calls_.back().second].shape(),
                            " and x", calls_.back().operand);
        }
    }

    std::string text;

    /// The loss, which drops what is not finite, and its gradients.
    [[nodiscard]] std::vector<expr> build() const {
        const auto loss = [&](in a, in b, in x) {
            std::vector<expr> made{x};
            expr total;
            for (const call& next : calls_) {
                made.push_back(next.what->apply(next.second ? b : a, made.data()[next.operand]));
                const expr size = sum(made.back());
                made.back() = made.back() / stop_gradient(expr(1 + max(abs(made.back()))));
                total = total + where(isfinite(size), sum(square(made.back())), 0);
            }
            return total;
        };
        const auto [value, d_a, d_b, d_x] = ream::value_and_grad(loss, matrices_[0], matrices_[1], columns_);
        return {value, d_a, d_b, d_x};
    }

private:
    struct call {
        const step* what;
        bool second;
        int64_t operand;
    };

    unsigned draw() { return static_cast<unsigned>(dice_.below(1 << 20)); }

    /// Now and then one matrix has NaN, or a column of zeros.
    ream::array<double> spoiled(ream::array<double> a, bool may_be_singular) {
        const int64_t size = a.shape()[-2] * a.shape()[-1];
        double* item = a.data() + dice_.below(a.size() / size) * size;
        if (dice_.one_in(6)) std::fill_n(item, size, test::nan);
        if (!may_be_singular || !dice_.one_in(4)) return a;
        item = a.data() + dice_.below(a.size() / size) * size + dice_.below(a.shape()[-1]);
        for (int64_t i = 0; i < size; i += a.shape()[-1]) item[i] = 0;
        return a;
    }

    dice dice_;
    array<double> matrices_[2], columns_;
    std::vector<call> calls_;
};

struct outcome {
    std::vector<ream::array<double>> values;
    /// Of the loss, of a gradient alone, and of everything.
    std::string errors;

    outcome(const std::vector<expr>& results, passes which) {
        const with_passes chosen(which);
        ream::plan everything(results[0], results[1], results[2], results[3]);
        errors = message_of<ream::linalg_error>([&] { (void)ream::eval(results[0]); }) + "\n" +
                 message_of<ream::linalg_error>([&] { (void)ream::eval(results[3]); }) + "\n" +
                 message_of<ream::linalg_error>([&] { everything.run(); });
        const ream::errstate quiet(ream::on_failure::nan);
        std::apply([&](const auto&... x) { (values.push_back(fetch(x)), ...); }, everything.run());
    }
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_programs_agree_with_the_passes_on_and_off) {
    const unsigned count = setting("REAM_PROGRAMS", 300), first = setting("REAM_FIRST_PROGRAM", 0);
    unsigned failing = 0, wrong = 0;
    for (unsigned seed = first; seed < first + count && wrong < 5; ++seed) {
        BOOST_TEST_CHECKPOINT("program " << seed);
        const program made(seed);
        const auto results = made.build();
        const outcome want(results, passes::off);
        failing += occurrences(want.errors, "ream::") > 0 ? 1U : 0U;
        std::string faults;
        for (const passes which : {passes::on, passes::widening_everything}) {
            const outcome got(results, which);
            if (got.errors != want.errors) faults += text_of("\n", got.errors, "\nwithout passes:\n", want.errors);
            for (std::size_t k = 0; k < want.values.size(); ++k) {
                const std::string differs = mismatch(got.values[k], want.values[k], 1e-10);
                if (!differs.empty()) faults += text_of("\nresult ", k, ": ", differs);
            }
        }
        BOOST_CHECK_MESSAGE(faults.empty(), "program " << seed << ":" << faults << made.text);
        wrong += faults.empty() ? 0U : 1U;
    }
    BOOST_TEST_MESSAGE(count << " programs, " << failing << " with a failure");
    if (count < 300 || wrong > 0) return;
    BOOST_CHECK_GT(failing, count / 5);
    BOOST_CHECK_LT(failing, count / 5 * 4);
}

}  // namespace agreement_test
