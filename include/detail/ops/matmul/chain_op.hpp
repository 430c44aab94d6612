// For `multi_dot`: finds the cheapest way to bracket a chain of products, by dynamic programming over the runs of
// consecutive factors.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

class product_chain {
public:
    explicit product_chain(std::initializer_list<value> factors)
        : factors_(factors), runs_(factors.size(), std::vector<run>(factors.size())) {
        for (std::size_t last = 0; last < factors_.size(); ++last) {
            const shape& s = factors_[last].shape();
            require_matrices("multi_dot", "each factor", s);
            if (last > 0 && rows(s) != cols(factors_[last - 1].shape()))
                fail("multi_dot", "shapes ", factors_[last - 1].shape(), " and ", s, " cannot be multiplied");
            runs_[last][last].whole = s;
            for (std::size_t first = last; first-- > 0;) runs_[first][last] = cheapest(first, last);
        }
    }

    /// The product of the factors from `first` to `last` inclusive. The products are built on expressions of type
    /// Matrices.
    template <class Matrices>
    [[nodiscard]] value multiplied(std::size_t first, std::size_t last) const {
        if (first == last) return factors_[first];
        const std::size_t split = runs_[first][last].split;
        const Matrices left(multiplied<Matrices>(first, split - 1)), right(multiplied<Matrices>(split, last));
        return to_value<space_of<Matrices>>(product(left, right));
    }

private:
    /// The cheapest way to multiply one run of factors. `whole` is the shape of its product.
    struct run {
        shape whole;
        double multiplications = 0;
        /// The first factor of the right-hand bracket.
        std::size_t split = 0;
    };

    /// Among equal costs, it prefers to multiply from left to right.
    [[nodiscard]] run cheapest(std::size_t first, std::size_t last) const {
        const shape &head = runs_[first][last - 1].whole, &tail = factors_[last].shape();
        run best{common_batch("multi_dot", head, tail, rows(head), cols(tail))};
        const double entries = static_cast<double>(batch_size(best.whole)) * static_cast<double>(rows(head)) *
                               static_cast<double>(cols(tail));
        for (std::size_t split = last; split > first; --split) {
            const run &left = runs_[first][split - 1], &right = runs_[split][last];
            const double cost =
                left.multiplications + right.multiplications + entries * static_cast<double>(cols(left.whole));
            if (split == last || cost < best.multiplications) best = {best.whole, cost, split};
        }
        return best;
    }

    std::vector<value> factors_;
    std::vector<std::vector<run>> runs_;
};

}  // namespace ream::inline REAM_TARGET::detail
