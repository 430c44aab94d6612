// Runs a nested program: by ream with `scan`, by ream with plain loops, or by the naive evaluator.
#pragma once

#include <functional>
#include <ream/scan.hpp>
#include <ream/tensor_map.hpp>

#include "random_nest.hpp"

namespace test {

/// A list of values, in a form that `scan`, `vjp` and `custom_vjp` take.
using numbered_map = ream::tensor_map<double, int, space>;

inline numbered_map map_of(const std::vector<lazy<double>>& values) {
    numbered_map map;
    for (std::size_t k = values.size(); k-- > 0;) map = map.insert(static_cast<int>(k), values[k]);
    return map;
}

template <class Form>
std::vector<lazy<double>> list_of(const Form& form) {
    std::vector<lazy<double>> values;
    ream::detail::for_each_in_tree(form, [&](const auto& x) { values.emplace_back(x); });
    return values;
}

/// What the plain loops of a program met.
struct loop_events {
    bool no_step = false, carry_grew = false, carry_shrank = false;
};

/// Thrown by a plain loop whose ys shrink, where `scan` must refuse.
struct ys_do_not_stack {};

/// X is `lazy<double>`, or `naive::array`, which always takes plain loops.
template <class X>
class nest_runner {
    using int64_t = std::int64_t;
    using size_t = std::size_t;
    using shape = ream::shape;
    using in = const X&;
    using list = std::vector<X>;
    using kind = nested_statement::kind;
    static constexpr bool is_naive = std::is_same_v<X, naive::array>;

public:
    nest_runner(const random_nest& program, bool scans, loop_events& events)
        : program_(program), family_(program.family), scans_(scans), events_(events) {}

    list operator()(const list& inputs) const { return run(program_.statements, {inputs, {}}, program_.outputs); }

private:
    struct scope {
        list values;
        std::vector<std::function<X(in)>> factorisations;
    };
    /// From the carries and the slices to the carries and the ys.
    using step_function = std::function<list(const list&, const list&)>;

    static list joined(list first, const list& second) {
        first.insert(first.end(), second.begin(), second.end());
        return first;
    }

    static list picked(const list& values, const std::vector<size_t>& which) {
        list chosen;
        for (const size_t k : which) chosen.push_back(values[k]);
        return chosen;
    }

    [[nodiscard]] list run(const std::vector<nested_statement>& block, scope known,
                           const std::vector<size_t>& results) const {
        for (const nested_statement& s : block) {
            const list x = picked(known.values, s.operands);
            switch (s.is) {
                case kind::compute: known.values.push_back(compute(s, x[0], x[1])); break;
                case kind::factorise: known.factorisations.push_back(factorise(s, x[0])); break;
                case kind::apply: known.values.push_back(known.factorisations[s.choice](with_rows(x[0]))); break;
                case kind::loop: known.values = joined(known.values, loop(s, x, known)); break;
                case kind::custom: known.values = joined(known.values, custom(s, x)); break;
            }
        }
        return picked(known.values, results);
    }

    [[nodiscard]] X compute(const nested_statement& s, in a, in b) const {
        switch (static_cast<arithmetic>(s.choice)) {
            case arithmetic::add: return average(a, b);
            case arithmetic::subtract: return X(a - b) * X(0.5);
            case arithmetic::multiply: return a * b;
            case arithmetic::sine: return sin(X(a + b));
            case arithmetic::formula: return sin(a * b + a);
            case arithmetic::transpose: return transpose(a);
            case arithmetic::matmul: return X(matmul(square(b), with_rows(a))) * X(share_of(-1));
            default: return conformed(a, s.shapes[0]);
        }
    }

    [[nodiscard]] std::function<X(in)> factorise(const nested_statement& s, in a) const {
        return random_factorisation::all()[s.choice].of(square(a));
    }

    /// The last carries, then a weighted sum of each y over the steps.
    [[nodiscard]] list loop(const nested_statement& s, const list& operands, const scope& outside) const {
        const size_t carries = s.updates.size();
        const step_function step = [&](const list& carry, const list& slices) {
            list next = run(s.body, {joined(joined(outside.values, carry), slices), outside.factorisations}, s.results);
            for (size_t k = 0; k < carries; ++k) {
                next[k] = s.updates[k] == carry_update::keep      ? carry[k]
                          : s.updates[k] == carry_update::average ? average(carry[k], next[k])
                                                                  : conformed(next[k], s.shapes[k]);
            }
            return next;
        };
        dice d(s.seed, false);
        list start, sequences;
        for (size_t k = 0; k < operands.size(); ++k) {
            if (k < carries) {
                start.push_back(operands[k]);
            } else {
                sequences.push_back(sequence_of(operands[k], s.steps, d));
            }
        }
        const naive::array weights = d.values({s.steps}) * (1 / std::max(1.0, static_cast<double>(s.steps)));
        if (scans_) return by_scan(s, step, start, sequences, weights);
        return by_for(step, start, sequences, weights, {operands.begin() + std::ssize(start), operands.end()});
    }

    /// `any_slices` have the shapes of a step's slices.
    [[nodiscard]] list by_for(const step_function& step, list carry, const list& sequences, const naive::array& weights,
                              const list& any_slices) const {
        events_.no_step = events_.no_step || weights.size() == 0;
        list made;
        std::vector<list> history;
        bool has_settled = false;
        for (int64_t t = 0; t < weights.size(); ++t) {
            list slices;
            for (in xs : sequences) slices.push_back(index(xs, 0, t));
            made = history.emplace_back(step(carry, slices));
            has_settled = advance(carry, made);
        }
        // A scan's results have the batch on which they settle, even if the steps end first.
        list ahead = carry;
        while (!has_settled) has_settled = advance(ahead, made = step(ahead, any_slices));
        for (size_t k = 0; k < carry.size(); ++k) {
            const shape now = carry[k].shape(), settled = ahead[k].shape();
            if (broadcasts_to(now, settled) && now[-2] == settled[-2] && now[-1] == settled[-1])
                carry[k] = stretched(carry[k], settled);
        }

        list totals;
        for (size_t k = carry.size(); k < made.size(); ++k) {
            X total = broadcast_to(X(0.0), made[k].shape());
            for (size_t t = 0; t < history.size(); ++t) {
                if (!broadcasts_to(history[t][k].shape(), made[k].shape())) throw ys_do_not_stack();
                total = total + X(history[t][k] * X(weights.elements[t].real()));
            }
            totals.push_back(total);
        }
        return joined(carry, totals);
    }

    /// Moves the carries on, and returns whether all kept their shapes. As in `scan`, one that would lose only leading
    /// axes of extent 1 keeps them.
    bool advance(list& carry, const list& next) const {
        bool kept = true;
        for (size_t k = 0; k < carry.size(); ++k) {
            const shape before = carry[k].shape(), after = next[k].shape();
            const bool is_same = broadcasts_to(after, before) && fits(before, after);
            carry[k] = is_same ? stretched(next[k], before) : next[k];
            kept = kept && is_same;
            events_.carry_grew = events_.carry_grew || after.size() > before.size();
            events_.carry_shrank = events_.carry_shrank || after.size() < before.size();
        }
        return kept;
    }

    /// Whether `s` broadcasts to `whole`, once that has as many axes.
    static bool fits(const shape& s, const shape& whole) {
        for (int axis = -s.rank(); axis < 0; ++axis) {
            if (s[axis] != 1 && (-axis > whole.rank() || s[axis] != whole[axis])) return false;
        }
        return true;
    }
    static bool broadcasts_to(const shape& s, const shape& whole) { return s.rank() <= whole.rank() && fits(s, whole); }

    static list by_scan(const nested_statement& s, const step_function& step, const list& start, const list& sequences,
                        const naive::array& weights) {
        list results;
        if constexpr (!is_naive) {
            results = scanned(static_cast<loop_form>(s.choice), step, start, sequences);
            for (size_t k = start.size(); k < results.size(); ++k) {
                const X weighted = results[k] * along_first_axis(weights, results[k].shape().rank());
                results[k] = index(X(sum(weighted, 0)), 0, 0);
            }
        }
        return results;
    }

    static list scanned(loop_form form, const step_function& step, const list& start, const list& xs) {
        using map = numbered_map;
        using two = std::tuple<X, X>;
        const auto flat = [](const auto& pair) { return joined(list_of(pair.first), list_of(pair.second)); };
        switch (form) {
            case loop_form::single: return {ream::scan([&](in c, in x) { return step({c}, {x})[0]; }, start[0], xs[0])};
            case loop_form::tuples_with_y: {
                const auto body = [&](const two& c, const two& x) {
                    const list next = step(list_of(c), list_of(x));
                    return std::pair{two{next[0], next[1]}, next[2]};
                };
                return flat(ream::scan(body, two{start[0], start[1]}, two{xs[0], xs[1]}));
            }
            case loop_form::maps: {
                const auto body = [&](const map& c, const map& x) { return map_of(step(list_of(c), list_of(x))); };
                return list_of(ream::scan(body, map_of(start), map_of(xs)));
            }
            default: {
                const auto body = [&](const map& c, const map& x) {
                    const list next = step(list_of(c), list_of(x));
                    const auto ys = next.begin() + c.size();
                    return std::pair{map_of({next.begin(), ys}), map_of({ys, next.end()})};
                };
                return flat(ream::scan(body, map_of(start), map_of(xs)));
            }
        }
    }

    /// The rule differentiates the body itself, so the loops and solves in that are in both of its functions.
    [[nodiscard]] list custom(const nested_statement& s, const list& operands) const {
        const naive::array fixed = dice(s.seed, false).values({family_[-2], family_[-1]});
        const auto captured = factorise(s, constant_as<X>(fixed));
        const auto body = [&](const list& x) { return run(s.body, {x, {captured}}, s.results); };
        if constexpr (is_naive) {
            return body(operands);
        } else {
            using map = numbered_map;
            const std::function<map(const map&)> forward = [&](const map& x) { return map_of(body(list_of(x))); };
            const auto backward = [&](const map& y_bar, const map& /*y*/, const map& x) {
                return ream::vjp(forward, x).second(y_bar);
            };
            return list_of(ream::custom_vjp(forward, backward)(map_of(operands)));
        }
    }

    /// Computed, reversed, or one value repeated.
    static X sequence_of(in x, int64_t steps, dice& d) {
        const X one = unsqueeze(x, 0);
        if (d.one_in(6)) return broadcast_to(one, naive::with_extent(one.shape(), 0, steps));
        const X xs = one * along_first_axis(d.values({steps}), one.shape().rank());
        return d.one_in(4) ? X(slice(xs, 0, -1, -steps - 1, -1)) : xs;
    }

    static X along_first_axis(naive::array x, int rank) {
        while (x.shape().rank() < rank) x = unsqueeze(x, -1);
        return constant_as<X>(x);
    }

    /// Summed and broadcast to a shape. Unlike a mean, a sum shows an operand that was wrongly broadcast.
    [[nodiscard]] X conformed(X x, const shape& s) const {
        for (int axis = -x.shape().rank(); axis < 0; ++axis) {
            if (-axis > s.rank() || s[axis] == 1) {
                if (family_[axis] != 1) x = X(sum(x, axis)) * X(share_of(axis));
            }
        }
        while (x.shape().rank() > s.rank()) x = index(x, 0, 0);
        return stretched(x, s);
    }

    static X average(in a, in b) { return X(a + b) * X(0.5); }
    static X stretched(in x, const shape& s) { return x.shape() == s ? x : X(broadcast_to(x, s)); }
    [[nodiscard]] double share_of(int axis) const { return 1 / std::max(1.0, static_cast<double>(family_[axis])); }
    [[nodiscard]] X with_rows(in x) const { return stretched(x, naive::with_extent(x.shape(), -2, family_[-2])); }
    [[nodiscard]] X square(in x) const { return stretched(x, naive::with_matrix(x.shape(), family_[-2], family_[-1])); }

    const random_nest& program_;
    shape family_;
    bool scans_;
    loop_events& events_;
};

}  // namespace test
