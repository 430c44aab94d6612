// Trains a small LSTM, whose weights lie in one buffer packed as cuDNN packs it, to recall an input after a delay.
#include <cstdio>
#include <exception>
#include <random>
#include <ream/ream.hpp>

namespace {

using array = ream::array<float>;
using lazy = ream::lazy<float>;
using map = ream::tensor_map<float>;

constexpr std::int64_t hidden = 8, steps = 12, batch = 32, delay = 2;

/// The prediction at every step, for inputs of shape (steps, batch, 1, 1).
lazy predict(const ream::rnn_layout& layout, const map& model, const array& inputs) {
    const lazy weights = model.lookup("lstm");
    const auto step = [&](const auto& state, const lazy& x) {
        const lazy h = std::get<0>(state);
        const auto gate = [&](int id) -> lazy {
            return matmul(layout.matrix(weights, 0, 0, id), x) + layout.bias(weights, 0, 0, id) +
                   matmul(layout.matrix(weights, 0, 0, id + 4), h) + layout.bias(weights, 0, 0, id + 4);
        };
        const lazy cell = sigmoid(gate(1)) * std::get<1>(state) + sigmoid(gate(0)) * tanh(gate(2));
        const lazy output = sigmoid(gate(3)) * tanh(cell);
        return std::pair{std::tuple{output, cell}, matmul(model.lookup("readout"), output)};
    };
    const auto empty = ream::zeros<float>({batch, hidden, 1});
    return ream::scan(step, std::tuple{empty, empty}, inputs).second;
}

bool train() {
    std::mt19937 engine(1);
    const auto draw = [&](const ream::shape& s, float size) {
        array a(s);
        for (std::int64_t i = 0; i < a.size(); ++i) a.data()[i] = std::uniform_real_distribution(-size, size)(engine);
        return a;
    };
    const ream::rnn_layout layout({.cell = ream::rnn_cell::lstm, .input_size = 1, .hidden_size = hidden});
    array weights = draw({layout.size()}, 0.3F), inputs = draw({steps, batch, 1, 1}, 1);
    assign(layout.bias(weights, 0, 0, 1), 1.0F);  // the forget gate starts open

    const auto loss = [&](const map& model) {
        const auto recalled = slice(predict(layout, model, inputs), 0, delay, steps);
        return batch_mean(square(recalled - slice(inputs, 0, 0, steps - delay)));
    };
    const auto next_batch = [&](const ream::fit_progress& now) {
        if (now.step % 100 == 0)
            std::printf("step %4d: mean squared error %.5f\n", static_cast<int>(now.step), now.value);
        inputs = draw(inputs.shape(), 1);
        return true;
    };
    const auto fit = ream::adam(loss, map{{"lstm", weights}, {"readout", draw({1, hidden}, 0.3F)}},
                                {.steps = 400, .rate = 0.02, .progress = next_batch});
    std::printf("On a batch that it has not seen, the error is %.5f. Guessing 0 would give 0.33333.\n", fit.value());
    return fit.value() < 0.01;
}

}  // namespace

int main() {
    try {
        return train() ? 0 : 1;
    } catch (const std::exception& e) {
        std::fprintf(stderr, "lstm: %s\n", e.what());
        return 2;
    }
}
