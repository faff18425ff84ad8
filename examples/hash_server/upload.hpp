#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hashing {

/// A request's body, paid for out of a budget that all requests share. It is charged as the bytes arrive, so
/// announcing a large body costs others nothing. The first block is free, so large bodies never crowd out
/// small ones. For the I/O thread alone, except that a task may read `blocks()`.
class upload {
 public:
  static constexpr std::size_t block_bytes = 16 * 1024;

  upload() = default;
  upload(const upload&) = delete;
  upload& operator=(const upload&) = delete;
  ~upload() { discard(); }

  /// Until this is called, `append()` keeps nothing.
  void keep_within(std::size_t& free_bytes) noexcept { budget_ = &free_bytes; }

  /// If the budget runs out, it gives back all that it holds and keeps no more.
  void append(std::string_view bytes);

  /// False if some of the body was not kept.
  [[nodiscard]] bool is_whole() const noexcept { return budget_ != nullptr; }
  [[nodiscard]] std::span<const std::string> blocks() const noexcept { return blocks_; }

 private:
  void add_block();
  void discard() noexcept;

  std::size_t* budget_ = nullptr;
  std::size_t charged_ = 0;
  std::vector<std::string> blocks_;
};

}  // namespace hashing
