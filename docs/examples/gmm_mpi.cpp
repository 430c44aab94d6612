// The fit of gmm.cpp, with the rows of the table divided among the ranks of MPI.
#include <exception>
#include <filesystem>
#include <iostream>
#include <ream/mpi.hpp>

#include "gmm_fit.hpp"

namespace gmm {
namespace {

constexpr const char* mpi_usage = R"(Usage: mpirun -n RANKS gmm_mpi TABLE START OUT

TABLE is a .npy file of float64, rows by columns. START and OUT are folders, as for gmm's --start and --out.)";

int run(const char* table_path, const char* start_path, const char* out_path, bool is_first) {
    const auto table = ream::mpi::shard_npy<double>(table_path);
    const int64_t n = table.part.total;
    if (table.local.shape().rank() != 2 || n == 0) refuse(table_path, " must be rows by columns, and not empty");
    const mixture start = ream::mpi::on_all_ranks([&] { return load(start_path, table.local.shape()[1]); });

    const array mean = ream::mpi::eval_sum([&](const lazy& rows) { return sum(rows, 0) / n; }, table);
    const auto variance = [&](const lazy& rows) { return sum(square(rows - mean), 0) / n; };
    const array spread = sqrt(ream::mpi::eval_sum(variance, table));

    const auto of_rows = [](const lazy& mu, const lazy& factor, const lazy& log_weight, const lazy& rows) {
        return log_likelihood(rows, {mu, factor, log_weight});
    };
    const auto total = ream::mpi::sum_over_ranks(of_rows, table);
    const auto of_table = [&](const components& c) -> lazy { return total(c.mean, c.factor, c.log_weight); };
    const fit f = maximise({of_table, n, spread}, start, options().steps, is_first);

    ream::mpi::on_all_ranks([&] {
        if (!is_first) return;
        report(f, n);
        std::filesystem::create_directories(out_path);
        save(out_path, f.found);
    });
    return f.converged ? 0 : 1;
}

}  // namespace
}  // namespace gmm

int main(int argc, char** argv) {
    int threading = 0, rank = 0, status = 2;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        if (argc != 4) gmm::refuse(gmm::mpi_usage);
        status = gmm::run(argv[1], argv[2], argv[3], rank == 0);
    } catch (const std::exception& e) {
        if (rank == 0) std::cerr << "gmm_mpi: " << e.what() << '\n';
    }
    MPI_Finalize();
    return status;
}
