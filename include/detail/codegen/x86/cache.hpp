// Keeps the machine code of recent item programs, for all threads, so that an equal stage is not compiled again.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "machine_code.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// Equal programs give equal code, so a hit or a miss changes nothing but the time. Plans keep their own code alive.
class code_cache {
public:
    /// The limit on the keys and the machine code together.
    static constexpr std::size_t most_bytes = std::size_t{32} << 20;
    static constexpr int most_entries = 128;

    /// The cache is never destroyed, so that it can be used until the process ends.
    [[nodiscard]] static code_cache& shared() {
        static auto* const kept = new code_cache;
        return *kept;
    }

    /// A thread that finds the cache locked compiles without it. So no thread waits, not even in the child of a `fork`.
    [[nodiscard, gnu::noinline]] std::shared_ptr<const machine_code> compile(const item_program& p,
                                                                             const machine& target,
                                                                             const function_table& functions) {
        std::string key;
        const auto append = [&](const auto* data, std::size_t count) {
            key.append(reinterpret_cast<const char*>(&count), sizeof count);
            key.append(reinterpret_cast<const char*>(data), count * sizeof *data);
        };
        append(&target, 1);
        append(p.trips.data(), p.trips.size());
        append(p.pointers.data(), p.pointers.size());
        append(p.code.data(), p.code.size());
        if (const std::unique_lock lock(busy_, std::try_to_lock); lock) {
            for (entry& e : entries_) {
                if (e.key != key) continue;
                e.last_use = ++now_;
                return e.code;
            }
        }
        std::shared_ptr<const machine_code> code = std::make_shared<machine_code>(p, target, functions);
        if (const std::unique_lock lock(busy_, std::try_to_lock); lock && code->can_run()) keep(key, code);
        return code;
    }

    [[nodiscard]] std::size_t bytes() {
        const std::lock_guard lock(busy_);
        return bytes_;
    }

private:
    struct entry {
        std::string key;
        std::shared_ptr<const machine_code> code;
        std::size_t bytes = 0, last_use = 0;
    };

    void keep(std::string& key, const std::shared_ptr<const machine_code>& code) noexcept {
        const std::size_t wanted = key.capacity() + code->bytes();
        while (wanted <= most_bytes) {
            entry *oldest = nullptr, *empty = nullptr;
            for (entry& e : entries_) {
                if (!e.code) empty = &e;
                if (e.code && (oldest == nullptr || e.last_use < oldest->last_use)) oldest = &e;
            }
            if (empty != nullptr && bytes_ + wanted <= most_bytes) {
                empty->key.swap(key);
                empty->code = code;
                empty->last_use = ++now_;
                bytes_ += empty->bytes = wanted;
                return;
            }
            bytes_ -= oldest->bytes;
            std::string().swap(oldest->key);
            oldest->code.reset();
        }
    }

    std::mutex busy_;
    entry entries_[most_entries];
    std::size_t bytes_ = 0, now_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
