// What the tests of the file layer share: files made of bytes, and a check on messages.
#pragma once

#include <boost/test/unit_test.hpp>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "../../include/detail/base/shape.hpp"
#include "../../include/detail/io/byte_source.hpp"

namespace io_test {

inline ream::detail::byte_source source_of(std::string_view bytes) {
    return ream::detail::byte_source::owning({"load", "file"}, std::string(bytes));
}

/// A destination for the readers. It is not a vector, so that it can hold bool.
template <class T>
struct loaded {
    ream::shape extents;
    std::unique_ptr<T[]> data;

    auto allocator() {
        return [this](const ream::shape& wanted) {
            extents = wanted;
            data = std::make_unique<T[]>(static_cast<std::size_t>(wanted.size()));
            return data.get();
        };
    }

    [[nodiscard]] std::vector<T> values() const { return std::vector<T>(data.get(), data.get() + extents.size()); }
};

template <class Error = ream::io_error, class Action>
boost::test_tools::predicate_result fails_with(std::string_view part, Action action) {
    std::string message = "nothing was thrown";
    try {
        static_cast<void>(action());
    } catch (const Error& error) {
        message = error.what();
        if (message.find(part) != std::string::npos) return true;
    }
    boost::test_tools::predicate_result result(false);
    result.message() << "expected \"" << part << "\" in: " << message;
    return result;
}

class scratch_directory {
public:
    scratch_directory() {
        auto name = (std::filesystem::temp_directory_path() / "ream-test-XXXXXX").string();
        if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a scratch directory");
        root_ = name;
    }
    scratch_directory(const scratch_directory&) = delete;
    scratch_directory& operator=(const scratch_directory&) = delete;
    ~scratch_directory() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    [[nodiscard]] std::filesystem::path operator/(const char* name) const { return root_ / name; }
    [[nodiscard]] auto entries() const { return std::distance(std::filesystem::directory_iterator(root_), {}); }
    void put(const char* name, std::string_view bytes) const { std::ofstream(root_ / name, std::ios::binary) << bytes; }

    [[nodiscard]] std::string get(const char* name) const {
        const auto source = ream::detail::byte_source::open("load", root_ / name);
        return source.read(0, source.size(), "the file");
    }

private:
    std::filesystem::path root_;
};

}  // namespace io_test
