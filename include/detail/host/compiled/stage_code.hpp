// The usual or the careful program of a compiled stage, as machine code with the addresses and calls that it needs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../../codegen/finish.hpp"
#include "../../codegen/x86/cache.hpp"
#include "../check.hpp"
#include "x86_target.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

/// The addresses of exp, log and the like: the same functions that tiles call, so that both engines give the same bits.
template <class R>
[[nodiscard]] codegen::x86::function_table vector_functions() noexcept {
    using namespace lanes;
    using V = native_vector<R>;
    const auto unary = [](V (*f)(V)) { return reinterpret_cast<void (*)()>(f); };
    const auto binary = [](V (*f)(V, V)) { return reinterpret_cast<void (*)()>(f); };
#define REAM_OF_ONE(name) unary(register_##name),
#define REAM_OF_TWO(name) binary(register_##name),
    return {{REAM_FUNCTIONS_OF_ONE(REAM_OF_ONE) REAM_FUNCTIONS_OF_TWO(REAM_OF_TWO)}};
#undef REAM_OF_ONE
#undef REAM_OF_TWO
}

struct stage_code {
    std::shared_ptr<const codegen::x86::machine_code> code;
    /// For each pointer of the program: its address for the first item, and the bytes from one item to the next. The
    /// address is null for the doubts and the cells, since each thread has its own.
    std::span<char*> addresses;
    std::span<std::int64_t> item_strides;
    std::span<call_site*> calls;
    /// For each pointer to a result that bypasses the cache: its offset in the staging buffer, as if the buffer held
    /// one item. For any other pointer, -1.
    std::span<std::int64_t> staged_at;
    std::int64_t staged_item_bytes = 0;
    /// The number of items that the code takes at once, and the bytes of their cells.
    std::int64_t width = 0, cell_bytes = 0;

    stage_code() = default;

    [[gnu::noinline]] stage_code(const x86_target& traced, const codegen::item_program& p,
                                 const codegen::x86::machine& target, arena& memory)
        : code(codegen::x86::code_cache::shared().compile(
              p, target, p.real_bytes == 4 ? vector_functions<float>() : vector_functions<double>())),
          addresses(memory.make_span<char*>(std::ssize(traced.addresses))),
          item_strides(memory.make_span<std::int64_t>(std::ssize(addresses))),
          calls(memory.make_span<call_site*>(std::ssize(traced.calls))),
          staged_at(memory.make_span<std::int64_t>(std::ssize(addresses))),
          width(target.width()),
          cell_bytes(traced.program.cells * target.cell_bytes()) {
        if (!code->can_run()) refuse("the system refuses executable memory");
        for (std::int64_t k = 0; k < std::ssize(addresses); ++k) {
            addresses[k] = traced.addresses.data()[k];
            item_strides[k] = p.pointers.data()[k].item_stride;
            staged_at[k] = -1;
        }
        for (const int k : traced.written_through)
            staged_at[k] = std::exchange(staged_item_bytes, staged_item_bytes + item_strides[k]);
        for (std::int64_t k = 0; k < std::ssize(calls); ++k)
            bind(*(calls[k] = traced.calls.data()[k]), target.width(), memory);
    }

private:
    /// Builds the steps of a call. They treat the cells as the scratch of a tile of `width` items.
    [[gnu::noinline]] static void bind(call_site& site, std::int64_t width, arena& memory) {
        if (site.n == nullptr) return;
        for (strided_layout& t : site.operands) {
            t.offset *= width;
            for (std::int64_t& stride : t.stride) stride *= width;
        }
        binding b{*site.n, site.operands, width, memory, site.steps};
        if (site.reported_as == nullptr) return b.bind_node();
        b.emit<check_step>(*site.n, *site.reported_as, site.operands[0], site.lanes, width);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD
