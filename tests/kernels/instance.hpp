// Kernels and rules compile once, optimised, for the whole suite. Each header here lists those of one topic: a test
// includes it to declare them, and the source beside it defines them. That source restores REAM_INSTANCE at its end,
// because the build joins the sources into one unit.
#pragma once

#include <detail/prebuilt/lists.hpp>

#include "../support/backend.hpp"

#define REAM_INSTANCE_SPACE test::space
#define REAM_KERNEL(...) REAM_INSTANCE struct ream::detail::kernel<ream::detail::__VA_ARGS__, test::space>;
#ifndef REAM_FOR_EACH_TYPE  // a partial build may want fewer
#define REAM_FOR_EACH_TYPE(list) list(float) list(double) list(test::cfloat) list(test::cdouble)
#endif

#define REAM_INSTANCE extern template
