// The settings of the default context, which one test program runs under in turn.
#pragma once

#include <utility>

#include "../support/test.hpp"

namespace test {

/// Replaces the current context's settings for as long as it lives.
class with_settings {
public:
    explicit with_settings(const ream::cuda::context_settings& settings)
        : context_(ream::cuda::context::current()), previous_(std::exchange(context_.settings(), settings)) {}
    with_settings(const with_settings&) = delete;
    with_settings& operator=(const with_settings&) = delete;
    ~with_settings() { context_.settings() = previous_; }

private:
    ream::cuda::context& context_;
    ream::cuda::context_settings previous_;
};

inline constexpr ream::cuda::strategy both_strategies[] = {ream::cuda::strategy::libraries,
                                                           ream::cuda::strategy::threads};

[[nodiscard]] constexpr ream::cuda::compilation compiling(bool always) {
    return always ? ream::cuda::compilation::always : ream::cuda::compilation::never;
}

/// A fixture for tests that choose their own settings.
struct default_settings : with_settings {
    default_settings() : with_settings({}) {}
};

/// It is ordered with no other.
struct own_stream {
    cudaStream_t stream = nullptr;

    own_stream() { BOOST_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess); }
    own_stream(const own_stream&) = delete;
    own_stream& operator=(const own_stream&) = delete;
    ~own_stream() { cudaStreamDestroy(stream); }
};

}  // namespace test
