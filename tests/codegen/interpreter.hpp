// Runs an item program one number at a time. It is the judge of the back ends, and of the simplifier.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <detail/codegen/program.hpp>
#include <detail/simd/scalar.hpp>
#include <functional>
#include <vector>

namespace test {

namespace codegen = ream::detail::codegen;

template <class R>
class interpreter {
public:
    using function_call = std::function<R(codegen::function, R, R)>;

    /// `addresses` has one for each pointer, for the first item.
    interpreter(const codegen::item_program& p, std::vector<char*> addresses, std::int64_t cells, function_call call)
        : p_(p),
          addresses_(std::move(addresses)),
          values_(p.code.size()),
          cells_(static_cast<std::size_t>(cells)),
          trip_(p.trips.size()),
          call_(std::move(call)) {}

    /// Returns whether the item is doubted.
    bool run(std::int64_t item) {
        using enum codegen::opcode;
        item_ = item;
        bool doubted = false, is_asked = false, goes_on = false;
        std::vector<std::size_t> starts;
        for (std::size_t n = 1; n < p_.code.size(); ++n) {
            const codegen::instruction& x = p_.code[n];
            const R a = values_.data()[x.a];
            if (x.op < store) values_[n] = value_of(x);
            if (x.op == store) *place_of(x) = a;
            doubted = doubted || (x.op == doubt && a != 0) || (x.op == probe && !std::isfinite(a));
            if (x.op == ask) is_asked = true, goes_on = a != 0;
            if (x.op == begin_loop) starts.push_back(n);
            if (x.op != end_loop) continue;
            std::int64_t& trip = trip_.data()[x.immediate];
            const bool is_wanted = !std::exchange(is_asked, false) || goes_on;
            if (++trip < p_.trips.data()[x.immediate] && is_wanted) {
                n = starts.back();
            } else {
                trip = 0;
                starts.pop_back();
            }
        }
        return doubted;
    }

private:
    [[nodiscard]] R* place_of(const codegen::instruction& x) {
        const codegen::pointer& from = p_.pointers.data()[x.pointer];
        std::int64_t offset = x.immediate + item_ * from.item_stride;
        for (const codegen::advance& a : from.advances) offset += trip_.data()[a.loop] * a.stride;
        return from.in_cells != 0 ? &cells_.data()[offset]
                                  : reinterpret_cast<R*>(addresses_.data()[x.pointer] + offset);
    }

    /// Masks are 0 or 1.
    [[nodiscard]] R value_of(const codegen::instruction& x) {
        using enum codegen::opcode;
        const R a = values_.data()[x.a], b = values_.data()[x.b], c = values_.data()[x.c];
        const auto signed_by = [&](int flag, R y) { return (x.flags & flag) != 0 ? -y : y; };
        switch (x.op) {
            case constant: return static_cast<R>(x.number());
            case truth: return static_cast<R>(x.immediate);
            case load: return *place_of(x);
            case add: return a + b;
            case subtract: return a - b;
            case multiply: return a * b;
            case divide: return a / b;
            case multiply_add: return std::fma(signed_by(x.minus_product, a), b, signed_by(x.minus_addend, c));
            case negate: return -a;
            case abs: return std::fabs(a);
            case sqrt: return std::sqrt(a);
            case binade: return ream::detail::lanes::binade(a);
            case copy_sign: return std::copysign(a, b);
            case larger: return a < b ? b : a;
            case smaller: return b < a ? b : a;
            case function: return call_(static_cast<codegen::function>(x.immediate), a, b);
            case select: return a != 0 ? b : c;
            case equal: return a == b;
            case not_equal:
            case differ: return a != b;
            case less: return a < b;
            case less_equal: return a <= b;
            case both: return a != 0 && b != 0;
            case either: return a != 0 || b != 0;
            default: return a == 0;
        }
    }

    const codegen::item_program& p_;
    std::vector<char*> addresses_;
    std::vector<R> values_, cells_;
    std::vector<std::int64_t> trip_;
    function_call call_;
    std::int64_t item_ = 0;
};

/// The same bits, or both NaN.
template <class R>
[[nodiscard]] bool same_number(R a, R b) {
    return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

}  // namespace test
