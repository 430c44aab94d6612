// Kalman filters over series with gaps, differentiated through `scan`. Run it with --help for its usage.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <iostream>
#include <numbers>
#include <ream/ream.hpp>
#include <string>
#include <vector>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
using map = ream::tensor_map<double>;

/// The log-likelihood of y, (steps, …, d, 1), if the state moves as A m + N(0, Q) and is seen as C m + N(0, R).
/// A missing entry becomes a zero that is independent of the state and has variance 1, which changes nothing else.
lazy log_likelihood(const map& model, const lazy& y) {
    const lazy a = model.lookup("A"), c = model.lookup("C"), q = model.lookup("Q"), r = model.lookup("R");
    const auto step = [&](const auto& state, const lazy& observed) {
        const auto& [m, p, total] = state;
        const lazy seen = where(isnan(observed), 0.0, 1.0), c_seen = seen * c;
        const auto cp = matmul(c_seen, p);
        const auto l = cholesky(matmul(cp, transpose(c_seen)) + seen * r * transpose(seen) + diag(1 - seen));
        const auto z = solve_triangular(l, where(isnan(observed), 0, observed) - matmul(c_seen, m), ream::lower);
        const auto w = solve_triangular(l, cp, ream::lower);
        return std::tuple{matmul(a, m + matmul(transpose(w), z)),
                          matmul(a, p - matmul(transpose(w), w), transpose(a)) + q,
                          total - sum(0.5 * (z * z + std::log(2 * std::numbers::pi) * seen) + log(diagonal(l)))};
    };
    return std::get<2>(ream::scan(step, std::tuple{model.lookup("m0"), model.lookup("P0"), 0.0}, y));
}

void likelihood(const std::string& series, const std::string& prefix, const std::string& gradients) {
    const array y = ream::load_npy<double>(series);
    map stored;
    for (const char* name : {"A", "C", "Q", "R", "m0", "P0"})
        stored = stored.insert(name, ream::load_npy<double>(prefix + name + ".npy"));
    const auto of_stored = [&](map model) {
        for (const char* name : {"Q", "R", "P0"}) {
            model = model.replace(name, 0.5 * (model.lookup(name) + transpose(model.lookup(name))));
        }
        return log_likelihood(model.replace("m0", as_vectors(model.lookup("m0"))), as_vectors(y));
    };
    const auto [value, gradient] = ream::eval(ream::value_and_grad(of_stored, stored));
    save_npz(gradients, gradient);
    std::printf("log-likelihood %.11f\nSaved the gradients in %s\n", value.item(), gradients.c_str());
}

/// A diffuse start knows nothing until the first observation, and then that the level is that value, give or take H.
/// So each series is shifted to start there. `spread` is the mean square of its steps.
struct aligned_series {
    array first, rest, spread;

    explicit aligned_series(const array& table) {
        const std::int64_t steps = table.shape()[0], count = table.shape()[1];
        if (steps < 3) throw std::runtime_error("a fit needs at least 3 rows");
        first = spread = array({count, 1, 1});
        rest = ream::full({steps - 1, count, 1, 1}, std::nan(""));
        for (std::int64_t k = 0; k < count; ++k) {
            std::int64_t start = 0, seen = 0;
            while (start + 1 < steps && std::isnan(table(start, k))) ++start;
            double last = first(k, 0, 0) = table(start, k), squares = 0;
            for (std::int64_t t = start + 1; t < steps; ++t) {
                const double y = rest(t - start - 1, k, 0, 0) = table(t, k);
                if (std::isnan(y)) continue;
                squares += std::pow(y - std::exchange(last, y), 2);
                ++seen;
            }
            if (seen < 2 || squares == 0 || !std::isfinite(squares)) {
                throw std::runtime_error("series " + std::to_string(k) + " needs 3 finite values, not all equal");
            }
            spread(k, 0, 0) = squares / static_cast<double>(seen);
        }
    }
};

bool fit(const std::string& table, const std::string& checkpoint, const std::vector<ream::csv_column>& columns) {
    ream::csv_report report;
    const aligned_series y(ream::load_csv<double>(table, {.columns = columns, .report = &report}));
    std::cerr << "Read " << table << ": " << report << '\n';  // Standard output is the table of results.
    map logs{{"log_H", log(y.spread / 3)}, {"log_Q", log(y.spread / 3)}};
    if (std::filesystem::exists(checkpoint)) {
        logs = ream::load_npz<double>(checkpoint);
        if (logs.lookup("log_H").shape() != y.first.shape())
            throw std::runtime_error(checkpoint + " is of another number of series");
        std::cout << "Resuming from " << checkpoint << '\n';
    }
    const auto loss = [&](const map& p) -> lazy {
        const lazy h = exp(p.lookup("log_H")), q = exp(p.lookup("log_Q")), one = ream::eye<double>(1);
        return -log_likelihood({{"A", one}, {"C", one}, {"Q", q}, {"R", h}, {"m0", y.first}, {"P0", h + q}}, y.rest);
    };

    constexpr std::int64_t steps_between_saves = 50, most_rounds = 20;
    const auto unfinished = [](const ream::fit_outcome& o) { return o.status == ream::fit_status::out_of_steps; };
    std::vector<ream::fit_outcome> outcomes;
    for (int round = 0;
         round == 0 || (round < most_rounds && std::any_of(outcomes.begin(), outcomes.end(), unfinished)); ++round) {
        const auto result = ream::lbfgs(loss, logs, {.steps = steps_between_saves, .tolerance = 1e-7, .batch_axes = 1});
        logs = result.parameters;
        outcomes = result.outcomes;
        save_npz(checkpoint, logs);
    }

    const auto [h, q] = ream::eval(exp(logs.lookup("log_H")), exp(logs.lookup("log_Q")));
    std::printf("%6s %14s %14s %16s %6s\n", "series", "noise H", "drift Q", "log-likelihood", "steps");
    bool converged = true;
    for (std::size_t k = 0; k < outcomes.size(); ++k) {
        const bool good = outcomes[k].status == ream::fit_status::converged;
        std::printf("%6zu %14.8g %14.8g %16.6f %6d%s\n", k, h(k, 0, 0), q(k, 0, 0), -outcomes[k].value,
                    static_cast<int>(outcomes[k].steps), good ? "" : "  NOT converged");
        converged = converged && good;
    }
    return converged;
}

}  // namespace

int main(int argc, char** argv) try {
    std::string table, checkpoint, series, prefix, gradients;
    std::vector<std::string> columns;
    CLI::App app("Kalman filters over series with gaps.");
    CLI::App* fits = app.require_subcommand(1)->add_subcommand("fit", "Fits a local level model to each column");
    fits->add_option("table", table, "A CSV file, whose empty cells are gaps")->required();
    fits->add_option("checkpoint", checkpoint, "The .npz file where the fit is saved as it goes, and resumes")
        ->required();
    fits->add_option("columns", columns, "The names of the columns to fit (default: all)");
    CLI::App* scores = app.add_subcommand("likelihood", "Gives the log-likelihood under a model, and its gradients");
    scores->add_option("series", series, "A .npy file of shape (steps, series), with NaN for gaps")->required();
    scores->add_option("prefix", prefix, "What precedes A.npy, C.npy, Q.npy, R.npy, m0.npy and P0.npy")->required();
    scores->add_option("gradients", gradients, "Where to save the gradients, as .npz")->required();
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& e) {
        return app.exit(e) == 0 ? 0 : 2;
    }

    if (*fits) return fit(table, checkpoint, {columns.begin(), columns.end()}) ? 0 : 1;
    likelihood(series, prefix, gradients);
    return 0;
} catch (const std::exception& e) {
    std::fprintf(stderr, "kalman: %s\n", e.what());
    return 2;
}
