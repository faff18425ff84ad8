#include "base/os/cgroup.hpp"

#include "base/os/cgroup_mounts.hpp"

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace millrace::detail {
namespace {

namespace fs = std::filesystem;

std::optional<std::size_t> quota_in(const fs::path& group, bool unified) {
  // "No limit" is spelt "max" or "-1", and either leaves the quota below one.
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>(((quota - 1) / period) + 1);
}

std::vector<cgroup_mount> mounts_under(const fs::path& root) {
  if (std::ifstream mountinfo(root / "proc/self/mountinfo"); mountinfo) return cgroup_mounts(mountinfo);
  // A sandbox may hide that file. These are the usual places.
  return {{"/sys/fs/cgroup", "/", true},
          {"/sys/fs/cgroup/cpu", "/", false},
          {"/sys/fs/cgroup/cpu,cpuacct", "/", false},
          {"/sys/fs/cgroup/cpuacct,cpu", "/", false}};
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const fs::path& root) {
  std::optional<std::size_t> tightest;
  const auto walk = [&](fs::path group, const fs::path& below, bool unified) {
    // A container may see only the top of this path, so each level counts if it exists.
    for (auto part = below.begin();; group /= *part++) {
      const auto quota = quota_in(group, unified);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (part == below.end()) break;
    }
  };

  const std::vector<cgroup_mount> mounts = mounts_under(root);
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    for (const cgroup_mount& mount : mounts) {
      if (mount.unified ? !controllers.empty() : !has_cpu_controller(controllers)) continue;
      if (const auto below = mount.way_to(path))
        walk(root / mount.directory.relative_path(), *below, mount.unified);
    }
  }
  return tightest;
}

}  // namespace millrace::detail
