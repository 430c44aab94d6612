// Fits the mixture of gmm.cpp, which explains the model, to a table whose rows are divided among the ranks of MPI.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>
#include <numbers>
#include <ream/mpi.hpp>
#include <ream/ream.hpp>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

/// Of one rank's rows. The components lie along the first axis.
lazy log_likelihood(const lazy& mean, const lazy& factor, const lazy& log_weight, const lazy& rows) {
    const auto z = solve_triangular(factor, as_vectors(rows) - mean, ream::lower);
    const auto log_density = -0.5 * sum(z * z + std::log(2 * std::numbers::pi)) - sum(log(diagonal(factor)));
    return batch_sum(logsumexp(log_weight + log_density, 0));
}

bool fit(const std::string& table_file, const std::filesystem::path& start, const std::filesystem::path& out,
         bool prints) {
    const auto table = ream::mpi::shard_npy<double>(table_file);
    const std::int64_t n = table.part.total;
    if (table.local.shape().rank() != 2 || n == 0)
        throw std::invalid_argument(table_file + " must be rows by columns, and not empty");

    // on_all_ranks throws on every rank if it fails on one, so that none is left waiting.
    array mean, factor, log_weight;
    const std::int64_t d = table.local.shape()[1];
    ream::mpi::on_all_ranks([&] {
        const auto load = [&](const char* name) {
            array a = ream::load_npy<double>(start / name);
            if (!eval(all(isfinite(reshape(a, {1, a.size()})))).item())
                throw std::range_error((start / name).string() + " holds NaN or infinity");
            return a;
        };
        log_weight = unsqueeze(as_scalars(load("log_weights.npy")), 1);
        mean = reshape(load("means.npy"), {log_weight.size(), 1, d, 1});
        factor = reshape(cholesky(load("covs.npy")), {log_weight.size(), 1, d, d});
    });
    const std::int64_t k = log_weight.size();

    const array centre = ream::mpi::eval_sum([&](const lazy& rows) { return sum(rows, 0) / n; }, table);
    const array spread =
        sqrt(ream::mpi::eval_sum([&](const lazy& rows) { return sum(square(rows - centre), 0) / n; }, table));
    const auto over_ranks = ream::mpi::sum_over_ranks(log_likelihood, table);

    const auto moved = [&](const lazy& step) {
        const lazy b = block(step, 0, 0, d, d), w = log_weight + entry(step, 0, d + 1);
        return std::tuple<lazy, lazy, lazy>(mean + matmul(factor, block(step, 0, d, d, 1)),
                                            matmul(factor, tril(b, -1) + diag(exp(diagonal(b)))), w - logsumexp(w, 0));
    };
    const auto loss = [&](const lazy& step) {
        const auto [m, l, w] = moved(step);
        const auto flatness = 0.5e-9 * sum(square(solve_triangular(l, diag(transpose(spread)), ream::lower)));
        return (batch_sum(flatness) - over_ranks(m, l, w)) / n;
    };

    // Every rank has the same sums, so all take the same steps.
    ream::fit_outcome round;
    std::int64_t steps = 0;
    do {
        const auto result =
            ream::lbfgs(loss, array(ream::shape{k, 1, d, d + 2}), {.steps = steps < 5000 ? 25 : 0, .tolerance = 1e-6});
        round = result.outcomes[0];
        if (round.status == ream::fit_status::not_finite) throw std::range_error("the start has no finite likelihood");
        ream::assign(std::tie(mean, factor, log_weight), moved(result.parameters));
        steps += round.steps;
    } while (round.steps > 0);

    const bool converged = round.status == ream::fit_status::converged;
    const double value = eval(over_ranks(lazy(mean), lazy(factor), lazy(log_weight))).item();
    ream::mpi::on_all_ranks([&] {
        if (!prints) return;
        std::printf("%s after %ld steps: log-likelihood %.6f\n", converged ? "Converged" : "NOT converged", steps,
                    value);
        std::filesystem::create_directories(out);
        ream::save_npy(out / "means.npy", reshape(mean, {k, d}));
        ream::save_npy(out / "covs.npy", reshape(matmul(factor, transpose(factor)), {k, d, d}));
        ream::save_npy(out / "log_weights.npy", reshape(log_weight, {k}));
    });
    return converged;
}

}  // namespace

int main(int argc, char** argv) {
    int threading = 0, rank = 0, status = 2;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        std::string table, start, out;
        CLI::App app("Fits a mixture of Gaussians. Run it with mpirun.");
        app.add_option("table", table, "A .npy file of float64, rows by columns")->required();
        app.add_option("start", start, "A folder, as for gmm's --start")->required();
        app.add_option("out", out, "A folder, as for gmm's --out")->required();
        try {
            app.parse(argc, argv);
            status = fit(table, start, out, rank == 0) ? 0 : 1;
        } catch (const CLI::ParseError& e) {
            if (rank == 0) app.exit(e);
            if (e.get_exit_code() == 0) status = 0;
        }
    } catch (const std::exception& e) {
        if (rank == 0) std::fprintf(stderr, "gmm_mpi: %s\n", e.what());
    }
    MPI_Finalize();
    return status;
}
