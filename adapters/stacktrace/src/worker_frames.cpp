#include "worker_frames.hpp"

#include <algorithm>
#include <string_view>

namespace millrace::detail {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_library_code(const resolved_frame& frame) {
  // An inlined function may have a bare name, but only a template can have the user's code inlined in it.
  const std::string_view symbol = frame.symbol;
  if (symbol.starts_with("millrace::") && !contains(symbol.substr(0, symbol.find('(')), "<")) return true;
  for (const std::string_view scope : {"millrace::", "boost::asio::", "std::"}) {
    if (frame.shown.function.starts_with(scope)) return true;
  }
  for (const std::string_view headers : {"include/millrace/", "/boost/asio/", "/include/c++/"}) {
    if (contains(frame.shown.file, headers)) return true;
  }
  return false;
}

}  // namespace

void drop_worker_frames(std::vector<resolved_frame>& frames) {
  auto end = std::ranges::find_if(frames, [](const resolved_frame& frame) {
    return contains(frame.symbol, "millrace::detail::run_worker_thread(");
  });
  if (end == frames.end()) return;
  while (end != frames.begin() && is_library_code(end[-1])) --end;
  // With no debug information, a task that was inlined into the library's code has no frame of its own.
  frames.erase(std::max(end, frames.begin() + 1), frames.end());
}

}  // namespace millrace::detail
