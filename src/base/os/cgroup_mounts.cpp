#include "base/os/cgroup_mounts.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <string>

namespace millrace::detail {
namespace {

/// The kernel writes a space, tab, newline or backslash in a path as a backslash and three octal digits.
std::string unescape_octal(std::string text) {
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    unsigned char code = 0;
    const char* digits = &text[at + 1];
    if (text[at] == '\\' && std::from_chars(digits, digits + 3, code, 8).ptr == digits + 3) {
      text.replace(at, 4, 1, static_cast<char>(code));
    }
  }
  return text;
}

}  // namespace

std::optional<std::filesystem::path> cgroup_mount::way_to(const std::filesystem::path& group) const {
  auto [unmatched, part] = std::mismatch(top.begin(), top.end(), group.begin(), group.end());
  if (unmatched != top.end()) return std::nullopt;
  std::filesystem::path way;
  for (; part != group.end(); ++part) {
    if (*part == "..") return std::nullopt;  // The group is outside this process's cgroup namespace.
    way /= *part;
  }
  return way;
}

std::vector<cgroup_mount> cgroup_mounts(std::istream& mountinfo) {
  std::vector<cgroup_mount> mounts;
  // "id parent device top directory options [tag...] - type source controllers"
  for (std::string line; std::getline(mountinfo, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string top;
    std::string directory;
    fields >> skipped >> skipped >> skipped >> top >> directory;
    while (fields >> skipped && skipped != "-") {
    }
    std::string type;
    if (!(fields >> type)) continue;
    const std::string controllers = line.substr(line.rfind(' ') + 1);  // The source may be empty.

    const cgroup_mount found{unescape_octal(directory), unescape_octal(top), type == "cgroup2"};
    std::erase_if(mounts, [&](const cgroup_mount& covered) { return covered.directory == found.directory; });
    if (found.unified || (type == "cgroup" && has_cpu_controller(controllers))) mounts.push_back(found);
  }
  return mounts;
}

bool has_cpu_controller(std::string_view list) {
  return ("," + std::string(list) + ",").find(",cpu,") != std::string::npos;
}

}  // namespace millrace::detail
