// A file name, from any kind of string or from std::filesystem::path without including <filesystem>.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

class file_path {
public:
    template <std::convertible_to<std::string_view> Text>
    file_path(const Text& text) : text_(std::string_view(text)) {}

    template <class Path>
    requires std::convertible_to<decltype(std::declval<const Path&>().string()), std::string> file_path(
        const Path& path)
        : text_(path.string()) {}

    [[nodiscard]] const std::string& text() const noexcept { return text_; }

private:
    std::string text_;
};

}  // namespace ream::inline REAM_TARGET::detail
