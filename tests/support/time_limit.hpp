#pragma once

#ifdef _WIN32
#include <chrono>
#include <cstdlib>
#include <thread>
#else
#include <unistd.h>
#endif

namespace millrace::test {

/// Ends this process with a failure if it still lives after that long.
inline void limit_process_to(unsigned seconds) {
#ifdef _WIN32
  std::thread([seconds] {
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    std::_Exit(2);
  }).detach();
#else
  alarm(seconds);
#endif
}

}  // namespace millrace::test
