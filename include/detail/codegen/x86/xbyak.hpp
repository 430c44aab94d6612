// Includes Xbyak, the x86 assembler, at the same low level of optimisation as ream's compiler, to keep builds short.
#pragma once

// The standard headers that Xbyak uses come first, so that the rest of the program gets them fully optimised.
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
