// Adjoints of the operations that move elements: each is the opposite move.
#pragma once

#include "../../ream/core/take.hpp"
#include "../ops/triangle/op.hpp"
#include "../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<view_op<T>, Space> {
    static void apply(backward_step& step) {
        const auto& algebra = cotangents_of<T, Space>::algebra;
        const shape& base = step.input(0).shape();
        if (step.cotangents[0].shape().size() == 0) return;
        const axis_map& map = step.n.parameters<axis_map>();
        const value g = reduce_value<lanes::add_fn, T, Space, true>(step.cotangents[0], ~map.drivers());
        if (map.covers(base, g.shape())) {
            step.sums[0]->add(algebra, view_value<T, Space, true>(g, {map.inverse(), base}));
        } else {
            step.sums[0]->add(algebra, piece{g, map});
        }
    }
};

template <class T, bool OntoFirst, class Space>
struct rule<scatter_op<T, OntoFirst>, Space> {
    static void apply(backward_step& step) {
        const auto& header = step.n.parameters<scatter_header>();
        for (std::int64_t i = 0; i < step.sums.count; ++i) {
            if (!step.wants(i)) continue;
            const view_recipe part{header.place(i), step.input(i).shape()};
            step.sums[i]->add(cotangents_of<T, Space>::algebra, view_value<T, Space, true>(step.cotangents[0], part));
        }
    }
};

template <class T, class Space>
struct rule<reshape_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        b.add(0, reshape(b.cotangent(), b.input(0).shape()));
    }
};

template <class T, bool Adds, class Space>
struct rule<take_op<T, Adds>, Space> {
    static void apply(backward_step& step) {
        const int axis = step.n.parameters<take_op<T, Adds>>().axis;
        const std::int64_t length = extent(step.input(0).shape(), axis);
        // An index may repeat any number of times, and its cotangents are added one by one: hence the wider type.
        using wide = std::conditional_t<Adds, T, promoted_t<T, double>>;
        const backward<T, Space> b(step);
        const value g = value_as<wide, Space>(b.cotangent());
        b.add(0, cast<T>(
                     term<wide, Space, true>(indexed_value<wide, Space, true, !Adds>(g, step.input(1), axis, length))));
    }
};

template <class T, class Space>
struct rule<triangle_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto& op = b.template op<triangle_op<T>>();
        b.add(0, triangle("grad", b.cotangent(), op.kept, op.offset));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
