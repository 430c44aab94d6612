// The public function and the file that it is working on, so that every error message can name both.
#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "../base/errors.hpp"

namespace ream::inline REAM_TARGET::detail {

struct origin {
    std::string function;
    std::string name;

    /// Throws `io_error` with the message "ream::function: name: parts".
    template <class... Parts>
    [[noreturn]] void fail(const Parts&... parts) const {
        detail::fail<io_error>(function, name, ": ", parts...);
    }

    /// Fails with the reason that the last system call left in errno.
    [[noreturn]] void fail_system(const char* action) const { fail("cannot ", action, ": ", std::strerror(errno)); }

    /// The name as a system call takes it.
    [[nodiscard]] const char* path() const {
        if (name.find('\0') != std::string::npos) detail::fail<io_error>(function, "the path holds a zero byte");
        return name.c_str();
    }
};

/// Text from a file in quotes, short and safe to print on a terminal.
[[nodiscard]] inline std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 48;
    std::string shown = "'";
    for (const char c : text.substr(0, longest)) shown += static_cast<unsigned char>(c) < 0x20 || c == 0x7f ? '?' : c;
    return shown + (text.size() > longest ? "...'" : "'");
}

/// The first `most` items as `show` spells them, and a count of the rest.
template <class Item, class Show>
[[nodiscard]] std::string short_list(const std::vector<Item>& items, std::size_t most, Show show) {
    std::string text;
    for (std::size_t i = 0; i < items.size() && i < most; ++i) text += text_of(i > 0 ? ", " : "", show(items[i]));
    return items.size() > most ? text_of(text, " and ", items.size() - most, " more") : text;
}

}  // namespace ream::inline REAM_TARGET::detail
