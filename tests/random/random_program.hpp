// A seeded program over three strided inputs, which lie in one buffer and may overlap.
#pragma once

#include <array>
#include <string>

#include "random_operations.hpp"

namespace test {

template <class T>
class random_program {
    using int64_t = std::int64_t;
    using naives = std::vector<naive::array>;

public:
    static constexpr std::size_t arity = 3;

    random_program(unsigned seed) : dice_(seed, ream::detail::is_complex<T>) {
        const ream::shape family = random_shape();
        for (naive::layout& input : inputs) input = random_layout(relative_of(family), true);
        buffer = dice_.values({buffer_size_});
        for (const naive::layout& input : inputs) values.push_back(gather(buffer, input));
        const int64_t length = dice_.among({1, 2, 3, 5, 8, 12});
        while (std::ssize(instructions_) < length) try_instruction(6 * family.size() + 200);
        outputs = {values.size() - 1, recent(), any()};

        const ream::shape result = values.back().shape();
        const bool in_place = inputs[0].extents == result && !repeats(inputs[0]) && dice_.one_in(2);
        destination = in_place ? inputs[0] : random_layout(result, false);
        buffer = concat(buffer, dice_.values({buffer_size_ - buffer.size()}), 0);
    }

    /// Appends the result of each instruction to the inputs.
    template <class X>
    [[nodiscard]] std::vector<X> run(std::vector<X> all) const {
        for (const instruction& next : instructions_) all.push_back(apply(next, all));
        return all;
    }

    /// The first of the values that the result depends on in which a matrix fails, or null.
    [[nodiscard]] const naive::array* first_failure() const {
        std::vector<bool> needed(values.size());
        needed.back() = true;
        const naive::array* first = nullptr;
        for (std::size_t k = values.size() - 1; k >= arity; --k) {
            if (!needed[k]) continue;
            const instruction& made = instructions_[k - arity];
            needed[made.a] = needed[made.b] = true;
            if (std::any_of(values[k].elements.begin(), values[k].elements.end(), naive::is_nan)) first = &values[k];
        }
        return first;
    }

    [[nodiscard]] std::string text() const {
        using ream::detail::text_of;
        std::string lines;
        for (std::size_t k = 0; k < values.size(); ++k) {
            lines += text_of("\n  x", k, " ", values[k].shape(), " = ");
            if (k < arity) {
                lines += text_of("offset ", inputs[k].offset, ", strides");
                for (const int64_t stride : inputs[k].strides) lines += text_of(" ", stride);
            } else {
                const instruction& made = instructions_[k - arity];
                lines += text_of(operations<naive::array>()[made.operation].name, ": x", made.a, ", x", made.b);
            }
        }
        return lines + text_of("\n  outputs: x", outputs[0], ", x", outputs[1], ", x", outputs[2]);
    }

    naive::array buffer;
    std::array<naive::layout, arity> inputs;
    /// Where the last value may be assigned.
    naive::layout destination;
    /// By the naive evaluator: the inputs, then the result of each instruction.
    naives values;
    std::array<std::size_t, 3> outputs{};

private:
    struct instruction {
        std::size_t operation, a, b;
        unsigned seed;
        double scale = 1;
    };

    template <class X>
    static const auto& operations() {
        return random_operations<X, T>::all();
    }

    template <class X>
    static X apply(const instruction& next, const std::vector<X>& all) {
        const auto& op = operations<X>()[next.operation];
        dice d(next.seed, ream::detail::is_complex<T>);
        const X result = op.unary ? op.unary(all[next.a], d) : op.binary(all[next.a], all[next.b], d);
        return next.scale == 1 ? result : X(result * next.scale);
    }

    std::size_t any() { return static_cast<std::size_t>(dice_.below(std::ssize(values))); }
    std::size_t recent() { return values.size() - 1 - static_cast<std::size_t>(dice_.among({0, 0, 1, 2})); }

    /// Leaves out what grows too large, and matrices that are partly NaN, since kernels may spread that as they like.
    void try_instruction(int64_t most_elements) {
        const auto& table = operations<naive::array>();
        instruction next{static_cast<std::size_t>(dice_.below(std::ssize(table))), recent(), any(),
                         static_cast<unsigned>(dice_.below(1 << 27))};
        if (table[next.operation].unary) next.b = next.a;
        const naive::array result = apply(next, values);
        const ream::shape& s = result.shape();
        const naive::integers counts = nan_counts(result);
        const auto is_partial = [&](int64_t count) { return count != 0 && count != s[-2] * s[-1]; };
        if (s.rank() > 5 || s.size() > most_elements || std::any_of(counts.begin(), counts.end(), is_partial)) return;
        for (const double size = largest(result); size * next.scale > 2;) next.scale /= 2;
        instructions_.push_back(next);
        values.push_back(next.scale == 1 ? result : result * next.scale);
    }

    /// Mostly small. A few are long enough for threads, or large enough for LAPACK.
    ream::shape random_shape() {
        const int64_t n = dice_.among({1, 2, 2, 3, 3, 3, 4, 5});
        const int64_t m = dice_.one_in(3) ? 1 + dice_.below(5) : n;
        if (dice_.one_in(400)) return {dice_.among({1, 2}), 2500 + dice_.below(500), 3, 3};
        if (dice_.one_in(400)) return {dice_.among({1, 2, 4}), 65, 65 + dice_.below(3)};
        if (dice_.one_in(40)) return {dice_.among({1, 3, 5, 9}), n + 7, m + 7};
        if (dice_.one_in(40)) return naive::with_extent({5, n, m}, dice_.below(3), 0);
        switch (dice_.below(8)) {
            case 0: return {n, m};
            case 1: return {dice_.among({2, 3, 4}), dice_.among({2, 5, 17}), n, m};
            case 2: return {dice_.among({4, 16}), dice_.among({1, 3}), n, m};
            case 3: return {2, dice_.among({1, 3}), dice_.among({2, 4}), n, m};
            case 4: return {dice_.among({16, 17, 33, 131}), std::min<int64_t>(n, 3), std::min<int64_t>(m, 3)};
            default: return {dice_.among({1, 3, 4, 7, 8, 9, 15}), n, m};
        }
    }

    /// The same shape, or one that broadcasts to it.
    ream::shape relative_of(const ream::shape& family) {
        ream::shape s;
        for (auto axis = dice_.one_in(5) ? dice_.below(family.rank() - 1) : 0; axis < family.rank(); ++axis)
            s.push_back(dice_.one_in(8) ? 1 : family[axis]);
        return s;
    }

    /// Half are row-major. The rest have their axes in any order, reversed, with gaps or, for an input, repeated.
    naive::layout random_layout(const ream::shape& s, bool may_repeat) {
        const bool plain = dice_.one_in(2);
        naive::integers order = dice_.order(s.rank());
        if (plain) std::sort(order.rbegin(), order.rend());
        const int64_t start = dice_.one_in(3) ? dice_.below(buffer_size_) : buffer_size_;
        naive::layout where{s, order, start};
        int64_t span = 1;
        for (const int64_t axis : order) {
            const int64_t step = plain ? 1 : may_repeat && dice_.one_in(12) ? 0 : dice_.among({1, 1, 1, -1, 2});
            const int64_t reach = std::abs(step) * span * std::max<int64_t>(s[axis] - 1, 0);
            where.strides.data()[axis] = step * span;
            where.offset += step < 0 ? reach : 0;
            span += reach + (plain ? 0 : dice_.among({0, 0, 1}));
        }
        buffer_size_ = std::max(buffer_size_, start + span);
        return where;
    }

    static bool repeats(const naive::layout& where) {
        return std::count(where.strides.begin(), where.strides.end(), 0);
    }

    dice dice_;
    int64_t buffer_size_ = 0;
    std::vector<instruction> instructions_;
};

}  // namespace test
