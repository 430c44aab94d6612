// A schedule drawn by Graphviz, and the time that each of its nodes takes.
#pragma once

#include "core.hpp"

#include "../detail/inspect/graphviz.hpp"
#include "../detail/inspect/profile.hpp"
