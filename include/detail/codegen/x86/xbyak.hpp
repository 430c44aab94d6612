#pragma once
#include <xbyak/xbyak.h>
