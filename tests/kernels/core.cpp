#include "core.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_CORE_INSTANCES
template struct ream::detail::host::engine<ream::host_space>;
#ifdef REAM_TEST_DEVICE
template void ream::detail::backend<test::space>::run_once(const dataflow&, std::span<const strided_layout>);
#endif

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template
