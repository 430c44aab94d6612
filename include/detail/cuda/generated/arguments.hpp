// The single argument of a generated kernel, a struct. It holds whatever may change while the kernel's source stays the
// same: addresses, the length of the batch, the strides of a loop's sequences, and the numbers in formulas.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>

#include "../../base/errors.hpp"
#include "../../base/pool.hpp"
#include "../finding.hpp"
#include "limits.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The first members of the argument. `argument_table::declaration` must match them.
struct launch_header {
    /// Null if this run does not look for failures.
    finding* findings;
    unsigned* counts;
    char *cells, *partial_sums;
    /// Where the launch starts in the whole batch.
    std::int64_t first_item, items;
};

/// An address, in bytes from the first element of a value.
struct value_address {
    int value;
    std::int64_t offset, item_stride;

    friend bool operator==(const value_address& a, const value_address& b) noexcept = default;
};

/// Collects the members of the argument while the source is written, and packs their bytes for each launch.
class argument_table {
public:
    pooled_vector<value_address> addresses;

    explicit argument_table(int real_bytes) : real_bytes_(real_bytes) {}

    /// `address`, `stride` and `number` each add a member, and return the source text that reads it.
    [[nodiscard]] std::string address(const value_address& a) {
        return text_of("a.pointer[", place(addresses, a), "]");
    }
    [[nodiscard]] std::string stride(std::int64_t bytes) {
        strides_.push_back(bytes);
        return text_of("a.stride[", std::ssize(strides_) - 1, "]");
    }
    /// A small whole number or 0.5 is written into the source instead, as is a finite number once the table is full.
    [[nodiscard]] std::string number(double x) {
        const bool is_plain =
            x == 0.5 || (x >= -8 && x <= 64 && x == static_cast<int>(x) && (x != 0 || !std::signbit(x)));
        if (!is_plain && (std::ssize(numbers_) < most_number_arguments || !std::isfinite(x)))
            return text_of("a.number[", place(numbers_, std::bit_cast<std::int64_t>(x)), "]");
        if (is_plain) return x == 0.5 ? "((real)0.5)" : text_of("((real)", static_cast<int>(x), ")");
        return "((real)__longlong_as_double(" + std::to_string(std::bit_cast<std::uint64_t>(x)) + "ULL))";
    }

    /// C has no empty arrays, so each has one element to spare.
    [[nodiscard]] std::string declaration() const {
        return text_of(
            "struct arguments {\n    unsigned long long* findings;\n    unsigned* counts;\n"
            "    real *cells, *partial_sums;\n    long long first_item, items;\n    char* pointer[",
            addresses.size() + 1, "];\n    long long stride[", strides_.size() + 1, "];\n    real number[",
            numbers_.size() + 1, "];\n};\n");
    }

    [[nodiscard]] std::int64_t bytes() const noexcept {
        return numbers_at() + ((std::ssize(numbers_) + 1) * real_bytes_ + 7) / 8 * 8;
    }

    /// Packs the argument. `operands[k]` starts at the address that `addresses[k]` describes.
    void fill(char* argument, const launch_header& header, std::span<const strided_layout> operands) const noexcept {
        char* next = argument;
        const auto put = [&](const auto& x) {
            std::memcpy(next, &x, sizeof(decltype(x)));
            next += sizeof(decltype(x));
        };
        put(header);
        for (const strided_layout& t : operands) put(reinterpret_cast<std::uintptr_t>(t.data()));
        put(std::int64_t{0});
        std::for_each(strides_.begin(), strides_.end(), put);
        put(std::int64_t{0});
        for (const std::int64_t bits : numbers_)
            real_bytes_ == 4 ? put(static_cast<float>(std::bit_cast<double>(bits))) : put(bits);
    }

private:
    template <class T>
    [[nodiscard]] static std::int64_t place(pooled_vector<T>& all, const T& x) {
        const std::int64_t position = std::find(all.begin(), all.end(), x) - all.begin();
        if (position == std::ssize(all)) all.push_back(x);
        return position;
    }

    [[nodiscard]] std::int64_t numbers_at() const noexcept {
        return std::int64_t{sizeof(launch_header)} + 8 * (std::ssize(addresses) + std::ssize(strides_) + 2);
    }

    int real_bytes_;
    pooled_vector<std::int64_t> strides_, numbers_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
