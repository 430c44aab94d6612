// A pullback or a pushforward that is traced once and then applied to many directions, as a Jacobian needs.
#pragma once

#include "../../ream/core/lazy.hpp"
#include "../graph/item_axis.hpp"
#include "../graph/subgraph.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Each product builds only the nodes that depend on the direction, so all products share the other nodes.
template <class From, class To, class Space>
class linear_map {
public:
    using direction = lazy<From, dynamic, dynamic, Space>;
    using image = lazy<To, dynamic, dynamic, Space>;

    /// `product` takes a direction of shape s.
    template <class Product>
    linear_map(const shape& s, const Product& product)
        : placeholder_(make_placeholder({s, element_of<From>}, "a direction of a Jacobian, which is traced once")),
          image_(value_as<To, Space>(product(direction(placeholder_)))),
          graph_({&placeholder_, 1}, {&image_, 1}) {}

    [[nodiscard]] const shape& direction_shape() const noexcept { return placeholder_.shape(); }

    /// d must have exactly the `direction_shape`, not a shape that broadcasts to it.
    [[nodiscard]] image operator()(const direction& d) const {
        return image(graph_.call({value_as<From, Space>(d)})[0]);
    }

    /// Whether the graph proves that each item of the image reads only the same item of the direction.
    [[nodiscard]] bool is_item_by_item() const {
        return batch_size(direction_shape()) == 1 || keeps_items_apart(placeholder_, image_);
    }

private:
    value placeholder_, image_;
    subgraph graph_;
};

}  // namespace ream::inline REAM_TARGET::detail
