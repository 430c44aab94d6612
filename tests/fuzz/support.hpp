// What the fuzzers share. A reader may refuse its input with ream's errors; anything else it does wrong aborts.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <detail/io/byte_source.hpp>
#include <memory>
#include <optional>
#include <string_view>

namespace fuzz {

inline void require(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "broken: %s\n", claim);
    std::abort();
}

[[nodiscard]] inline std::string_view text(const std::uint8_t* data, std::size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

[[nodiscard]] inline ream::detail::byte_source source(std::string_view bytes) {
    return ream::detail::byte_source::borrowing({"fuzz", "the input"}, bytes);
}

/// What `read` gives, or nothing if it refuses the input.
template <class Read>
[[nodiscard]] auto unless_refused(Read read) -> std::optional<decltype(read())> {
    try {
        return read();
    } catch (const ream::io_error&) {
    } catch (const ream::shape_error&) {
    }
    return std::nullopt;
}

/// Room for exactly the elements that a reader asks for, so that AddressSanitizer sees a write beyond them.
template <class T>
struct elements {
    ream::shape extents;
    std::unique_ptr<T[]> values;

    T* allocate(const ream::shape& wanted) {
        extents = wanted;
        values = std::make_unique<T[]>(size());
        return values.get();
    }

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(extents.size()); }
    [[nodiscard]] std::string_view bytes() const {
        return {reinterpret_cast<const char*>(values.get()), size() * sizeof(T)};
    }
};

}  // namespace fuzz
