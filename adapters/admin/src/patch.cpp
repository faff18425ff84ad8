#include "patch.hpp"

#include "json_input.hpp"
#include "json_output.hpp"

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/system/error_code.hpp>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::admin_detail {
namespace {

namespace json = boost::json;
using field = json::key_value_pair;
using std::chrono::nanoseconds;

/// Boost.JSON would write 2.5 as 2.5E0.
std::string as_written(const json::value& given) {
  if (!given.is_double()) return json::serialize(given);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), given.get_double()).ptr};
}

[[noreturn]] void must_be(const field& given, const std::string& expected) {
  throw std::invalid_argument(std::string(given.key()) + " must be " + expected + ", not " +
                              as_written(given.value()));
}

bool is_word(const field& given, std::string_view word) {
  return given.value().is_string() && std::string_view(given.value().get_string()) == word;
}

/// 4.0 is 4, since many writers of JSON have no other kind of number.
std::size_t read_count(const field& given, const std::string& alternative = {}) {
  constexpr double last_exact = 0x1p53;
  boost::system::error_code error;
  // Checked first, because converting a double that is out of range is undefined.
  const double* inexact = given.value().if_double();
  if (inexact != nullptr && *inexact > last_exact) {
    throw std::invalid_argument(std::string(given.key()) + " is too large");
  }
  if (inexact == nullptr || *inexact >= 0) {
    const auto count = given.value().to_number<std::size_t>(error);
    if (!error) return count;
  }
  must_be(given, "a whole number that is not negative" + alternative);
}

std::size_t read_capacity(const field& given) {
  if (is_word(given, unbounded_word)) return unbounded;
  if (is_word(given, "handoff")) return handoff;
  return read_count(given, R"(, or "unbounded")");
}

nanoseconds read_seconds(const field& given) {
  if (is_word(given, never_word)) return nanoseconds::max();
  boost::system::error_code error;
  const auto seconds = given.value().to_number<double>(error);
  if (error || seconds < 0) must_be(given, R"(a number of seconds that is not negative, or "never")");
  // Rounded to the nearest, or 0.1 would become 100,000,001 ns.
  return any_duration(std::chrono::duration<double, std::nano>(std::round(seconds * 1e9))).checked("seconds");
}

bool read_flag(const field& given) {
  if (!given.value().is_bool()) must_be(given, "true or false");
  return given.value().get_bool();
}

template <class Enum>
Enum read_choice(const field& given, std::initializer_list<Enum> choices) {
  std::string listed;
  for (const Enum choice : choices) {
    if (is_word(given, to_string(choice))) return choice;
    listed += (listed.empty() ? "" : ", ") + json_string(to_string(choice));
  }
  must_be(given, "one of " + listed);
}

/// "custom" can be kept but not chosen, since it needs a function.
rejection_kind read_policy_kind(const field& given, rejection_kind current) {
  using kind = rejection_kind;
  if (is_word(given, to_string(current))) return current;
  return read_choice(given,
                     {kind::abort, kind::caller_runs, kind::discard, kind::discard_oldest, kind::wait});
}

/// Empty if the policy in force stays, with its timeout or function.
std::optional<rejection_policy> changed_policy(const rejection_policy& current, rejection_kind kind,
                                               std::optional<nanoseconds> timeout) {
  if (kind != rejection_kind::wait && timeout && *timeout != nanoseconds::max()) {
    throw std::invalid_argument(R"(wait_timeout must be "never" unless on_full is "wait")");
  }
  if (kind == current.kind() && timeout.value_or(current.timeout()) == current.timeout()) return std::nullopt;
  return rejection_policy(kind, timeout.value_or(nanoseconds::max()));
}

}  // namespace

pool_update parse_patch(std::string_view body, const pool_config& current) {
  const json::object fields = parse_object(body);
  pool_update update;
  rejection_kind on_full = current.on_full.kind();
  std::optional<nanoseconds> wait_timeout;
  for (const field& given : fields) {
    const std::string_view key = given.key();
    if (key == "core_threads") {
      update.core_threads = read_count(given);
    } else if (key == "max_threads") {
      update.max_threads = read_count(given);
    } else if (key == "keep_alive") {
      update.keep_alive = read_seconds(given);
    } else if (key == "allow_core_timeout") {
      update.allow_core_timeout = read_flag(given);
    } else if (key == "queue_capacity") {
      update.queue_capacity = read_capacity(given);
    } else if (key == "on_full") {
      on_full = read_policy_kind(given, on_full);
    } else if (key == "wait_timeout") {
      wait_timeout = read_seconds(given);
    } else if (key == "grow") {
      update.grow = read_choice(given, {growth::queue_first, growth::eager, growth::adaptive});
    } else {
      throw std::invalid_argument("unknown or read-only field " + json_string(key) +
                                  "; the settings are core_threads, max_threads, keep_alive, "
                                  "allow_core_timeout, queue_capacity, on_full, wait_timeout and grow, "
                                  "as GET /pools/NAME/settings gives them");
    }
  }
  // The parser keeps the last of two equal keys and says nothing. No key or value accepted above holds a
  // colon, so a spare colon is a field that it dropped.
  if (std::cmp_not_equal(std::ranges::count(body, ':'), fields.size())) {
    throw std::invalid_argument("a field is given more than once");
  }
  update.on_full = changed_policy(current.on_full, on_full, wait_timeout);
  return update;
}

}  // namespace millrace::admin_detail
