// Adds up the terms of a cotangent, so that rounding errors do not grow with their number.
#pragma once

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "../ops/scatter/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What adding up cotangents needs, for one element type and space.
struct cotangent_algebra {
    value (*add)(const value& a, const value& b);
    /// a b, and exactly zero where a is.
    value (*scale)(const value& a, const value& b);
    /// Undoes a broadcast.
    value (*sum_to)(const value& x, const shape& s);
    /// Adds pieces into zeros, or into the first of them if `onto_first`.
    value (*gather)(const shape& s, bool onto_first, std::span<const piece> pieces);
    /// What rounding took from `sum`, which is total + term. Only for a sum that `drifts`.
    value (*lost_in)(const value& sum, const value& total, const value& term);
    /// x + step (1 + |x|), with no gradient.
    value (*nudge)(const value& x, const value& step);
    value (*view)(const value& x, const view_recipe& recipe);
    value (*reshape)(const value& x, const shape& s);
};

/// So many terms are added one by one. In single precision more would drift by over 1e-6.
inline constexpr int longest_plain_sum = 128;

[[nodiscard]] inline bool drifts(const result_type& term, std::int64_t terms) noexcept {
    return term.element.is_single_precision() && terms > longest_plain_sum;
}

/// The cotangent of one value while its terms arrive.
class cotangent_sum {
public:
    /// A term may still be broadcast. Terms of one shape are added first, so a loop sums over its batch only once.
    void add(const cotangent_algebra& algebra, const value& term) {
        algebra_ = &algebra;
        add_to_run(term, 0);
    }

    /// The cotangent of a part. All parts go into one buffer, or a loop over slices would be quadratic.
    void add(const cotangent_algebra& algebra, piece part) {
        algebra_ = &algebra;
        parts_.push_back(std::move(part));
    }

    [[nodiscard]] const cotangent_algebra* algebra() const noexcept { return algebra_; }

    /// Empty if nothing arrived.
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
    /// Terms of one shape, added one by one. A full run becomes one term of the next level.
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

    /// A loop that takes the same slice at every step gives a part for each.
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
