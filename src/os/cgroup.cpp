#include "os/cgroup.hpp"

#include <cstdint>
#include <fstream>
#include <string>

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

  const fs::path mounts = root / "sys/fs/cgroup";
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const fs::path below = fs::path(path).relative_path();
    if (controllers.empty()) {
      walk(mounts, below, true);
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      walk(mounts / controllers, below, false);
      walk(mounts / "cpu", below, false);
    }
  }
  return tightest;
}

}  // namespace millrace::detail
