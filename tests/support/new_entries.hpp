#pragma once

#include <filesystem>
#include <set>
#include <thread>
#include <utility>

namespace millrace::test {

/// What has appeared in a directory of /proc since this was made.
class new_entries {
 public:
  explicit new_entries(std::filesystem::path directory) : directory_(std::move(directory)) {
    std::thread([] {}).join();  // A sanitizer starts a thread of its own along with the first.
    known_ = list();
  }

  [[nodiscard]] std::set<std::filesystem::path> get() const {
    auto found = list();
    std::erase_if(found, [this](const auto& entry) { return known_.contains(entry); });
    return found;
  }

 private:
  [[nodiscard]] std::set<std::filesystem::path> list() const {
    return {std::filesystem::directory_iterator(directory_), std::filesystem::directory_iterator()};
  }

  std::filesystem::path directory_;
  std::set<std::filesystem::path> known_;
};

}  // namespace millrace::test
