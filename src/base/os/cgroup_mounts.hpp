#pragma once

#include <filesystem>
#include <istream>
#include <optional>
#include <string_view>
#include <vector>

namespace millrace::detail {

/// A place where a hierarchy that can hold a CPU quota is mounted.
struct cgroup_mount {
  std::filesystem::path directory;
  std::filesystem::path top;  // The group that the directory shows. In a container it is often not "/".
  bool unified = false;       // Version 2.

  /// The way down from `directory` to `group`, if this mount shows that group.
  [[nodiscard]] std::optional<std::filesystem::path> way_to(const std::filesystem::path& group) const;
};

/// From the text of /proc/self/mountinfo.
std::vector<cgroup_mount> cgroup_mounts(std::istream& mountinfo);

/// Whether a list with commas, such as "cpu,cpuacct", has the CPU controller.
bool has_cpu_controller(std::string_view list);

}  // namespace millrace::detail
