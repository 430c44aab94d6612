#pragma once

#include "cholesky.hpp"

#define REAM_SPECTRUM_RULES(T)     \
    REAM_RULE(spectrum_step_op<T>) \
    REAM_RULE(resolvent_op<T>)

REAM_FOR_EACH_TYPE(REAM_SPECTRUM_RULES)
