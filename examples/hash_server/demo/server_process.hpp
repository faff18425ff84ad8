#pragma once

#include <sys/types.h>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace demo {

/// A child process whose standard output is read here. The destructor kills it if it still runs.
class server_process {
 public:
  /// Throws `std::system_error`, naming the program, if it cannot be started.
  explicit server_process(std::vector<std::string> command);
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process();

  /// The next line, with its newline. Empty once the process has ended. For one thread at a time.
  std::optional<std::string> read_line();

  /// Thread-safe.
  void signal(int number) const noexcept;

  /// Waits for the process to end. True if it exited with 0.
  [[nodiscard]] bool wait_for_success() const noexcept;

 private:
  struct file_closer {
    void operator()(std::FILE* file) const noexcept { std::fclose(file); }
  };

  pid_t id_ = 0;
  std::unique_ptr<std::FILE, file_closer> output_;
};

}  // namespace demo
