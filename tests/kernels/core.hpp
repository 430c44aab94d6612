#pragma once

#include "instance.hpp"

#define REAM_CORE_INSTANCES                                    \
    REAM_INSTANCE struct ream::detail::evaluator<test::space>; \
    REAM_FOR_EACH_TYPE(REAM_CORE_KERNELS)

REAM_CORE_INSTANCES
extern template struct ream::detail::host::engine<ream::host_space>;
