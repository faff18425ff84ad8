#include "upload.hpp"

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
  if (!blocks_.empty()) {
    // The second block pays for the first too.
    permits_.push_back(memory_->try_acquire(permits_.empty() ? 2 * block_bytes : block_bytes));
    if (!permits_.back()) {
      *this = upload();
      return;
    }
  }
  blocks_.emplace_back().reserve(block_bytes);
}

}  // namespace hashing
