// Where gmm starts: from files, or from k-means.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <numeric>
#include <random>
#include <ream/ream.hpp>
#include <utility>
#include <vector>

#include "gmm_table.hpp"

namespace gmm {

struct mixture {
    array means;        // (K, d)
    array covs;         // (K, d, d)
    array log_weights;  // (K), up to a constant
};

inline void save(const std::filesystem::path& folder, const mixture& m) {
    ream::save_npy(folder / "means.npy", m.means);
    ream::save_npy(folder / "covs.npy", m.covs);
    ream::save_npy(folder / "log_weights.npy", m.log_weights);
}

inline mixture load(const std::filesystem::path& folder, int64_t d) {
    const auto read = [&](const char* name) {
        array a = ream::load_npy<double>(folder / name);
        const auto finite = [](double x) { return std::isfinite(x); };
        if (!std::all_of(a.data(), a.data() + a.size(), finite)) refuse(folder / name, " holds NaN or infinity");
        return a;
    };
    mixture m{read("means.npy"), read("covs.npy"), read("log_weights.npy")};
    const int64_t k = m.log_weights.size();
    if (k == 0 || m.means.shape() != shape{k, d} || m.covs.shape() != shape{k, d, d} ||
        m.log_weights.shape() != shape{k}) {
        refuse("the table has ", d, " columns, so the start needs means (K, ", d, "), covs (K, ", d, ", ", d,
               ") and log_weights (K), but has ", m.means.shape(), ", ", m.covs.shape(), " and ",
               m.log_weights.shape());
    }
    return m;
}

struct clusters {
    array members;  // (K, N): 1 where the row is in the cluster
    double cost = std::numeric_limits<double>::infinity();
};

/// Lloyd's iteration from the seeds of k-means++ (Arthur and Vassilvitskii). The cost is infinite if a cluster is
/// empty.
inline clusters k_means(const array& x, int64_t k, std::mt19937_64& random) {
    const int64_t n = x.shape()[0], d = x.shape()[1];
    array centres(shape{k, d}), members(shape{k, n});
    ream::plan distances(sum(square(x - unsqueeze(centres, 1)), -1));  // (K, N, 1)
    std::vector<double> nearest(static_cast<std::size_t>(n), 1);

    const auto assign_rows = [&](int64_t clusters_so_far) {
        const double* to = distances.run().data();
        std::fill_n(members.data(), members.size(), 0);
        for (int64_t i = 0; i < n; ++i) {
            int64_t best = 0;
            for (int64_t c = 1; c < clusters_so_far; ++c) best = to[c * n + i] < to[best * n + i] ? c : best;
            members(best, i) = 1;
            nearest[static_cast<std::size_t>(i)] = to[best * n + i];
        }
        return std::accumulate(nearest.begin(), nearest.end(), 0.0);
    };

    double cost = 1;
    for (int64_t c = 0; c < k; ++c) {
        if (cost == 0) refuse(k, " components need as many different rows, but there are ", c);
        const int64_t row = std::discrete_distribution<int64_t>(nearest.begin(), nearest.end())(random);
        std::copy_n(&x(row, 0), d, &centres(c, 0));
        cost = assign_rows(c + 1);
    }
    for (int round = 0; round < 100; ++round) {
        const array counts = sum(members, 1);
        if (std::count(counts.data(), counts.data() + k, 0.0) > 0) return {};
        centres = matmul(members, x) / counts;
        const double before = std::exchange(cost, assign_rows(k));
        if (cost >= before * (1 - 1e-6)) break;
    }
    return {members, cost};
}

/// The best of several runs of k-means on standardised columns.
inline mixture k_means_start(const array& table, const array& spread, int64_t k, int seed) {
    const int64_t n = table.shape()[0], d = table.shape()[1];
    const array standardised = table / spread;
    std::mt19937_64 random(static_cast<std::uint64_t>(seed));
    clusters best;
    for (int run = 0; run < 10; ++run) {
        clusters found = k_means(standardised, k, random);
        if (found.cost < best.cost) best = std::move(found);
    }
    if (best.members.size() == 0) refuse("k-means left a cluster empty; try fewer components or another --seed");

    const auto counts = sum(best.members, 1);
    const auto means = matmul(best.members, table) / counts;
    const auto centred = (table - unsqueeze(means, 1)) * as_vectors(best.members);  // (K, N, d)
    const auto scatter = matmul(transpose(centred), centred);
    // The pooled covariance, and a little of each column's variance, keep a small cluster's positive definite.
    const auto pooled = batch_sum(scatter) / n + 1e-4 * ream::eye<double>(d) * square(spread);
    return {means, 0.8 * scatter / unsqueeze(counts, 1) + 0.2 * pooled, reshape(log(counts), shape{k})};
}

}  // namespace gmm
