#include "detect/pattern_budget.hpp"

#include <malloc.h>

namespace gpurun {
namespace {

constexpr std::size_t budget_bytes = 10'000'000;

std::size_t heap_in_use() {
#if __GLIBC_PREREQ(2, 33)
  return mallinfo2().uordblks;
#else
  return static_cast<unsigned>(mallinfo().uordblks);
#endif
}

}  // namespace

void PatternBudget::forget_compiled() const {
  patterns_.forget_compiled();
  for (const Rule& rule : rules_) rule.forget_compiled();
}

void PatternBudget::check() {
  unchecked_bytes_ = 0;
  if (heap_without_patterns_) {
    if (heap_in_use() < *heap_without_patterns_ + budget_bytes) return;
    forget_compiled();
  }
  heap_without_patterns_ = heap_in_use();
}

}  // namespace gpurun
