#include "symbols.hpp"

#include "short_name.hpp"

#include <backtrace.h>
#include <pthread.h>

#include <boost/core/demangle.hpp>
#include <mutex>
#include <string_view>

namespace millrace::detail {
namespace {

/// Missing debug information is one of these, and only leaves a frame's fields empty.
void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

// Guards the next. Without it, readers would each load, and leak, a copy of what they need at the same time.
constinit std::mutex symbols_mutex;

/// One for the process, since libbacktrace cannot free it.
backtrace_state* debug_information() {
  static backtrace_state* const state = [] {
    const auto unlock = [] { symbols_mutex.unlock(); };
    pthread_atfork([] { symbols_mutex.lock(); }, unlock, unlock);
    return backtrace_create_state(nullptr, /*threaded=*/0, ignore_error, nullptr);
  }();
  return state;
}

std::string demangled(const char* name) {
  if (name == nullptr) return {};
  // The demangler would take a C function named `f` for the type `float`.
  return std::string_view(name).starts_with("_Z") ? boost::core::demangle(name) : name;
}

std::string symbol_at(std::uintptr_t address) {
  const char* symbol = nullptr;
  const auto keep = [](void* kept, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
    *static_cast<const char**>(kept) = name;
  };
  backtrace_syminfo(debug_information(), address, keep, ignore_error, static_cast<void*>(&symbol));
  return demangled(symbol);
}

std::vector<stack_frame> source_lines_at(std::uintptr_t address) {
  std::vector<stack_frame> lines;
  const auto add = [](void* found, std::uintptr_t, const char* file, int line, const char* function) {
    static_cast<std::vector<stack_frame>*>(found)->push_back({short_function_name(demangled(function)),
                                                              file != nullptr ? file : "",
                                                              static_cast<std::size_t>(line)});
    return 0;
  };
  backtrace_pcinfo(debug_information(), address, add, ignore_error, &lines);
  return lines;
}

}  // namespace

void resolve_address(std::uintptr_t address, std::vector<resolved_frame>& frames) {
  if (debug_information() == nullptr) return;
  const std::lock_guard lock(symbols_mutex);
  const std::string symbol = symbol_at(address);
  std::vector<stack_frame> lines = source_lines_at(address);
  if (lines.empty()) lines.emplace_back();
  // GCC's debug information leaves out the scope of a lambda, and of a function that is private to its file.
  if (!symbol.empty()) lines.back().function = short_function_name(symbol);
  for (stack_frame& line : lines) frames.push_back({std::move(line), symbol});
}

}  // namespace millrace::detail
