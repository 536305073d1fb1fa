#include "process/event_loop.hpp"

#include <gtest/gtest.h>

namespace gpurun {

TEST(EventLoop, WakesDoNotPileUpAndALaterOneStillArrives) {
  EventLoop loop;
  const auto wake = loop.waker();
  for (int i = 0; i < 1000; ++i) wake();
  int looks = 0;
  EXPECT_FALSE(loop.run_until([&] { return ++looks > 10; }, 0.05));

  wake();
  looks = 0;
  loop.run_until([&] { return ++looks == 2; });
}

}  // namespace gpurun
