// Xbyak, built as quickly as the code that uses it.
#pragma once

// What it includes comes first, so that the rest of the program gets those at its own level of optimisation.
#include <algorithm>
#include <iostream>
#include <list>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "../../base/config.hpp"

REAM_BEGIN_QUICK_BUILD
#include <xbyak/xbyak.h>
REAM_END_QUICK_BUILD
