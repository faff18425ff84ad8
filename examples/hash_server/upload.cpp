#include "upload.hpp"

#include <utility>

namespace hashing {

void upload::append(std::string_view bytes) {
  while (is_whole() && !bytes.empty()) {
    if (blocks_.empty() || blocks_.back().size() == block_bytes) {
      add_block();
      continue;
    }
    const std::string_view part = bytes.substr(0, block_bytes - blocks_.back().size());
    blocks_.back().append(part);
    bytes.remove_prefix(part.size());
  }
}

void upload::add_block() {
  const std::size_t price = blocks_.empty() ? 0 : block_bytes;
  if (price > *budget_) return discard();
  *budget_ -= price;
  charged_ += price;
  blocks_.emplace_back().reserve(block_bytes);
}

void upload::discard() noexcept {
  if (budget_ != nullptr) *budget_ += std::exchange(charged_, 0);
  budget_ = nullptr;
  blocks_ = std::vector<std::string>();
}

}  // namespace hashing
