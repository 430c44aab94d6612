// Fits a mixture of K Gaussians to the N rows of a table of d columns, by gradients. Run scripts/example --help.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <numbers>
#include <random>
#include <ream/ream.hpp>
#include <regex>

namespace {

using array = ream::array<double>;  // numbers in memory
using lazy = ream::lazy<double>;    // an expression, which is computed when it is assigned to an array

/// A batch of K components. The axis of length 1 will broadcast against the N rows.
struct mixture {
    lazy mean;        // (K, 1, d, 1)
    lazy factor;      // (K, 1, d, d), the Cholesky factor of the covariance
    lazy log_weight;  // (K, 1, 1, 1)
};

/// Σₙ log Σₖ wₖ N(xₙ; μₖ, Lₖ Lₖᵀ). The maths is that of one row and one component; broadcasting does the rest.
lazy log_likelihood(const mixture& m, const array& table) {
    const double constant = 0.5 * static_cast<double>(table.shape()[1]) * std::log(2 * std::numbers::pi);
    const auto z = solve_triangular(m.factor, as_vectors(table) - m.mean, ream::lower);  // (K, N, d, 1)
    return batch_sum(logsumexp(m.log_weight - 0.5 * sum(z * z) - sum(log(diagonal(m.factor))) - constant, 0));
}

/// The likelihood grows without bound as a component flattens onto a few rows. This small penalty stops that.
lazy flatness(const mixture& m, const array& spread) {
    return 0.5e-9 * sum(square(solve_triangular(m.factor, diag(transpose(spread)), ream::lower)));
}

/// Moves a mixture by a step [B u v] for each component: μ + L u, L B with B's diagonal in logs, and log w + v₀.
/// Steps are thus measured in each component's own spread. In the table's units, thousands would not finish the fit.
mixture moved(const mixture& m, const lazy& step) {
    const std::int64_t d = m.factor.shape()[-1];
    const lazy b = block(step, 0, 0, d, d), u = block(step, 0, d, d, 1), w = m.log_weight + entry(step, 0, d + 1);
    return {m.mean + matmul(m.factor, u), matmul(m.factor, tril(b, -1) + diag(exp(diagonal(b)))), w - logsumexp(w, 0)};
}

/// L-BFGS, with the gradient that ream takes of `loss`. Every 25 steps it starts afresh from the mixture reached.
bool fit(mixture& m, const array& table, const array& spread, std::int64_t most_steps) {
    const std::int64_t k = m.mean.shape()[0], n = table.shape()[0], d = table.shape()[1];
    const auto loss = [&](const lazy& step) {
        const mixture trial = moved(m, step);
        return (batch_sum(flatness(trial, spread)) - log_likelihood(trial, table)) / n;
    };
    for (std::int64_t steps = 0;;) {
        const ream::lbfgs_options options{.steps = std::min<std::int64_t>(25, most_steps - steps), .tolerance = 1e-6};
        const auto round = ream::lbfgs(loss, array(ream::shape{k, 1, d, d + 2}), options);
        if (round.outcomes[0].status == ream::fit_status::not_finite)
            throw std::range_error("the start has no finite likelihood");
        const mixture next = moved(m, round.parameters);
        m = {array(next.mean), array(next.factor), array(next.log_weight)};
        steps += round.outcomes[0].steps;
        const bool is_over = round.outcomes[0].steps == 0;
        const char* state = round.converged() ? "Converged" : "NOT converged";
        std::printf("%s after %ld steps: log-likelihood %.6f\n", is_over ? state : "Working", steps,
                    eval(log_likelihood(m, table)).item());
        if (is_over) return round.converged();
    }
}

// That was the model and its fit. The rest finds a start, reads the table and the command line, and reports.

template <class... Parts>
void require(bool condition, const Parts&... message) {
    if (!condition) throw std::runtime_error((std::ostringstream() << ... << message).str());
}

/// Which rows of x are in which of k clusters, as (K, N, 1) ones and zeros: the best of ten runs of k-means++.
array k_means(const array& x, std::int64_t k, std::mt19937_64 random) {
    array best, members, centres;  // the centres are (K, 1, d)
    const auto distances = [&] { return sum(square(x - centres), -1); };
    double least_cost = INFINITY;
    for (int run = 0; run < 10; ++run) {
        array odds = ream::full({x.shape()[0], 1}, 1.0);
        for (std::vector<int> rows; std::ssize(rows) < k; odds = min(distances(), 0)) {
            require(eval(any(odds > 0)).item(), k, " components need as many different rows, but there are ",
                    rows.size());
            rows.push_back(std::discrete_distribution(odds.data(), odds.data() + odds.size())(random));
            centres = unsqueeze(take(x, rows, 0), 1);
        }
        double cost = eval(sum(odds)).item();
        for (double before = INFINITY; cost < (1 - 1e-6) * before;) {
            members = distances() == min(distances(), 0);
            centres = sum(members * x, 1) / sum(members, 1);
            before = std::exchange(cost, eval(sum(min(distances(), 0))).item());
        }
        if (cost < least_cost) std::tie(best, least_cost) = std::tie(members, cost);
    }
    require(best.size() > 0, "k-means left a cluster empty; try fewer components or another --seed");
    return best;
}

mixture start_from_clusters(const array& table, const array& spread, const array& members) {
    const lazy counts = sum(members, 1), means = sum(members * table, 1) / counts;
    const auto scatter = matmul(transpose(members * (table - means)), table - means);
    // The pooled covariance, and a little of each column's variance, keep a small cluster's positive definite.
    const auto pooled = batch_sum(scatter) / table.shape()[0] + 1e-4 * diag(transpose(square(spread)));
    return {as_vectors(means), unsqueeze(cholesky(0.8 * scatter / counts + 0.2 * pooled), 1),
            unsqueeze(log(counts), 1)};
}

mixture start_from_files(const std::filesystem::path& folder, std::int64_t d) {
    const auto load = [&](const char* name) {
        array a = ream::load_npy<double>(folder / name);
        require(eval(all(isfinite(reshape(a, {1, a.size()})))).item(), folder / name, " holds NaN or infinity");
        return a;
    };
    const array means = load("means.npy"), covs = load("covs.npy"), logs = load("log_weights.npy");
    const std::int64_t k = logs.size();
    require(k > 0 && means.shape() == ream::shape{k, d} && covs.shape() == ream::shape{k, d, d},
            "the start needs means (K, ", d, "), covs (K, ", d, ", ", d, ") and log_weights (K), but has ",
            means.shape(), ", ", covs.shape(), " and ", logs.shape());
    require(eval(batch_sum(status(cholesky(covs)) != 0)).item() == 0, "the start's covs must be positive definite");
    return {reshape(means, {k, 1, d, 1}), unsqueeze(cholesky(covs), 1), reshape(logs, {k, 1, 1, 1})};
}

array draw_sample(std::uint64_t seed) {
    std::cout << "No table was given, so here is a sample around (0, 0), (5, -1) and (-2, 4), weighted 5 : 3 : 2.\n";
    const array z = ream::random_normal<double>({2000, 2}, seed);
    const auto cloud = [&](int first, int rows, const lazy& mean, const lazy& root) {
        return mean + matmul(block(z, first, 0, rows, 2), root);
    };
    using ream::matrix_of;
    return concat(std::vector<lazy>{cloud(0, 1000, matrix_of({{0, 0}}), matrix_of({{1, 0.8}, {0, 0.6}})),
                                    cloud(1000, 600, matrix_of({{5, -1}}), matrix_of({{0.5, 0}, {0, 1.5}})),
                                    cloud(1600, 400, matrix_of({{-2, 4}}), matrix_of({{1.5, -0.5}, {0, 0.5}}))},
                  0);
}

/// `columns` lists numbers, names, and ranges such as 0-3, each followed by a comma.
array read_table(const std::filesystem::path& path, const std::string& columns, ream::csv_options& csv) {
    std::vector<int> numbers;
    std::istringstream list(columns);
    for (std::string column; std::getline(list, column, ',');) {
        require(!column.empty(), "--columns has an empty item");
        std::smatch ends;
        if (std::regex_match(column, ends, std::regex(R"((-?\d{1,5})(?:-(-?\d{1,5}))?)"))) {
            const int first = std::stoi(ends[1]), last = ends[2].matched ? std::stoi(ends[2]) : first;
            require(first <= last, "--columns cannot use the range ", column);
            for (int j = first; j <= last; ++j) csv.columns.emplace_back(numbers.emplace_back(j));
        } else {
            require(path.extension() != ".npy", "the columns of a .npy file have no names, such as '", column, "'");
            csv.columns.emplace_back(column);
        }
    }
    if (path.extension() != ".npy") {
        array table = ream::load_csv<double>(path, csv);
        std::cout << "Read " << path.string() << ": " << *csv.report << '\n';
        return table;
    }
    const array file = ream::load_npy<double>(path);
    const lazy table = file.shape().rank() == 1 ? lazy(as_vectors(file)) : lazy(file);
    require(table.shape().rank() == 2, path, " must be rows by columns, but has shape ", table.shape());
    for (const int j : numbers) require(-table.shape()[1] <= j && j < table.shape()[1], "there is no column ", j);
    return numbers.empty() ? table : lazy(take(table, numbers, 1));
}

/// Each column's standard deviation, as 1 × d. Refuses a table that k components cannot be fitted to.
array spread_of(const array& table, std::int64_t k, const std::vector<ream::csv_column>& names) {
    const std::int64_t n = table.shape()[0], d = table.shape()[1];
    require(table.size() > 0, "the table holds no numbers");
    const array variance = var(table, 0);
    for (std::int64_t j = 0; j < d; ++j) {
        const auto column = names.empty() ? std::to_string(j) : names[j].name.value_or(std::to_string(names[j].number));
        for (std::int64_t i = 0; i < n; ++i) {
            require(std::isfinite(table(i, j)), "data row ", i + 1, " has a missing or infinite value in column ",
                    column, "; remove the row, or leave the column out with --columns");
        }
        require(n == 1 || variance(0, j) != 0, "column ", column, " is constant; leave it out with --columns");
        require(std::isfinite(variance(0, j)), "the variance of column ", column, " overflows");
    }
    require(n >= k * (d + 1), k, " components need at least ", k * (d + 1), " rows, but there are ", n);
    return sqrt(variance);
}

void report(const mixture& m, const array& spread, std::int64_t rows, const std::filesystem::path& folder) {
    const auto factors = index(m.factor, 1, 0);
    const array means = index(index(m.mean, 3, 0), 1, 0), covs = matmul(factors, transpose(factors));
    const array log_weights = reshape(m.log_weight, {means.shape()[0]}),
                flat = flatness(m, spread) / exp(m.log_weight) / rows;
    for (std::int64_t k = 0; k < log_weights.size(); ++k) {
        std::printf("\nComponent %ld: weight %g, and each column's mean and standard deviation\n", k,
                    std::exp(log_weights(k)));
        for (std::int64_t j = 0; j < means.shape()[1]; ++j)
            std::printf("%12.5g %12.5g\n", means(k, j), std::sqrt(covs(k, j, j)));
        if (flat(k, 0, 0, 0) > 5e-4)
            std::puts("Warning: it is nearly flat. Try fewer components, or leave out labels and derived columns.");
    }
    ream::save_npy(folder / "means.npy", means);
    ream::save_npy(folder / "covs.npy", covs);
    ream::save_npy(folder / "log_weights.npy", log_weights);
    std::cout << "\nSaved means.npy, covs.npy and log_weights.npy in " << folder.string() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    std::string path, columns, start, out = "gmm-fit";
    int k = 3, seed = 1, steps = 5000;
    ream::csv_report how_it_was_read;
    ream::csv_options csv{.report = &how_it_was_read};

    CLI::App app("Fits a mixture of Gaussians with full covariances to the rows of a table.");
    app.footer("The exit status is 0 for a converged fit, 1 for a fit that did not converge, and 2 for an error.");
    app.option_defaults()->take_last();
    const auto number = [&](const char* name, auto& value, int least, const char* help) {
        const auto decimal = [](const std::string& text) {
            return std::regex_replace(text, std::regex("^0+(?=.)"), "");
        };
        return app.add_option(name, value, help)->transform(decimal)->check(CLI::Range(least, INT_MAX).description(""));
    };
    auto* table_option = app.add_option("table", path, "A CSV or .npy file (default: a drawn sample)");
    number("-k,--components", k, 1, "How many Gaussians (default: 3, or as many as the start has)");
    app.add_option("--columns", columns, "By number from 0, range or name, as in 0-3,7,height")->needs(table_option);
    app.add_option("--start", start, "A folder with means.npy (K, d), covs.npy (K, d, d) and log_weights.npy (K)");
    app.add_option("--out", out, "The folder for those three files of the fit (default: gmm-fit)");
    number("--seed", seed, 0, "Seeds k-means and the sample (default: 1)");
    number("--steps", steps, 0, "Give up after this many steps (default: 5000)");
    number("--header-rows", csv.header_rows, 0, "This and the next three settle an ambiguous CSV file");
    app.add_option("--delimiter", csv.delimiter, "The character between cells");
    app.add_option("--decimal", csv.decimal, "The decimal mark");
    app.add_option_function<char>(
        "--comment", [&](char c) { csv.comment = c; }, "What starts a comment; '' for none");

    std::vector<std::string> words;  // CLI11 takes them last first, and would not split -k=2 or --comment=
    for (const std::string word : std::vector(argv + 1, argv + argc)) {
        const auto end = word.starts_with('-') ? word.find('=') : std::string::npos;
        words.insert(words.begin(), word.substr(0, end));
        if (end != std::string::npos) words.insert(words.begin(), word.substr(end + 1));
    }
    try {
        app.parse(words);
    } catch (const CLI::ParseError& e) {
        return app.exit(e) == 0 ? 0 : 2;
    }

    const array table =
        *table_option ? read_table(path, app.count("--columns") ? columns + ',' : "", csv) : draw_sample(seed);
    const auto saved = app.count("--start") ? std::optional(start_from_files(start, table.shape()[1])) : std::nullopt;
    const std::int64_t components = saved ? saved->mean.shape()[0] : k;
    require(!app.count("-k") || components == k, "the start has ", components, " components, not ", k);
    const array spread = spread_of(table, components, csv.columns);
    mixture m = saved ? *saved : start_from_clusters(table, spread, k_means(table / spread, k, std::mt19937_64(seed)));
    std::filesystem::create_directories(out);
    const bool converged = fit(m, table, spread, steps);
    report(m, spread, table.shape()[0], out);
    return converged ? 0 : 1;
} catch (const std::exception& e) {
    std::cerr << "gmm: " << e.what() << '\n';
    return 2;
}
