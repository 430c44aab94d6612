// The L-BFGS searches of a batch of problems: their interface, and the form that keeps their state on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "../graph/spaces.hpp"
#include "lbfgs_search.hpp"

namespace ream::inline REAM_TARGET::detail {

/// `point` has a row of `n` real parameters for each of `count` problems, in the memory space of the fit.
template <class R>
struct lbfgs_problems {
    lbfgs_settings settings;
    std::int64_t count, n;
    R* point;
};

struct lbfgs_round {
    fit_progress progress;
    /// Some problem has a new point to report.
    bool moved;
};

template <class R>
class lbfgs_batch {
public:
    lbfgs_batch() = default;
    lbfgs_batch(const lbfgs_batch&) = delete;
    lbfgs_batch& operator=(const lbfgs_batch&) = delete;
    virtual ~lbfgs_batch() = default;

    /// Takes the losses and gradients at `point`, and overwrites `point` with the next trial points.
    virtual lbfgs_round tell(const double* values, const R* gradients) = 0;
    /// Overwrites `point` with the answers.
    virtual std::vector<fit_outcome> finish() = 0;
};

/// A memory space that can hold the searches itself specialises this (see device_solvers). `make` returns null if they
/// do not fit there, and the host then keeps them.
template <class R, class Space>
struct lbfgs_in {
    [[nodiscard]] static std::unique_ptr<lbfgs_batch<R>> make(const lbfgs_problems<R>& /*problems*/) { return nullptr; }
};

template <class R, class Space>
class lbfgs_on_host final : public lbfgs_batch<R> {
    using vector = vectors::whole_vector;
    using search = lbfgs_search<R, vector>;
    using memory = backend<Space>;

public:
    explicit lbfgs_on_host(const lbfgs_problems<R>& problems)
        : p_(problems), rows_(static_cast<std::size_t>(p_.count * p_.n)), values_(static_cast<std::size_t>(p_.count)) {
        memory::download(rows_.data(), p_.point, rows_.size() * sizeof(R));
        for (std::int64_t i = 0; i < p_.count; ++i) searches_.emplace_back(p_.settings, row(i));
    }

    lbfgs_round tell(const double* values, const R* gradients) override {
        memory::download(values_.data(), values, values_.size() * sizeof(double));
        memory::download(rows_.data(), gradients, rows_.size() * sizeof(R));
        lbfgs_round all{};
        for (std::int64_t i = 0; i < p_.count; ++i) {
            search& s = searches_.data()[i];
            if (!s.finished()) all.moved = s.tell(values_.data()[i], row(i)) || all.moved;
            all.progress = s.added_to(all.progress);
        }
        move_to(&search::trial);
        return all;
    }

    std::vector<fit_outcome> finish() override {
        move_to(&search::best);
        std::vector<fit_outcome> outcomes;
        outcomes.reserve(searches_.size());
        for (const search& s : searches_) outcomes.push_back(s.outcome());
        return outcomes;
    }

private:
    [[nodiscard]] vector row(std::int64_t i) const { return {rows_.data() + i * p_.n, p_.n}; }

    void move_to(const vector& (search::*point_of)() const) {
        R* next = rows_.data();
        for (const search& s : searches_) {
            for (std::int64_t i = 0; i < p_.n; ++i) *next++ = static_cast<R>((s.*point_of)()[i]);
        }
        memory::upload(p_.point, rows_.data(), rows_.size() * sizeof(R));
    }

    lbfgs_problems<R> p_;
    std::vector<R> rows_;
    std::vector<double> values_;
    std::vector<search> searches_;
};

template <class Space, class R>
[[nodiscard]] std::unique_ptr<lbfgs_batch<R>> make_lbfgs_batch(const lbfgs_problems<R>& problems) {
    std::unique_ptr<lbfgs_batch<R>> made = lbfgs_in<R, Space>::make(problems);
    // nvcc would compile a search on std::vector for the device too.
#ifndef __CUDA_ARCH__
    if (!made) made = std::make_unique<lbfgs_on_host<R, Space>>(problems);
#endif
    return made;
}

}  // namespace ream::inline REAM_TARGET::detail
