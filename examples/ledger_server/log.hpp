#pragma once

#include <millrace/task_local.hpp>

#include <cstdint>
#include <iostream>
#include <string>

namespace ledger {

/// Set by the connection that reads a request. The request's tasks inherit it.
inline const millrace::task_local<std::uint64_t> request_id;

/// Writes one line to stderr, from any thread.
inline void log(const std::string& text) {
  const std::uint64_t* id = request_id.get();
  std::cerr << "request=" + (id != nullptr ? std::to_string(*id) : "none") + ' ' + text + '\n';
}

}  // namespace ledger
