#include "base/os/cgroup.hpp"

#include <millrace/threads.hpp>

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

namespace millrace::test {
namespace {

namespace fs = std::filesystem;

TEST(AvailableCpus, AreTheAffinityMaskWithinTheQuota) {
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  const auto allowed = static_cast<std::size_t>(CPU_COUNT(&mask));
  EXPECT_EQ(available_cpus(), std::min(allowed, detail::cgroup_cpu_quota("/").value_or(allowed)));
}

TEST(AvailableCpus, FollowANarrowedMask) {
  std::thread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_cpus(), 1U);
  }).join();
}

class CgroupQuota : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void belong_to(const std::string& groups) const { write("proc/self/cgroup", groups); }

  void mount(const std::string& mountinfo) const { write("proc/self/mountinfo", mountinfo); }

  void limit(const fs::path& group, const std::string& cpu_max) const {
    write("sys/fs/cgroup" / group / "cpu.max", cpu_max);
  }

  void limit_v1(const fs::path& group, const std::string& microseconds) const {
    write("sys/fs/cgroup" / group / "cpu.cfs_quota_us", microseconds);
    write("sys/fs/cgroup" / group / "cpu.cfs_period_us", "100000");
  }

  [[nodiscard]] std::optional<std::size_t> quota() const { return detail::cgroup_cpu_quota(root_); }

  void write(const fs::path& file, const std::string& text) const {
    fs::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text << '\n';
  }

 private:
  fs::path root_ = fs::path(testing::TempDir()) / ("millrace-cgroup-" + std::to_string(getpid()));
};

TEST_F(CgroupQuota, IsRoundedUp) {
  belong_to("0::/");
  limit("", "50000 100000");
  EXPECT_EQ(quota(), 1U);
  limit("", "100000 100000");
  EXPECT_EQ(quota(), 1U);
  limit("", "250000 100000");
  EXPECT_EQ(quota(), 3U);
  limit("", "40000 10000");
  EXPECT_EQ(quota(), 4U);
}

TEST_F(CgroupQuota, IsAbsentWithoutFilesOrAUsableLimit) {
  EXPECT_EQ(quota(), std::nullopt);
  belong_to("0::/");
  for (const char* text : {"max 100000", "", "100000", "100000 0", "-5 100000", "plenty"}) {
    limit("", text);
    EXPECT_EQ(quota(), std::nullopt) << text;
  }
}

TEST_F(CgroupQuota, IsTheTightestAmongTheAncestors) {
  belong_to("0::/pods/web:1/app");
  limit("pods", "800000 100000");
  limit("pods/web:1", "200000 100000");
  limit("pods/web:1/app", "max 100000");
  limit("pods/other", "100000 100000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(CgroupQuota, IsFoundInAContainerThatSeesOnlyItsOwnGroup) {
  belong_to("0::/docker/0123abcd");
  limit("", "150000 100000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(CgroupQuota, IsReadFromTheCpuControllerOfVersionOne) {
  belong_to("5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/");
  limit_v1("cpu,cpuacct/other", "100000");
  limit_v1("cpu,cpuacct/app", "250000");
  EXPECT_EQ(quota(), 3U);
  limit_v1("cpu,cpuacct/app", "-1");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(CgroupQuota, IsFoundInASubgroupOfAVersionOneContainer) {
  mount("37 36 0:33 /docker/0123 /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct");
  belong_to("4:cpu,cpuacct:/docker/0123/app");
  limit_v1("cpu,cpuacct", "800000");
  limit_v1("cpu,cpuacct/app", "200000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(CgroupQuota, IsFoundInTheUnifiedPartOfAHybridMount) {
  mount(
      "36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw\n"
      "39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "46 36 0:42 / /sys/fs/cgroup/unified rw shared:4 master:1 - cgroup2 cgroup2 rw");
  belong_to("3:cpuset:/\n0::/app");
  limit("unified/app", "300000 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(CgroupQuota, IsFoundAtAnyMountPoint) {
  mount("\nnonsense\n46 36 0:42 / /mnt/my\\040groups rw - cgroup2 none rw");
  belong_to("0::/app");
  write("mnt/my groups/app/cpu.max", "300000 100000");
  limit("app", "100000 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(CgroupQuota, IsNotAStrangers) {
  limit("", "100000 100000");
  belong_to("0::/../x");
  EXPECT_EQ(quota(), std::nullopt);
  mount("46 36 0:42 / /sys/fs/cgroup rw - cgroup2 none rw");
  EXPECT_EQ(quota(), std::nullopt);

  belong_to("0::/pods/web2");
  mount(
      "46 36 0:42 / /sys/fs/cgroup rw - cgroup2 none rw\n"
      "47 46 0:42 /pods/web /sys/fs/cgroup rw - cgroup2 none rw");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(CgroupQuota, IsFoundOutsideTheNamespaceIfAMountShowsIt) {
  mount("46 36 0:42 /.. /sys/fs/cgroup rw - cgroup2 none rw");
  belong_to("0::/../x");
  limit("x", "200000 100000");
  EXPECT_EQ(quota(), 2U);
}

}  // namespace
}  // namespace millrace::test
