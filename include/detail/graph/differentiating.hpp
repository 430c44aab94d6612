// Lets an operation know that its gradient is likely to be asked for, so that it can keep what its rule will need.
#pragma once

namespace ream::detail {

/// One lives while a function that is being differentiated runs.
class differentiation_mark {
public:
    differentiation_mark() noexcept { ++depth(); }
    differentiation_mark(const differentiation_mark&) = delete;
    differentiation_mark& operator=(const differentiation_mark&) = delete;
    ~differentiation_mark() { --depth(); }

    [[nodiscard]] static int& depth() noexcept {
        thread_local int marks = 0;
        return marks;
    }
};

/// Only a hint: an operation must have its gradient either way.
[[nodiscard]] inline bool differentiating() noexcept { return differentiation_mark::depth() > 0; }

}  // namespace ream::detail
