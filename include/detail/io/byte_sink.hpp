// Byte sinks, to which the writers of .npy and zip files send their output. atomic_file.hpp has the sink for files.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "origin.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Sink>
concept byte_sink = requires(Sink& sink, std::string_view bytes) {
    sink.write(bytes);
    { sink.where() } -> std::convertible_to<const origin&>;
};

struct memory_sink {
    origin name{};
    std::string bytes{};

    void write(std::string_view more) { bytes += more; }
    [[nodiscard]] const origin& where() const noexcept { return name; }
};

}  // namespace ream::inline REAM_TARGET::detail
