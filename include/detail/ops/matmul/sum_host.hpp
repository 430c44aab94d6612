// The sum of a matrix product over the items of a tile, as one longer product. It is the gradient of anything that a
// batch shares, and this way no item's product is ever stored.
#pragma once

#include <cstdint>

#include "../guards/kernel.hpp"
#include "op.hpp"
#include "../../host/accumulate.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Operands: A, B, the sum, and the cotangent of a `zero_guard` around the product, if there is one.
template <class T>
class product_sum final : public lane_sum<T> {
public:
    static constexpr int most_operands = 4;

    explicit product_sum(binding& b)
        : lane_sum<T>(b.operands[2], b.width, b.memory),
          batch_(b.operands, ~matrix_axes, 1, b.memory),
          options_(b.n.parameters<matmul_op<T>>().options),
          width_(b.width) {
        for (std::int64_t k = 0; k < b.operands.count; ++k) {
            const tensor& t = b.operands[k];
            layouts_[k] = {t.extent[row_axis], t.extent[column_axis], t.stride[row_axis], t.stride[column_axis]};
        }
    }

    [[nodiscard]] std::int64_t state_bytes() const noexcept override {
        const lanes::matrix_layout &a = layouts_[0], &b = layouts_[1];
        return lane_sum<T>::state_bytes() + (a.rows + b.cols) * a.cols * width_ * bytes + a.rows * b.cols * 64;
    }

    void run(tile& t) const override {
        char* at[most_operands];
        batch_.start(t, at);
        at[2] += this->state;
        std::int64_t position[most_loops] = {};
        do {
            add_product(at, t.scratch + this->state + lane_sum<T>::state_bytes(), t.valid);
        } while (batch_.advance(0, position, at));
        this->flush_when_due(t);
    }

private:
    static constexpr std::int64_t bytes = sizeof(T);

    void add_product([[maybe_unused]] char* const* at, [[maybe_unused]] char* room,
                     [[maybe_unused]] std::int64_t valid) const {
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        constexpr std::int64_t count = lanes::width_of<V>, size = sizeof(V);
        const std::int64_t m = layouts_[0].rows, n = layouts_[1].cols, inner = layouts_[0].cols;
        const std::int64_t terms = (valid + count - 1) / count * inner;
        lanes::matrix<V> left{room, m, terms, size, m * size}, right{left.at(0, terms), terms, n, n * size, size};
        const lanes::matrix<V> product{right.at(terms, 0), m, n, n * size, size};
        const lanes::frame<V> first{at, layouts_, batch_.operands};
        const auto operand = [&](int k, std::int64_t item) {
            lanes::matrix<V> x = first[k];
            x.data += item * bytes;
            return x;
        };
        const auto left_out = [&](std::int64_t item) __attribute__((always_inline)) {
            constexpr T lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
            const auto spare = lanes::load<V>(lane_numbers) >= lanes::as_lane<V>(valid - item);
            return first.count > 3 ? spare || lanes::still_zero(!spare, operand(3, item)) : spare;
        };
        // The packs of a column already lie as the terms of a sum do.
        bool in_place = inner == 1;
        for (std::int64_t item = 0; item < valid && in_place; item += count) in_place = !any(left_out(item));
        if (in_place) {
            left = {at[0], m, terms, layouts_[0].row_stride, size};
            right = {at[1], terms, n, size, layouts_[1].col_stride};
        }
        for (std::int64_t item = 0, term = 0; item < valid && !in_place; item += count, term += inner) {
            const auto zero = left_out(item);
            const lanes::matrix<V> a = operand(0, item), b = operand(1, item);
            for (std::int64_t k = 0; k < inner; ++k) {
                for (std::int64_t i = 0; i < m; ++i) left.set(i, term + k, select(zero, V(0), a(i, k)));
                for (std::int64_t j = 0; j < n; ++j) right.set(term + k, j, select(zero, V(0), b(k, j)));
            }
        }
        lanes::matmul(left, right, product, options_.negate, options_.kept);
        const lanes::matrix<V> running = first[2];
        for (std::int64_t i = 0; i < m; ++i) {
            const std::int64_t end = options_.kept == lanes::part::lower ? std::min(i + 1, n) : n;
            for (std::int64_t j = 0; j < end; ++j) running.set(i, j, running(i, j) + product(i, j));
        }
#endif
    }

    loop_nest batch_;
    lanes::matrix_layout layouts_[most_operands] = {};
    product_options options_;
    std::int64_t width_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
