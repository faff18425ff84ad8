#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace millrace::detail {

/// The tightest CPU quota on this process's cgroup and its ancestors, in processors rounded up. Reads
/// `proc/self` and the mounts that it names under `root`; knows versions 1 and 2.
std::optional<std::size_t> cgroup_cpu_quota(const std::filesystem::path& root);

}  // namespace millrace::detail
