#pragma once

namespace gpurun {

/// Joins lambdas into one function with an overload for each, to give to `std::visit`.
template <typename... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};

template <typename... Functions>
Overloaded(Functions...) -> Overloaded<Functions...>;

}  // namespace gpurun
