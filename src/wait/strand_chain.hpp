#pragma once

#include <millrace/detail/sync.hpp>

namespace millrace::detail {

class strand_state;

/// The strands that a thread is inside, innermost first. A link may have no strand.
struct strand_chain {
  static strand_chain& own() noexcept { return per_thread<strand_chain>(); }

  strand_state* strand = nullptr;
  const strand_chain* outer = nullptr;
};

}  // namespace millrace::detail
