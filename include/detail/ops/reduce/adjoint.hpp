// Adjoints of the reductions.
#pragma once

#include "../../autodiff/generic.hpp"
#include "../../autodiff/rule.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The cotangent that the entries tied for an extreme share. `ties` counts them.
template <class T>
struct shared_cotangent_op : composite_op<T> {
    static constexpr const char* name = "shared_cotangent";
    enum slot : int { shares, x, ties, y };
};

/// An extreme has a kink at a tie, which no derivative shows. So the probes that check a pole move it, in proportion to
/// `size` if there is one.
template <class T, class Space>
probe_site& add_tie_site(backward_step& step, const value& ties, const value& size) {
    const auto& algebra = cotangents_of<T, Space>::algebra;
    const value others = algebra.add(ties, value_as<T, Space>(-1));
    probe_site& site = step.sweep.sites->emplace_back(probe_site{value(step.n, 0), step.cotangents[0], &algebra});
    site.step(probe::moduli_check) = site.step(probe::spectra_check) = size ? algebra.scale(size, others) : others;
    return site;
}

// The checks also move the shares, and share a change of the cotangent unevenly.
template <class T, class Space>
struct rule<shared_cotangent_op<T>, Space> {
    static void apply(backward_step& step) {
        using op = shared_cotangent_op<T>;
        const auto& algebra = cotangents_of<T, Space>::algebra;
        const value &ties = step.input(op::ties), &shares = step.input(op::shares), &h = step.cotangents[0];
        if (step.sweep.sites == nullptr || !step.wants(op::x)) {
            // Transposed twice, this is the cotangent again.
            const value marked = make_composite_node<Space, true>(op{}, {h}, {h, step.input(op::x), ties});
            if (step.wants(op::shares)) step.sums[op::shares]->add(algebra, marked);
            return;
        }
        const value ones = make_constant(value_as<T, Space>(full<T>(shares.shape(), 1)));
        const value uneven = algebra.scale(make_generic(shares.type(), step.sweep.sites->size()),
                                           algebra.add(ties, value_as<T, Space>(-1)));
        add_tie_site<T, Space>(step, ties, shares).in_checks = {ones, algebra.add(uneven, value_as<T, Space>(1))};
        if (step.wants(op::shares)) step.sums[op::shares]->add(algebra, algebra.scale(h, ones));
    }
};

template <class Function, class T, class Space>
struct rule<reduce_op<Function, T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto x = b.input(0);
        if constexpr (reduce_op<Function, T>::is_sum) {
            b.add(0, broadcast_to(b.cotangent(), x.shape()));
        } else {
            // The entries that tie for the extreme share its cotangent evenly.
            const auto chosen = stop_gradient(where(x == b.output() || isnan(x), T(1), T(0)));
            const auto ties = reduce<lanes::add_fn, T>(chosen, b.template op<reduce_op<Function, T>>().axes);
            const value shares = to_value<Space>(where(chosen != 0, b.cotangent() / ties, 0));
            if (step.sweep.sites != nullptr) add_tie_site<T, Space>(step, to_value<Space>(ties), {});
            b.add(0, term<T, Space, true>(make_composite_node<Space, true>(
                         shared_cotangent_op<T>{}, {shares}, {shares, step.input(0), to_value<Space>(ties)})));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail
