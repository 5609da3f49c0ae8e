#include <gtest/gtest.h>

#include "device/runtime.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  const miniapp::device::Runtime runtime({});
  return RUN_ALL_TESTS();
}
