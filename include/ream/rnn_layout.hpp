// Where each matrix and bias of a recurrent network lies in one flat buffer, packed as cuDNN packs it. See
// docs/models.md.
#pragma once

#include <cstdint>

#include "core.hpp"

namespace ream {

/// The kind of cell in a recurrent network.
enum class rnn_cell {
    /// A plain recurrent cell with the ReLU activation. It has one gate.
    relu,
    /// A plain recurrent cell with the tanh activation. It has one gate.
    tanh,
    /// Long short-term memory. Its four gates are, in order: input, forget, candidate and output.
    lstm,
    /// A gated recurrent unit. Its three gates are, in order: reset, update and candidate.
    gru
};

/// Which linear layers of a cell have a bias.
enum class rnn_bias {
    /// Those that act on the input, and those that act on the state.
    both,
    /// Only those that act on the input.
    input,
    /// Only those that act on the state.
    recurrent,
    /// No layer has a bias.
    none
};

/// The description of a recurrent network, for @ref ream::rnn_layout.
struct rnn_options {
    /// The kind of cell.
    rnn_cell cell = rnn_cell::lstm;
    /// The length of the first layer's input. It must be set.
    std::int64_t input_size = 0;
    /// The length of the hidden state. It must be set.
    std::int64_t hidden_size = 0;
    /// How many layers are stacked.
    std::int64_t layers = 1;
    /// 1, or 2 for a bidirectional network.
    std::int64_t directions = 1;
    /// The length to which an LSTM projects its output, at most `hidden_size`. 0 or `hidden_size` means no projection.
    std::int64_t projection_size = 0;
    /// Which linear layers have a bias.
    rnn_bias bias = rnn_bias::both;
};

/// The place of one row-major matrix in the buffer.
struct rnn_slot {
    std::int64_t offset,  ///< Where the matrix starts. It counts elements, so it serves every element type.
        rows,             ///< The number of rows.
        cols;             ///< The number of columns.
};

/// Finds the matrices and biases of a recurrent network in one flat buffer of weights.
///
/// A matrix or a bias is named by its `layer`, from 0; its `direction`, 0 for forward and 1 for backward; and the `id`
/// of its linear layer. With G gates, ids 0 to G − 1 act on the input, G to 2 G − 1 act on the state, and 2 G is the
/// projection, which has no bias. Asking for one that does not exist throws `shape_error`.
///
/// All the matrices come first, row-major and unpadded, layer by layer and forward before backward. All the biases
/// follow, in the same order.
class rnn_layout {
public:
    /// Lays out the network that the options describe.
    /// @throws shape_error If an option is out of range, or a cell other than an LSTM has a projection.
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

    /// The number of gates: 4 for an LSTM, 3 for a GRU, and otherwise 1.
    [[nodiscard]] REAM_PER_TARGET std::int64_t gates() const noexcept {
        return o_.cell == rnn_cell::lstm ? 4 : o_.cell == rnn_cell::gru ? 3 : 1;
    }

    /// The number of elements in the whole buffer.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept {
        return matrices_before(o_.layers, 0) + o_.layers * o_.directions * biases() * o_.hidden_size;
    }

    /// The offset and extents of a matrix.
    ///
    /// Let p be `projection_size` if there is a projection, and otherwise `hidden_size`. A matrix on the state is
    /// `hidden_size` × p, and the projection is p × `hidden_size`. A matrix on the input has `hidden_size` rows, and
    /// `input_size` columns in layer 0 or `directions` × p columns in later layers.
    [[nodiscard]] REAM_PER_TARGET rnn_slot matrix_slot(std::int64_t layer, std::int64_t direction,
                                                       std::int64_t id) const {
        require(layer, direction, id, id >= 0 && id < 2 * gates() + (o_.projection_size > 0 ? 1 : 0), "matrix");
        const std::int64_t h = o_.hidden_size, on_input = std::min(id, gates());
        const std::int64_t offset =
            matrices_before(layer, direction) + h * (on_input * inputs(layer) + (id - on_input) * outputs());
        if (id == 2 * gates()) return {offset, outputs(), h};
        return {offset, h, id < gates() ? inputs(layer) : outputs()};
    }

    /// The offset and extents of a bias, which is a column of `hidden_size` elements.
    [[nodiscard]] REAM_PER_TARGET rnn_slot bias_slot(std::int64_t layer, std::int64_t direction,
                                                     std::int64_t id) const {
        const std::int64_t first = o_.bias == rnn_bias::recurrent ? gates() : 0;
        require(layer, direction, id, id >= first && id < first + biases(), "bias");
        const std::int64_t before = (layer * o_.directions + direction) * biases() + id - first;
        return {matrices_before(o_.layers, 0) + before * o_.hidden_size, o_.hidden_size, 1};
    }

    /// One matrix of a buffer of weights.
    /// @param buffer An array, view or expression with one axis of `size()` elements. Any other shape throws
    /// `shape_error`.
    /// @return A view into the buffer, if that is a view or a named array that is not const. Otherwise an expression,
    /// whose gradient goes to the same slice of the buffer's gradient. Its extents are those of `matrix_slot`.
    template <class Buffer>
    [[nodiscard]] REAM_PER_TARGET auto matrix(Buffer&& buffer, std::int64_t layer, std::int64_t direction,
                                              std::int64_t id) const {
        return part(std::forward<Buffer>(buffer), matrix_slot(layer, direction, id));
    }

    /// One bias of a buffer of weights.
    /// @return A view or an expression, as for `matrix`, of shape (`hidden_size`, 1).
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
