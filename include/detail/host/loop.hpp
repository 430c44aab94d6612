// Runs a `scan` or `while_loop` that is not compiled. The whole loop is one step, and its body is a program of its own.
#pragma once

#include "../engine/loop_program.hpp"
#include "backend.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class loop_step final : public step {
public:
    explicit loop_step(program& loop) noexcept : loop_(loop) {}

    void run(tile& t) const override {
        // If an earlier node has failed, that failure is the one to report. Its NaN must not make the loop throw first.
        const errstate policy(t.failed.culprit != nullptr ? on_failure::nan : errstate::current());
        loop_.run();
    }

private:
    program& loop_;
};

template <>
struct kernel_family<node_kind::loop> {
    template <class Op, class Space = host_space>
    static void bind(binding& b) {
        b.nested = std::make_unique<loop_program<Space>>(b.n, b.operands, b.expected_runs);
        b.emit<loop_step>(*b.nested);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
