#include "zone_database.hpp"

#include "text.hpp"

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace millrace::cron_detail {
namespace {

namespace fs = std::filesystem;

/// Where cctz looks.
fs::path database_directory() {
  const char* chosen = std::getenv("TZDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
}

std::optional<fs::path> entry_spelled(const fs::path& directory, std::string_view name) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (lower_case(entry.path().filename().string()) == name) return entry.path().filename();
  }
  if (error && error != std::errc::not_a_directory)
    throw std::system_error(error, in_quotes(directory.string()));
  return std::nullopt;
}

/// Relative to `root`. Directories list no `..`, so no name leads outside it.
std::optional<fs::path> path_of(const fs::path& root, std::string_view name) {
  fs::path path;
  for (std::optional rest = name; rest;) {
    const auto [part, others] = cut(*rest, '/');
    const auto entry = entry_spelled(root / path, part);
    if (!entry) return std::nullopt;
    path /= *entry;
    rest = others;
  }
  return fs::is_regular_file(root / path) ? std::optional(path) : std::nullopt;
}

std::string contents_of(const fs::path& file) {
  const std::ifstream input(file, std::ios::binary);
  if (!input.is_open()) throw std::system_error(errno, std::generic_category(), in_quotes(file.string()));
  std::ostringstream bytes;
  bytes << input.rdbuf();
  return bytes.str();
}

/// A zone's file ends with the rule for later years, such as `WET0WEST,M3.5.0/1,M10.5.0`. cctz 2.3 takes the
/// rule's two offsets from the last two changes listed, which in a "slim" file may be older than the rule.
bool follows_final_rule(const cctz::time_zone& zone, std::string_view bytes) {
  if (!bytes.ends_with('\n')) return true;  // The first version of the format has no rule.
  bytes.remove_suffix(1);
  const auto [names, dates] = cut(bytes.substr(bytes.rfind('\n') + 1), ',');
  if (!dates || !dates->starts_with('M')) return true;  // The offset does not change with the seasons.

  constexpr int year_past_all_lists = 2250;
  const auto in_month = [&](int month) {
    return zone.lookup(cctz::convert(cctz::civil_second(year_past_all_lists, month), zone));
  };
  const auto january = in_month(1);
  const auto july = in_month(7);
  return january.offset != july.offset && names.find(january.abbr) != std::string_view::npos &&
         names.find(july.abbr) != std::string_view::npos;
}

/// cctz never again tries a name that it once failed to open. So after each such failure, paths get a new
/// spelling: the count of failures in binary, as `./` and `.//`.
std::string respelled(const fs::path& path, std::uint64_t failures) {
  std::string prefix = "./";
  for (; failures != 0; failures /= 2) prefix += failures % 2 == 0 ? "./" : ".//";
  return prefix + path.generic_string();
}

class zone_cache {
 public:
  std::optional<cctz::time_zone> find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    const auto zone = read(name);
    if (zone) by_name_.emplace(name, *zone);
    return zone;
  }

 private:
  std::optional<cctz::time_zone> read(std::string_view name) {
    const fs::path root = database_directory();
    const auto path = path_of(root, name);
    if (!path) return std::nullopt;
    const std::string bytes = contents_of(root / *path);
    if (!bytes.starts_with("TZif")) return std::nullopt;  // One of the tables beside the zones.

    const std::string file = in_quotes((root / *path).string());
    cctz::time_zone zone;
    errno = 0;
    const bool loaded = cctz::load_time_zone(respelled(*path, failed_opens_), &zone);
    if (!loaded && errno != 0) {  // Another thread may have just taken the last file descriptor.
      ++failed_opens_;
      throw std::system_error(errno, std::generic_category(), file);
    }
    if (!loaded || !follows_final_rule(zone, bytes)) {
      throw std::runtime_error("this version of cctz cannot follow " + file +
                               ", which may be slim or count leap seconds; use files from zic -b fat");
    }
    return zone;
  }

  std::mutex mutex_;
  std::map<std::string, cctz::time_zone> by_name_;
  std::uint64_t failed_opens_ = 0;
};

}  // namespace

std::optional<cctz::time_zone> find_in_database(const std::string& name) {
  static auto& zones = *new zone_cache;  // Never destroyed, since a task may ask during exit.
  return zones.find(name);
}

}  // namespace millrace::cron_detail
