// The exceptions that ream throws, and the policy for matrices that fail.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "config.hpp"
#include "target.hpp"

namespace ream {

/// The base class of ream's exceptions. It is also thrown itself, for misuse such as a derivative that an operation
/// does not offer.
class REAM_EXPORT error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The exception for a shape, an axis, an index or another argument that a function cannot take.
class REAM_EXPORT shape_error : public error {
public:
    using error::error;
};

/// The exception for matrices that have no factorisation, solution or derivative. Evaluation throws it under
/// `on_failure::raise`.
class REAM_EXPORT linalg_error : public error {
public:
    /// An exception with the given `what()`, `index()` and `count()`.
    REAM_PER_TARGET linalg_error(const std::string& message, std::int64_t index, std::int64_t count)
        : error(message), index_(index), count_(count) {}

    /// The position of the first matrix that failed, counting through all the batch axes in row-major order.
    [[nodiscard]] REAM_PER_TARGET std::int64_t index() const noexcept { return index_; }
    /// How many matrices of the batch failed.
    [[nodiscard]] REAM_PER_TARGET std::int64_t count() const noexcept { return count_; }

private:
    std::int64_t index_;
    std::int64_t count_;
};

/// The exception for a key that a `tensor_map` does not hold, or that has another element type than was asked for.
class REAM_EXPORT key_error : public error {
public:
    using error::error;
};

/// The exception for a file that cannot be read, understood or written.
class REAM_EXPORT io_error : public error {
public:
    using error::error;
};

/// The exception for a CUDA call that did not succeed.
class REAM_EXPORT device_error : public error {
public:
    using error::error;
};

/// What evaluation does when a matrix fails. An `errstate` chooses.
enum class on_failure {
    /// The default, which throws `linalg_error`.
    raise,
    /// Leaves NaN in the matrix's place.
    nan
};

/// Sets the calling thread's failure policy for as long as the object lives. The policy that counts is the one in force
/// when an expression is evaluated, not when it is built.
class errstate {
public:
    /// Sets the policy, as in `ream::errstate quiet(ream::on_failure::nan);`.
    [[nodiscard]] REAM_PER_TARGET explicit errstate(on_failure policy) noexcept : previous_(active()) {
        active() = policy;
    }
    errstate(const errstate&) = delete;
    errstate& operator=(const errstate&) = delete;
    /// Restores the policy that was in force before.
    REAM_PER_TARGET ~errstate() { active() = previous_; }

    /// The calling thread's policy.
    [[nodiscard]] REAM_PER_TARGET static on_failure current() noexcept { return active(); }

private:
    REAM_SHARED_STATE static on_failure& active() noexcept {
        thread_local on_failure policy = on_failure::raise;
        return policy;
    }

    on_failure previous_;
};

inline namespace REAM_TARGET {
namespace detail {

[[gnu::noinline]] inline void append_text(std::string& text, std::string_view part) { text += part; }

template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
void append_text(std::string& text, Integer part) {
    append_text(text, std::to_string(part));
}

/// One part of a message. Messages are joined by one function, since a copy for each would slow every build.
struct text_part {
    const void* part;
    void (*append)(std::string& text, const void* part);

    template <class Part>
    text_part(const Part& given) noexcept
        : part(&given),
          append([](std::string& text, const void* p) { append_text(text, *static_cast<const Part*>(p)); }) {}
    text_part(const char* given) noexcept
        : part(given),
          append([](std::string& text, const void* p) { append_text(text, static_cast<const char*>(p)); }) {}
};

[[gnu::noinline]] inline void append_parts(std::string& text, std::initializer_list<text_part> parts) {
    for (const text_part& p : parts) p.append(text, p.part);
}

/// Joins strings, integers and shapes.
template <class... Parts>
[[nodiscard]] std::string text_of(const Parts&... parts) {
    std::string text;
    append_parts(text, {parts...});
    return text;
}

template <class Error>
[[noreturn, gnu::cold, gnu::noinline]] void throw_parts(std::string_view function,
                                                        std::initializer_list<text_part> parts) {
    std::string text = text_of("ream::", function, ": ");
    append_parts(text, parts);
    throw Error(text);
}

/// Throws `Error` with the message "ream::function: parts".
template <class Error = shape_error, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view function, Parts... parts) {
    throw_parts<Error>(function, {parts...});
}

}  // namespace detail
}  // namespace REAM_TARGET
}  // namespace ream
