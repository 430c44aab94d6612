// The x86 compiler from end to end: it selects, orders, allocates and encodes the instructions of an item program, into
// executable pages of their own.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "allocate.hpp"
#include "assembler.hpp"
#include "order.hpp"
#include "prefetch.hpp"
#include "select.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

class machine_code {
public:
    std::int64_t instructions = 0;
    /// The bytes that the code needs just before its frame, for values that are evicted from registers.
    std::int64_t slot_bytes = 0;

    [[gnu::noinline]] machine_code(const item_program& p, const machine& target, const function_table& functions) {
        const vector_program vectors = ordered(std::move(selector(p, target).made), std::span(p.pointers));
        allocator placed(vectors);
        const auto final_code = with_prefetches(p, target, std::move(placed.registers.made));
        const auto code = std::span(final_code);
        instructions = std::ssize(code);
        slot_bytes = (std::int64_t{placed.registers.slots} * target.vector_bytes + 63) / 64 * 64;

        constant_bytes_ = 4 * vectors.constants.size();
        if (!pages_.map(constant_bytes_ + assembler::most_bytes(p, code))) return;
        std::memcpy(pages_.start, vectors.constants.data(), constant_bytes_);
        pages_.seal(constant_bytes_ + assembler(p, target, functions, code, pages_.start + constant_bytes_).getSize());
    }

    /// False if the system refuses executable memory.
    [[nodiscard]] bool can_run() const noexcept { return pages_.start != nullptr; }
    [[nodiscard]] std::size_t bytes() const noexcept { return pages_.bytes; }

#ifdef __clang__
    // The sanitizers look for a type signature in front of a function, and generated code has none.
    [[clang::no_sanitize("function", "cfi")]]
#endif
    void
    run(frame& given) const noexcept {
        reinterpret_cast<void (*)(frame*, const void*)>(pages_.start + constant_bytes_)(&given, pages_.start);
    }

private:
    /// Mapped memory that is writable until `seal`, and executable after it, but never both.
    struct pages {
        char* start = nullptr;
        std::size_t bytes = 0;

        pages() = default;
        pages(const pages&) = delete;
        pages& operator=(const pages&) = delete;
        ~pages() { shrink(0); }

        [[nodiscard]] bool map(std::size_t wanted) noexcept {
            void* mapped = ::mmap(nullptr, whole(wanted), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (mapped == MAP_FAILED) return false;  // NOLINT(performance-no-int-to-ptr)
            start = static_cast<char*>(mapped);
            bytes = whole(wanted);
            return true;
        }

        void seal(std::size_t used) noexcept {
            shrink(whole(used));
            if (::mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0) shrink(0);
        }

        void shrink(std::size_t kept) noexcept {
            if (kept < bytes) ::munmap(start + kept, bytes - kept);
            bytes = kept;
            if (kept == 0) start = nullptr;
        }

        [[nodiscard]] static std::size_t whole(std::size_t count) noexcept {
            const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
            return (count + page - 1) / page * page;
        }
    };

    pages pages_;
    std::size_t constant_bytes_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
