// Times both of ream's strategies and the bare library calls.
//
// Usage: measure SECONDS [TYPE ORDER COUNT]... Prints a line of JSON for each row, as gpu_peers.py does.
#ifdef REAM_TEST_STAND_IN
#include "../../tests/standin/policy.hpp"
#endif

#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <string>

#include "bare.hpp"

namespace {

struct job {
    std::string type;
    std::int64_t order, count;
    double seconds;
};

/// The data of `inputs` in gpu_peers.py.
template <class T>
ream::array<T> noise(const ream::shape& s, std::int64_t start) {
    ream::array<T> x(s);
    for (std::int64_t i = 0, k = start; i < x.size(); ++i, ++k) {
        x.data()[i] = static_cast<T>(static_cast<double>(k * k * 7919 % 1'000'003) / 1'000'003 - 0.5);
    }
    return x;
}

template <class T>
double total_modulus(const ream::array<T>& x) {
    double total = 0;
    for (std::int64_t i = 0; i < x.size(); ++i) total += std::abs(static_cast<double>(x.data()[i]));
    return total;
}

/// The best of three means, each over as many runs as fill the time, and ending when the device has finished.
void report(const job& j, const char* peer, const char* row, const std::function<void()>& run,
            const std::function<double()>& checksum) {
    const auto mean_of = [&](int runs) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < runs; ++i) run();
        ream::cuda::context::current().synchronise();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
    };
    mean_of(1);
    double best = mean_of(1);
    const int runs = static_cast<int>(std::min(j.seconds / best, 1000.0));
    for (int repetition = 0; repetition < 3 && runs > 0; ++repetition) best = std::min(best, mean_of(runs));
    std::printf(R"({"peer": "%s", "row": "%s", "type": "%s", "order": %d, "count": %d, "seconds": %g, "sum": "%.17g"})"
                "\n",
                peer, row, j.type.c_str(), static_cast<int>(j.order), static_cast<int>(j.count), best, checksum());
    std::fflush(stdout);
}

/// The first of the outputs is the one that is compared.
template <class T>
void report_plan(const job& j, const char* peer, const char* row, const std::vector<ream::cuda::lazy<T>>& outputs) {
    ream::cuda::tensor_map<T> all;
    for (const auto& x : outputs) all = all.insert(std::to_string(all.size()), x);
    ream::plan plan(all);
    report(
        j, peer, row, [&] { (void)plan.run(); },
        [&] { return total_modulus<T>(ream::to_host(plan.run().lookup("0"))); });
}

template <class T>
void measure(const job& j) {
    const ream::shape column{j.count, j.order, 1};
    const auto u = ream::to_device(noise<T>({j.count, j.order, j.order}, 1));
    const ream::cuda::array<T> a = matmul(u, transpose(u)) + ream::eye<T>(j.order);
    const ream::cuda::array<T> b = ream::to_device(noise<T>(column, 2000)),
                               mu = ream::to_device(noise<T>(column, 3000));
    const auto nll = [&](const auto& mean, const auto& sigma) {
        const auto l = cholesky(sigma);
        const auto z = solve_triangular(l, b - mean, ream::lower);
        return 0.5 * sum(z * z) + sum(log(diagonal(l)));
    };
    const auto [value, d_mu, d_sigma] = value_and_grad(nll, mu, a);
    const auto spectrum = eigh(a);
    const auto singular = svd(a);
    for (const auto strategy : {ream::cuda::strategy::libraries, ream::cuda::strategy::threads}) {
        ream::cuda::context::current().settings() = {.small_matrices = strategy};
        const char* const peer = strategy == ream::cuda::strategy::threads ? "threads" : "libraries";
        report_plan<T>(j, peer, "gaussian", {d_sigma, d_mu, value});
        report_plan<T>(j, peer, "cholesky", {cholesky(a)});
        report_plan<T>(j, peer, "lu_factor", {lu_factor(a).lu});
        report_plan<T>(j, peer, "matmul", {matmul(a, a)});
        report_plan<T>(j, peer, "solve_triangular", {solve_triangular(a, b, ream::lower)});
        report_plan<T>(j, peer, "eigh", {spectrum.values, spectrum.vectors});
        report_plan<T>(j, peer, "svd", {singular.s, singular.u, singular.vh});
    }
    bench::bare_calls<T> bare(a, b);
    for (const char* row : {"cholesky", "lu_factor", "matmul", "solve_triangular", "eigh", "svd"}) {
        report(
            j, "bare", row, [&] { bare.run(row); }, [&] { return total_modulus(bare.result(row)); });
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 5 || argc % 3 != 2) throw std::invalid_argument("usage: measure SECONDS [TYPE ORDER COUNT]...");
    const ream::errstate quiet(ream::on_failure::nan);
    for (int i = 2; i < argc; i += 3) {
        const job j{argv[i], std::stoll(argv[i + 1]), std::stoll(argv[i + 2]), std::stod(argv[1])};
        j.type == "float32" ? measure<float>(j) : measure<double>(j);
    }
    return 0;
} catch (const std::exception& e) {
    std::fprintf(stderr, "%s\n", e.what());
    return 1;
}
