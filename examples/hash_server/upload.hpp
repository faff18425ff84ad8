#pragma once

#include <millrace/limiter.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hashing {

/// A request's body. It takes a permit for each block as the bytes arrive, so announcing a large body costs
/// others nothing. A body of one block needs none, so large bodies never crowd out small ones.
class upload {
 public:
  /// One size, so that a freed block fits the next upload, and the process stays within the limiter.
  static constexpr std::size_t block_bytes = 16 * 1024;

  /// Until this is called, `append()` keeps nothing.
  void keep_within(millrace::limiter& memory) noexcept { memory_ = &memory; }

  /// If a permit is refused, it gives back all that it holds and keeps no more.
  void append(std::string_view bytes);

  /// False if some of the body was not kept.
  [[nodiscard]] bool is_whole() const noexcept { return memory_ != nullptr; }
  [[nodiscard]] std::span<const std::string> blocks() const noexcept { return blocks_; }

 private:
  void add_block();

  millrace::limiter* memory_ = nullptr;
  std::vector<millrace::limiter::permit> permits_;
  std::vector<std::string> blocks_;
};

}  // namespace hashing
