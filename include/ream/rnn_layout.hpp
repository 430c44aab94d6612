// Where each matrix and bias of a recurrent network lies in one flat buffer, packed as cuDNN packs it.
#pragma once

#include <cstdint>

#include "core.hpp"

namespace ream {

enum class rnn_cell { relu, tanh, lstm, gru };

/// Which linear layers have a bias.
enum class rnn_bias { both, input, recurrent, none };

struct rnn_options {
    rnn_cell cell = rnn_cell::lstm;
    std::int64_t input_size = 0;
    std::int64_t hidden_size = 0;
    std::int64_t layers = 1;
    std::int64_t directions = 1;
    /// Of an LSTM's output, if it is less than the hidden size; 0 for none.
    std::int64_t projection_size = 0;
    rnn_bias bias = rnn_bias::both;
};

/// A row-major matrix in the buffer. The offset counts elements, so it serves every element type.
struct rnn_slot {
    std::int64_t offset, rows, cols;
};

/// With G gates, linear layers 0 to G - 1 act on the input, G to 2 G - 1 on the state, and 2 G is the projection.
/// All matrices come first, layer by layer and forward before backward, and then all biases in the same order.
class rnn_layout {
public:
    REAM_PER_TARGET explicit rnn_layout(const rnn_options& options) : o_(options) {
        if (o_.input_size < 1 || o_.hidden_size < 1 || o_.layers < 1) {
            detail::fail("rnn_layout", "input_size, hidden_size and layers must be positive, but are ", o_.input_size,
                         ", ", o_.hidden_size, " and ", o_.layers);
        }
        if (o_.directions != 1 && o_.directions != 2)
            detail::fail("rnn_layout", "directions must be 1 or 2, but is ", o_.directions);
        // As in cuDNN, a projection to the hidden size is none.
        if (o_.projection_size == o_.hidden_size) o_.projection_size = 0;
        if (o_.projection_size < 0 || o_.projection_size > o_.hidden_size ||
            (o_.projection_size > 0 && o_.cell != rnn_cell::lstm)) {
            detail::fail("rnn_layout", "only an LSTM has a projection, of at most its hidden size; it is ",
                         o_.projection_size);
        }
        (void)shape{o_.layers, 64, o_.hidden_size, std::max(o_.input_size, o_.hidden_size)};  // refuses an overflow
    }

    [[nodiscard]] REAM_PER_TARGET std::int64_t gates() const noexcept {
        return o_.cell == rnn_cell::lstm ? 4 : o_.cell == rnn_cell::gru ? 3 : 1;
    }

    /// The elements of the whole buffer.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        return matrices_before(o_.layers, 0) + o_.layers * o_.directions * biases() * o_.hidden_size;
    }

    [[nodiscard]] REAM_PER_TARGET rnn_slot matrix_slot(std::int64_t layer, std::int64_t direction,
                                                       std::int64_t id) const {
        require(layer, direction, id, id >= 0 && id < 2 * gates() + (o_.projection_size > 0 ? 1 : 0), "matrix");
        const std::int64_t h = o_.hidden_size, on_input = std::min(id, gates());
        const std::int64_t offset =
            matrices_before(layer, direction) + h * (on_input * inputs(layer) + (id - on_input) * outputs());
        if (id == 2 * gates()) return {offset, outputs(), h};
        return {offset, h, id < gates() ? inputs(layer) : outputs()};
    }

    [[nodiscard]] REAM_PER_TARGET rnn_slot bias_slot(std::int64_t layer, std::int64_t direction,
                                                     std::int64_t id) const {
        const std::int64_t first = o_.bias == rnn_bias::recurrent ? gates() : 0;
        require(layer, direction, id, id >= first && id < first + biases(), "bias");
        const std::int64_t before = (layer * o_.directions + direction) * biases() + id - first;
        return {matrices_before(o_.layers, 0) + before * o_.hidden_size, o_.hidden_size, 1};
    }

    /// A view if the buffer is a view or a writable array. Otherwise an expression, whose gradient lands in the same
    /// slice of the buffer's.
    template <class Buffer>
    [[nodiscard]] REAM_PER_TARGET auto matrix(Buffer&& buffer, std::int64_t layer, std::int64_t direction,
                                              std::int64_t id) const {
        return part(std::forward<Buffer>(buffer), matrix_slot(layer, direction, id));
    }

    /// A column, given as `matrix` gives it.
    template <class Buffer>
    [[nodiscard]] REAM_PER_TARGET auto bias(Buffer&& buffer, std::int64_t layer, std::int64_t direction,
                                            std::int64_t id) const {
        return part(std::forward<Buffer>(buffer), bias_slot(layer, direction, id));
    }

private:
    [[nodiscard]] REAM_PER_TARGET std::int64_t outputs() const noexcept {
        return o_.projection_size > 0 ? o_.projection_size : o_.hidden_size;
    }
    [[nodiscard]] REAM_PER_TARGET std::int64_t inputs(std::int64_t layer) const noexcept {
        return layer == 0 ? o_.input_size : o_.directions * outputs();
    }
    [[nodiscard]] REAM_PER_TARGET std::int64_t biases() const noexcept {
        return gates() * (o_.bias == rnn_bias::both ? 2 : o_.bias == rnn_bias::none ? 0 : 1);
    }

    [[nodiscard]] REAM_PER_TARGET std::int64_t matrices_before(std::int64_t layer,
                                                               std::int64_t direction) const noexcept {
        const auto each = [&](std::int64_t k) {
            return o_.hidden_size * (gates() * (inputs(k) + outputs()) + o_.projection_size);
        };
        return (layer > 0 ? o_.directions * (each(0) + (layer - 1) * each(1)) : 0) + direction * each(layer);
    }

    REAM_PER_TARGET void require(std::int64_t layer, std::int64_t direction, std::int64_t id, bool has_id,
                                 const char* what) const {
        if (has_id && layer >= 0 && layer < o_.layers && direction >= 0 && direction < o_.directions) return;
        detail::fail("rnn_layout", "there is no ", what, " ", id, " in layer ", layer, ", direction ", direction);
    }

    template <class Buffer>
    [[nodiscard]] REAM_PER_TARGET auto part(Buffer&& buffer, rnn_slot slot) const {
        using B = std::remove_cvref_t<Buffer>;
        if (buffer.shape() != shape{size()}) {
            detail::fail("rnn_layout", "the buffer must have shape ", shape{size()}, ", but has shape ",
                         buffer.shape());
        }
        const shape extents{slot.rows, slot.cols};
        if constexpr (requires { std::as_const(buffer).layout(); }) {
            using T = std::remove_pointer_t<decltype(buffer.data())>;
            const std::int64_t step = buffer.layout().stride[0] / std::int64_t{sizeof(T)};
            return view<T, dynamic, dynamic, typename B::space_type>(buffer.data() + slot.offset * step, extents,
                                                                     {slot.cols * step, step});
        } else if constexpr (std::is_same_v<Buffer, B&> && requires { buffer.data(); }) {
            return view<typename B::value_type, dynamic, dynamic, typename B::space_type>(buffer.data() + slot.offset,
                                                                                          extents);
        } else {
            return reshape(slice(buffer, 0, slot.offset, slot.offset + extents.size()), extents);
        }
    }

    rnn_options o_;
};

}  // namespace ream
