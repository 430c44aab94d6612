// Orders vector instructions so that few values are alive at once, and repeats them for each pack.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../../base/arena.hpp"
#include "vector_program.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// Orders the instructions between one barrier, which is a call or the edge of a loop, and the next. Stores, doubts and
/// probes ask in turn for the values that they need, so each value is computed late. But an instruction that frees a
/// register, or gives no value, runs as soon as its operands are ready.
class scheduler {
public:
    /// The new order. It leaves out dead instructions and `memory` operands, and has 0 for a probe merged into another.
    pooled_vector<id> order;

    [[gnu::noinline]] explicit scheduler(const vector_program& p) : p_(p), states_(memory_.make_span<state>(p.end())) {
        find_users();
        order.reserve(p.code.size());
        for (id begin = 1; begin < p.end(); begin = end_ + 1) {
            for (end_ = begin; end_ < p.end() && !p[end_].is_barrier();) ++end_;
            for (const bool gives_value : {false, true}) {
                for (id x = begin; x < end_; ++x) {
                    if (p[x].gives_value() == gives_value && is_waiting(x)) demand(x);
                }
            }
            if (end_ < p.end()) order.push_back(end_);
        }
        pair_probes();
    }

    /// The earlier probe that was merged into this probe, or 0.
    [[nodiscard]] id partner_of(id probe) const noexcept { return states_[probe].partner; }

private:
    struct state {
        std::span<id> users;
        id users_left, partner;
        bool is_live, is_done;
    };

    [[nodiscard]] bool is_waiting(id x) const noexcept { return states_[x].is_live && !states_[x].is_done; }

    [[gnu::noinline]] void find_users() {
        for (id x = p_.end() - 1; x > 0; --x) {
            state& s = states_[x];
            s.is_live = s.users_left > 0 || !p_[x].gives_value();
            s.is_done = p_[x].what == mnemonic::memory;
            s.users = memory_.make_span<id>(s.users_left).first(0);
            if (s.is_live) p_[x].for_each_operand([&](id operand) { ++states_[operand].users_left; });
        }
        for (id x = 1; x < p_.end(); ++x) {
            if (!states_[x].is_live) continue;
            p_[x].for_each_operand([&](id operand) { extend(states_[operand].users) = x; });
        }
    }

    /// Schedules `root` after all that it needs: depth first, and the earliest operand first.
    [[gnu::noinline]] void demand(id root) {
        for (wanted_.push_back(root); !wanted_.empty();) {
            const id x = wanted_.back();
            id earliest = x;
            p_[x].for_each_operand(
                [&](id operand) { earliest = is_waiting(operand) ? std::min(earliest, operand) : earliest; });
            if (earliest != x) {
                wanted_.push_back(earliest);
                continue;
            }
            wanted_.pop_back();
            candidates_.clear();
            if (is_waiting(x)) run(x);
            // The list may grow during this loop, since `run` adds candidates.
            for (std::size_t k = 0; k < candidates_.size(); ++k) {
                if (is_eager(candidates_[k])) run(candidates_[k]);
            }
        }
    }

    [[gnu::noinline]] void run(id x) {
        states_[x].is_done = true;
        order.push_back(x);
        const auto consider_users = [&](id value) {
            for (const id user : states_[value].users) {
                if (user < end_ && is_waiting(user)) candidates_.push_back(user);
            }
        };
        p_[x].for_each_operand([&](id operand) {
            if (--states_[operand].users_left == 1 && p_[operand].what != mnemonic::memory) consider_users(operand);
        });
        consider_users(x);
    }

    [[nodiscard, gnu::noinline]] bool is_eager(id x) const {
        const vector_instruction& v = p_[x];
        bool is_ready = is_waiting(x) && v.what != mnemonic::function, frees = !v.gives_value();
        v.for_each_operand([&](id operand) {
            const int own_uses = (v.a == operand ? 1 : 0) + (v.b == operand ? 1 : 0) + (v.c == operand ? 1 : 0);
            is_ready = is_ready && states_[operand].is_done;
            frees = frees || (states_[operand].users_left <= own_uses && p_[operand].what != mnemonic::memory);
        });
        return is_ready && frees;
    }

    /// Merges nearby probes in pairs, since one product can probe two numbers.
    [[gnu::noinline]] void pair_probes() {
        constexpr std::size_t longest_wait = 24;
        std::size_t single = 0;
        for (std::size_t k = 1; k < order.size(); ++k) {
            const mnemonic what = p_[order[k]].what;
            if (what == mnemonic::function || what >= mnemonic::call) single = 0;
            if (what != mnemonic::probe) continue;
            const bool pairs = single != 0 && k - single <= longest_wait;
            if (pairs) states_[order[k]].partner = std::exchange(order[single], 0);
            single = pairs ? 0 : k;
        }
    }

    const vector_program& p_;
    arena memory_;
    std::span<state> states_;
    pooled_vector<id> wanted_, candidates_;
    /// The position of the next barrier.
    id end_ = 0;
};

/// The program in its final order. Each instruction is repeated for each pack, unless it is the same for all packs.
[[nodiscard, gnu::noinline]] inline vector_program ordered(vector_program&& p, std::span<const pointer> pointers) {
    const scheduler scheduled(p);
    const machine& target = p.target;
    vector_program made{target};
    made.constants = std::move(p.constants);
    made.code.reserve(p.code.size() * static_cast<std::size_t>(target.packs));
    pooled_vector<id> names(p.code.size() * static_cast<std::size_t>(target.packs));
    const auto name_of = [&](id x, int pack) -> id& {
        return names.data()[x * target.packs + (p[x].is_uniform ? 0 : pack)];
    };
    const auto copy = [&](id x, int pack) {
        vector_instruction v = p[x];
        if (x == 0 || (pack > 0 && v.is_uniform)) return;
        if (v.what == mnemonic::probe) v.b = p[scheduled.partner_of(x)].a;
        for (id* operand : {&v.a, &v.b, &v.c}) *operand = *operand == 0 ? 0 : name_of(*operand, pack);
        v.pack = static_cast<std::uint8_t>(pack);
        if (v.at.base >= 0) {
            const pointer& from = pointers[v.at.base];
            v.at.offset += static_cast<std::int32_t>(
                pack * (from.in_cells != 0 ? target.vector_bytes : target.lanes() * from.item_stride));
        }
        name_of(x, pack) = made.end();
        made.code.push_back(v);
    };
    const auto copy_all = [&](std::span<const id> part) {
        for (int pack = 0; pack < target.packs; ++pack) {
            for (const id x : part) copy(x, pack);
        }
    };
    for (id x = 1; x < p.end(); ++x) {
        if (p[x].what == mnemonic::memory) copy_all({&x, 1});
    }
    const auto order = std::span(scheduled.order);
    for (std::int64_t begin = 0, end = 0; begin < std::ssize(order); begin = end) {
        if (p[order[end++]].is_barrier()) {
            copy(order[begin], 0);
            continue;
        }
        while (end < std::ssize(order) && !p[order[end]].is_barrier()) ++end;
        const std::int64_t together = end - begin <= target.longest_interleaved ? 1 : end - begin;
        for (std::int64_t k = begin; k < end; k += together) copy_all(std::span(order.data() + k, together));
    }
    return made;
}

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
