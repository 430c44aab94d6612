// A seeded program in which loops, factorisations and custom rules nest. Every value broadcasts to one shape, the
// family, so any statement takes any value, and a carry can grow and shrink without a clash.
#pragma once

#include <string>
#include <vector>

#include "random_factorisations.hpp"

namespace test {

/// What a step does to one carry, given a value of its body. With any mix of these the shapes settle.
enum class carry_update { keep, average, replace };

/// The forms of the carry, xs and y: one value, a tuple of two, or a map.
enum class loop_form { single, tuples_with_y, maps, maps_with_ys };

enum class arithmetic { add, subtract, multiply, sine, formula, transpose, matmul, reduce, count };

/// Each statement appends its results to the values in scope, which are numbered. A body sees all that precede it.
struct nested_statement {
    enum class kind {
        /// Of two operands; `choice` is an `arithmetic`.
        compute,
        /// Appends no value, but a factorisation: row `choice` of their table.
        factorise,
        /// Applies factorisation `choice` of those in scope.
        apply,
        /// The operands start the carries, and then give the sequences. `choice` is a `loop_form`. The body is handed
        /// the carries and the slices, and its results are one for each carry, then the ys.
        loop,
        /// The body is a `custom_vjp`. It sees only the operands, and factorisation `choice` of a constant.
        custom
    };

    kind is;
    std::size_t choice = 0;
    std::vector<std::size_t> operands{}, results{};
    /// What a reduction gives; or for each carry of a loop, the shape that `replace` gives it.
    std::vector<ream::shape> shapes{};
    std::vector<nested_statement> body{};
    std::vector<carry_update> updates{};
    std::int64_t steps = 0;
    unsigned seed = 0;
};

class random_nest {
    using int64_t = std::int64_t;
    using size_t = std::size_t;
    using kind = nested_statement::kind;

public:
    explicit random_nest(unsigned seed) : dice_(seed, false), is_long_(dice_.one_in(500)), family(random_family()) {
        for (int k = 0; k < 3; ++k) inputs.push_back(dice_.values(relative()));
        scope known{inputs.size(), 0};
        statements = block(known, {0, is_long_ ? 1 : dice_.among({1, 2, 2, 3}), 1}, true);
        outputs = {known.values - 1, recent(known), recent(known)};
    }

    [[nodiscard]] std::string text() const {
        std::string lines = ream::detail::text_of("\n  family ", family);
        for (size_t k = 0; k < inputs.size(); ++k) lines += ream::detail::text_of("\n  x", k, " ", inputs[k].shape());
        return lines + text_of(statements, {inputs.size(), 0}, "\n  ") + "\n  outputs" + names(outputs);
    }

private:
    dice dice_;
    /// Has a loop whose carries take enough memory for its gradient to go by segments.
    bool is_long_;

public:
    ream::shape family;
    std::vector<naive::array> inputs;
    std::vector<nested_statement> statements;
    std::vector<size_t> outputs;
    /// The most loops and custom rules that lie round a statement.
    int64_t depth = 0;
    /// How often a loop applies a factorisation that was made outside it.
    int captured_factorisations = 0;

private:
    /// How many of each there are, and how many of the factorisations lie outside the innermost loop.
    struct scope {
        size_t values, factorisations, captured = 0;
    };
    struct level {
        int64_t depth, deepest;
        /// How often a plain loop runs a statement here.
        int64_t repeats;
    };

    ream::shape random_family() {
        if (is_long_) return {dice_.among({1000, 1003}), 3, 3};
        if (dice_.one_in(1000)) return {66, 66};
        // Up to 8 rows, `solve` has a kernel of its own.
        const int64_t n = dice_.one_in(20) ? 8 + dice_.below(3) : dice_.among({1, 2, 2, 3, 3, 4});
        if (n > 4) return {dice_.among({1, 2}), n, n};
        switch (dice_.below(8)) {
            case 0: return {n, n};
            case 1: return {2, dice_.among({1, 3}), n, n};
            case 2: return {dice_.among({0, 9, 17, 33}), std::min<int64_t>(n, 2), std::min<int64_t>(n, 2)};
            default: return {dice_.among({1, 2, 3, 5}), n, n};
        }
    }

    /// The family, or a shape that broadcasts to it.
    ream::shape relative() {
        if (is_long_ ? !dice_.one_in(4) : dice_.one_in(3)) return family;
        ream::shape s;
        for (auto axis = dice_.below(family.rank() - 1); axis < family.rank(); ++axis)
            s.push_back(dice_.one_in(4) ? 1 : family[axis]);
        return s;
    }

    size_t below(size_t count) { return static_cast<size_t>(dice_.below(static_cast<int64_t>(count))); }
    size_t recent(const scope& known) { return known.values - 1 - below(std::min<size_t>(known.values, 3)); }
    size_t any_factorisation() { return below(random_factorisation::all().size()); }

    std::vector<nested_statement> block(scope& known, const level& here, bool must_nest) {
        depth = std::max(depth, here.depth);
        std::vector<nested_statement> made;
        const int64_t length = 1 + dice_.below(3), nesting_at = must_nest ? dice_.below(length) : -1;
        for (int64_t k = 0; k < length; ++k) {
            if (dice_.one_in(known.factorisations == 0 ? 1 : 4)) {
                made.push_back({kind::factorise, any_factorisation(), {below(known.values)}});
                ++known.factorisations;
            }
            const bool nests = k == nesting_at || (here.depth < here.deepest && dice_.one_in(8));
            const bool loops = here.depth + 1 == here.deepest ? !dice_.one_in(5) || here.depth == 0 : !dice_.one_in(4);
            made.push_back(!nests ? simple(known) : loops ? loop(known, here) : custom(known, here));
            known.values += std::max<size_t>(made.back().results.size(), 1);
        }
        return made;
    }

    nested_statement simple(const scope& known) {
        const size_t a = dice_.one_in(2) ? known.values - 1 : recent(known);
        if (dice_.one_in(2)) {
            const size_t which = below(known.factorisations);
            captured_factorisations += which < known.captured ? 1 : 0;
            return {kind::apply, which, {a}};
        }
        return {
            kind::compute, below(static_cast<size_t>(arithmetic::count)), {a, below(known.values)}, {}, {relative()}};
    }

    nested_statement loop(const scope& outside, const level& here) {
        nested_statement made{kind::loop, below(4)};
        made.seed = static_cast<unsigned>(dice_.below(1 << 27));
        made.steps = is_long_ ? 16 + dice_.below(4) : here.repeats > 3 ? 2 : dice_.among({1, 2, 2, 3, 3, 4, 6});
        if (dice_.one_in(16)) made.steps = 0;
        const auto form = static_cast<loop_form>(made.choice);
        const auto count = [&](size_t most) {
            return form == loop_form::single ? 1 : form == loop_form::tuples_with_y ? 2 : 1 + below(most);
        };
        const size_t carries = count(3), sequences = count(2);
        const size_t ys = form == loop_form::tuples_with_y ? 1 : form == loop_form::maps_with_ys ? count(2) : 0;
        for (size_t k = 0; k < carries + sequences; ++k)
            made.operands.push_back(k == 0 ? recent(outside) : below(outside.values));

        scope known{outside.values + carries + sequences, outside.factorisations, outside.factorisations};
        made.body = {{kind::compute, below(3), {outside.values + below(carries), known.values - 1 - below(sequences)}}};
        ++known.values;
        const level inner{here.depth + 1, here.deepest, here.repeats * made.steps};
        for (nested_statement& next : block(known, inner, inner.depth < inner.deepest))
            made.body.push_back(std::move(next));
        for (size_t k = 0; k < carries + ys; ++k) {
            // So a result may also be another carry, a slice or a captured value.
            made.results.push_back(k == 0 ? known.values - 1 : dice_.one_in(3) ? below(known.values) : recent(known));
            if (k >= carries) continue;
            made.shapes.push_back(relative());
            const bool is_kept = dice_.one_in(k == 0 ? 16 : 4);
            made.updates.push_back(is_kept           ? carry_update::keep
                                   : dice_.one_in(2) ? carry_update::average
                                                     : carry_update::replace);
        }
        return made;
    }

    nested_statement custom(const scope& outside, const level& here) {
        nested_statement made{kind::custom, any_factorisation(), {below(outside.values), recent(outside)}};
        made.seed = static_cast<unsigned>(dice_.below(1 << 27));
        scope known{made.operands.size(), 1};
        const level inner{here.depth + 1, here.deepest, here.repeats * 2};
        made.body = block(known, inner, inner.depth < inner.deepest);
        made.results = {known.values - 1};
        if (dice_.one_in(3)) made.results.push_back(recent(known));
        return made;
    }

    static std::string names(const std::vector<size_t>& values) {
        std::string line;
        for (const size_t k : values) line += " x" + std::to_string(k);
        return line;
    }

    static std::string text_of(const std::vector<nested_statement>& block, scope known, const std::string& margin) {
        using ream::detail::text_of;
        const char* const computations[] = {"add",     "subtract",  "multiply", "sine",
                                            "formula", "transpose", "matmul",   "reduce"};
        const char* const forms[] = {"single values", "tuples", "maps", "maps"};
        const char* const updates[] = {"keep", "average", "replace"};
        std::string lines;
        for (const nested_statement& s : block) {
            const std::string operands = ":" + names(s.operands);
            lines += margin;
            if (s.is == kind::factorise) {
                lines +=
                    text_of("f", known.factorisations++, " = ", random_factorisation::all()[s.choice].name, operands);
                continue;
            }
            lines += text_of("x", known.values, s.results.size() > 1 ? "… = " : " = ");
            if (s.is == kind::compute) {
                lines += computations[s.choice] + operands;
            } else if (s.is == kind::apply) {
                lines += text_of("f", s.choice, operands);
            } else if (s.is == kind::loop) {
                lines += text_of("scan of ", s.steps, " steps over ", forms[s.choice], operands);
                lines += random_nest::text_of(s.body, {known.values + s.operands.size(), known.factorisations},
                                              margin + "  ");
            } else {
                lines += text_of("custom_vjp with f0 = ", random_factorisation::all()[s.choice].name, operands);
                lines += random_nest::text_of(s.body, {s.operands.size(), 1}, margin + "  ");
            }
            if (!s.results.empty()) lines += margin + "  gives" + names(s.results);
            for (const carry_update update : s.updates) lines += text_of(" ", updates[static_cast<int>(update)]);
            for (const ream::shape& shape : s.shapes) lines += text_of(" ", shape);
            known.values += std::max<size_t>(s.results.size(), 1);
        }
        return lines;
    }
};

}  // namespace test
