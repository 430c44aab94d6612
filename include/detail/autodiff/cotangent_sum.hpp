// Adds up the terms of a cotangent, so that rounding errors do not grow with their number.
#pragma once

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "../ops/scatter/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The operations on cotangents that untyped code needs, for one element type and space. See `cotangents_of`.
struct cotangent_algebra {
    value (*add)(const value& a, const value& b);
    /// The elementwise product of a and b, but exactly zero where a is zero.
    value (*scale)(const value& a, const value& b);
    /// Sums x down to the shape s, which undoes a broadcast.
    value (*sum_to)(const value& x, const shape& s);
    /// Adds the pieces into zeros of shape s, or into the first piece if `onto_first`.
    value (*gather)(const shape& s, bool onto_first, std::span<const piece> pieces);
    /// The rounding error of `sum`, which was computed as total + term, for Kahan's summation. Call it only for a sum
    /// that `drifts`.
    value (*lost_in)(const value& sum, const value& total, const value& term);
    /// x + step (1 + |x|), with no gradient.
    value (*nudge)(const value& x, const value& step);
    value (*view)(const value& x, const view_recipe& recipe);
    value (*reshape)(const value& x, const shape& s);
};

/// At most this many terms are added one after another. In single precision a longer sum would drift by over 1e-6.
inline constexpr int longest_plain_sum = 128;

[[nodiscard]] inline bool drifts(const result_type& term, std::int64_t terms) noexcept {
    return term.element.is_single_precision() && terms > longest_plain_sum;
}

/// Collects the terms of one value's cotangent during a sweep. Each reader of the value adds a term.
class cotangent_sum {
public:
    /// The term may have a broadcast of the value's shape. Terms of one shape are added before the broadcast is summed
    /// away, so an unrolled loop sums over its batch only once.
    void add(const cotangent_algebra& algebra, const value& term) {
        algebra_ = &algebra;
        add_to_run(term, 0);
    }

    /// Adds the cotangent of a part of the value, such as a slice. All parts go into one buffer, or a loop over slices
    /// would take quadratic time.
    void add(const cotangent_algebra& algebra, piece part) {
        algebra_ = &algebra;
        parts_.push_back(std::move(part));
    }

    [[nodiscard]] const cotangent_algebra* algebra() const noexcept { return algebra_; }

    /// The total, of shape s. Empty if no term was added.
    [[nodiscard]] value finish(const shape& s) {
        value total = total_of_runs(s);
        if (parts_.empty()) return total;
        auto parts = std::exchange(parts_, {});
        if (drifts(parts[0].content.type(), std::ssize(parts))) parts = merged_by_place(parts);
        if (total) {
            parts.push_back({total, {}});
            std::swap(parts.front(), parts.back());
        }
        return algebra_->gather(s, static_cast<bool>(total), parts);
    }

private:
    /// A partial sum of terms of one shape. When it is full it becomes one term of a run at the next level, so the
    /// whole sum is a tree.
    struct run {
        value sum;
        int level, terms;
    };

    [[gnu::noinline]] void add_to_run(value term, int level) {
        for (;; ++level) {
            const auto open = std::find_if(runs_.begin(), runs_.end(), [&](const run& r) {
                return r.level == level && r.sum.shape() == term.shape();
            });
            if (open == runs_.end()) return runs_.push_back({term, level, 1});
            open->sum = term = algebra_->add(open->sum, term);
            if (++open->terms < longest_plain_sum) return;
            runs_.erase(open);
        }
    }

    [[nodiscard]] value total_of_runs(const shape& s) {
        value total;
        for (const run& r : std::exchange(runs_, {})) {
            const value summed = algebra_->sum_to(r.sum, s);
            total = total ? algebra_->add(total, summed) : summed;
        }
        return total;
    }

    /// Adds up the parts that go to the same place. A loop that takes the same slice at every step gives many of them.
    [[nodiscard, gnu::noinline]] pooled_vector<piece> merged_by_place(const pooled_vector<piece>& parts) const {
        std::unordered_map<std::string_view, std::size_t> latest;
        pooled_vector<piece> merged;
        pooled_vector<cotangent_sum> sums;
        for (const piece& part : parts) {
            const std::string_view place(reinterpret_cast<const char*>(&part.place), sizeof part.place);
            std::size_t& i = latest.try_emplace(place, merged.size()).first->second;
            if (i == merged.size() || merged[i].content.shape() != part.content.shape()) {
                i = merged.size();
                merged.push_back(part);
                sums.emplace_back();
            }
            sums[i].add(*algebra_, part.content);
        }
        for (std::size_t i = 0; i < merged.size(); ++i)
            merged[i].content = sums[i].total_of_runs(merged[i].content.shape());
        return merged;
    }

    const cotangent_algebra* algebra_ = nullptr;
    pooled_vector<run> runs_;
    pooled_vector<piece> parts_;
};

}  // namespace ream::inline REAM_TARGET::detail
