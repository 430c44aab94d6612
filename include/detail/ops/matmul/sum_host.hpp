// The host's kernel for `product_sum_op`. In a tile, the sum of the items' products is computed as one longer product,
// Σ Aᵢ Bᵢ = [A₁ A₂ …] [B₁; B₂; …], in each lane.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../host/accumulate.hpp"
#include "../../host/matrix_kernels.hpp"
#include "../../lanes/zero.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct term_tracer {
    /// For a compiled stage: traces one item's product, which goes to the last operand.
    template <class Op>
    static void trace(const lanes::traced_call& call) {
        using V = lanes::lane<T, lanes::traced_width>;
        const product_options& options = static_cast<const Op*>(call.parameters)->options;
        const lanes::frame<V> m{call.data, call.layouts, call.count};
        const lanes::matrix<V> term = m[m.count - 1];
        lanes::matmul(m[Op::a], m[Op::b], term, options.negate, options.kept);
        if (m.count - 1 > Op::cotangent) lanes::clear_lanes(term, lanes::all_zero(m[Op::cotangent]));
    }
};

template <class T>
class product_sum final : public lane_sum<T> {
    using op = product_sum_op<T>;

public:
    explicit product_sum(binding& b)
        : lane_sum<T>(b.output(), b.width, b.memory), options_(b.n.parameters<op>().options), width_(b.width) {
        strided_layout layouts[most_operands];
        std::copy(b.operands.begin(), b.operands.end(), layouts);
        for (std::int64_t& stride : layouts[std::ssize(b.operands) - 1].stride) stride *= this->sums;
        const std::span<const strided_layout> operands(layouts, std::ssize(b.operands));
        const axis_set axes = b.n.parameters<op>().axes;
        kept_ = loop_nest(operands, ~matrix_axes & ~axes, 1, b.memory);
        summed_ = loop_nest(operands, axes, 1, b.memory);
        std::transform(operands.begin(), operands.end(), layouts_, matrices_of);
    }

    [[nodiscard]] std::int64_t state_bytes() const noexcept override {
        const lanes::matrix_layout &a = layouts_[op::a], &b = layouts_[op::b];
        return lane_sum<T>::state_bytes() + ((a.rows + b.cols) * a.cols * width_ * bytes + 63) / 64 * 64 +
               a.rows * b.cols * 64;
    }

    void run(tile& t) const override {
        char* at[most_operands];
        kept_.start(t, at);
        at[kept_.operands - 1] += this->state;
        std::int64_t position[most_loops] = {}, trips = 0;
        do {
            add_products(at, t);
            // Flush the running sums now and then, since they stay accurate for only so many terms.
            if (++trips % trips_per_flush == 0) this->flush(t);
        } while (summed_.advance(0, position, at));
        trips > 1 ? this->flush(t) : this->flush_when_due(t);
    }

private:
    static constexpr int most_operands = 4;
    static constexpr std::int64_t bytes = sizeof(T), trips_per_flush = 16;

    void add_products([[maybe_unused]] char** at, [[maybe_unused]] const tile& t) const {
#ifndef __CUDA_ARCH__
        char* const room = t.scratch + this->state + lane_sum<T>::state_bytes();
        std::int64_t position[most_loops] = {};
        do {
            width_ == 1 ? add_product<T>(at, room, 1)
                        : add_product<lanes::lane<T, lanes::native_width<T>>>(at, room, t.valid);
        } while (kept_.advance(0, position, at));
#endif
    }

    template <class V>
    void add_product(char* const* at, char* room, std::int64_t valid) const {
        using lanes::any;
        using lanes::select;
        constexpr std::int64_t count = lanes::width_of<V>, size = sizeof(V);
        const std::int64_t m = layouts_[op::a].rows, n = layouts_[op::b].cols, inner = layouts_[op::a].cols;
        const std::int64_t terms = (valid + count - 1) / count * inner;
        lanes::matrix<V> left{room, m, terms, size, m * size}, right{left.at(0, terms), terms, n, n * size, size};
        const lanes::matrix<V> product{right.at(terms, 0), m, n, n * size, size};
        const lanes::frame<V> first{at, layouts_, kept_.operands};
        const auto operand = [&](int k, std::int64_t item) {
            lanes::matrix<V> x = first[k];
            x.data += item * bytes;
            return x;
        };
        const auto left_out = [&](std::int64_t item) __attribute__((always_inline)) {
            constexpr T lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
            const auto spare = lanes::load<V>(lane_numbers) >= lanes::as_lane<V>(valid - item);
            return first.count == most_operands ? spare || lanes::all_zero(operand(op::cotangent, item), !spare)
                                                : spare;
        };
        // If A is a column and no item is left out, the tile already holds the factors of the long product.
        bool in_place = inner == 1;
        for (std::int64_t item = 0; item < valid && in_place; item += count) in_place = !any(left_out(item));
        if (in_place) {
            left = {at[op::a], m, terms, layouts_[op::a].row_stride, size};
            right = {at[op::b], terms, n, size, layouts_[op::b].col_stride};
        }
        for (std::int64_t item = 0, term = 0; item < valid && !in_place; item += count, term += inner) {
            const auto zero = left_out(item);
            const lanes::matrix<V> a = operand(op::a, item), b = operand(op::b, item);
            for (std::int64_t k = 0; k < inner; ++k) {
                for (std::int64_t i = 0; i < m; ++i) left.set(i, term + k, select(zero, V(0), a(i, k)));
                for (std::int64_t j = 0; j < n; ++j) right.set(term + k, j, select(zero, V(0), b(k, j)));
            }
        }
        lanes::matmul(left, right, product, options_.negate, options_.kept);
        const lanes::matrix<V> running = first[first.count - 1];
        for (std::int64_t i = 0; i < m; ++i) {
            const std::int64_t end = options_.kept == lanes::part::lower ? std::min(i + 1, n) : n;
            for (std::int64_t j = 0; j < end; ++j) running.set(i, j, running(i, j) + product(i, j));
        }
    }

    /// Loops over the axes of the batch that are not lane axes: those that the result keeps, and those that are summed.
    loop_nest kept_, summed_;
    lanes::matrix_layout layouts_[most_operands] = {};
    product_options options_;
    std::int64_t width_;
};

}  // namespace ream::inline REAM_TARGET::detail::host

template <class T>
struct ream::detail::kernel<ream::detail::product_sum_op<T>, ream::host_space>
    : host::traced_by<product_sum_op<T>, host::term_tracer<T>> {
    static void bind(void* binding) {
        auto& b = *static_cast<host::binding*>(binding);
        b.steps.append(b.total = b.memory.make<host::product_sum<T>>(b));
    }
};
