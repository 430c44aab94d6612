// Lets an operation know that its gradient is likely to be asked for, so that it can keep what its rule will need.
#pragma once

#include "../base/config.hpp"
#include "../base/target.hpp"

namespace ream::shared_detail {

[[nodiscard]] REAM_SHARED_STATE int& differentiation_depth() noexcept {
    thread_local int marks = 0;
    return marks;
}

}  // namespace ream::shared_detail

namespace ream::inline REAM_TARGET::detail {

/// One lives while a function that is being differentiated runs.
class differentiation_mark {
public:
    differentiation_mark() noexcept { ++shared_detail::differentiation_depth(); }
    differentiation_mark(const differentiation_mark&) = delete;
    differentiation_mark& operator=(const differentiation_mark&) = delete;
    ~differentiation_mark() { --shared_detail::differentiation_depth(); }
};

/// Only a hint: an operation must have its gradient either way.
[[nodiscard]] inline bool differentiating() noexcept { return shared_detail::differentiation_depth() > 0; }

}  // namespace ream::inline REAM_TARGET::detail
