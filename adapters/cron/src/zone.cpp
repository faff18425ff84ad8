#include "zone.hpp"

#include "text.hpp"
#include "zone_database.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>

namespace millrace::cron_detail {
namespace {

constexpr std::size_t longest_name = 128;

[[noreturn]] void refuse_zone(std::string_view written, const std::string& cause) {
  throw std::invalid_argument("millrace: cron's time zone " + in_quotes(written.substr(0, longest_name)) +
                              " " + cause);
}

/// In lower case, and with the database's `_` for a space.
std::string tidied_name(std::string_view written) {
  std::string name = lower_case(unwrapped(in_plain_characters(written)));
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// Reads an offset of ISO 8601, such as `+02:00`.
std::optional<cctz::time_zone> zone_at_offset(const std::string& name) {
  std::chrono::sys_seconds local_epoch;
  // cctz would stop at a zero byte.
  if (name.find('\0') != std::string::npos ||
      !cctz::parse("%Ez", name, cctz::utc_time_zone(), &local_epoch)) {
    return std::nullopt;
  }
  return cctz::fixed_time_zone(-local_epoch.time_since_epoch());
}

/// `UTC`, `GMT` or either with an offset. Those that are plain UTC need no database.
bool is_relative_to_utc(std::string_view name) {
  return (name.starts_with("utc") || name.starts_with("gmt")) &&
         name.find_first_not_of("_+-:0123456789", 3) == std::string_view::npos;
}

cctz::time_zone zone_named(std::string_view written) {
  if (written.size() > longest_name) {
    refuse_zone(written, "is longer than " + std::to_string(longest_name) + " bytes");
  }
  const std::string name = tidied_name(written);
  if (name == "est" || name == "mst") {
    refuse_zone(written,
                "could mean winter time all year, as in the database, or a place that has summer time; " +
                    std::string(name == "est" ? R"(write "-05:00" or "America/New_York")"
                                              : R"(write "-07:00" or "America/Denver")"));
  }
  if (name == "z" || is_relative_to_utc(name)) {
    if (name.find_first_of("123456789") == std::string::npos) return cctz::utc_time_zone();
    refuse_zone(written,
                "could be east or west of Greenwich, since POSIX reverses the usual sign; "
                R"(write a place such as "Europe/Berlin", or an offset alone, such as "+02:00" for east)");
  }
  if (const auto zone = zone_at_offset(name)) return *zone;
  try {
    if (const auto zone = find_in_database(name)) return *zone;
  } catch (const std::runtime_error& fault) {
    refuse_zone(written, std::string("could not be read: ") + fault.what());
  }
  refuse_zone(written, R"(is not in this system's database, which has names such as "Europe/Berlin", )"
                       R"(and is not an offset such as "+02:00")");
}

}  // namespace

cctz::time_zone agreed_zone(std::string_view argument, std::string_view prefix) {
  if (prefix.empty()) return zone_named(argument);
  const cctz::time_zone zone = zone_named(prefix);
  if (!argument.empty() && zone_named(argument) != zone) {
    refuse_zone(argument, "is not the expression's own, " + in_quotes(prefix) +
                              "; pass the same zone, or an empty one");
  }
  return zone;
}

}  // namespace millrace::cron_detail
