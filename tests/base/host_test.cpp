#include "core/base/host.h"

#include "tests/support/data_files.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

// Of a host that has these files.
ControlGroupLimits limits_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  const auto write = [&](const std::filesystem::path& path, const std::string& content) {
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text(content));
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, content] : files) write(root / ("sys/fs/cgroup/" + name), content + "\n");
  return ControlGroupLimits::read(root / "");
}

TEST(ControlGroups, TheTightestAncestorCounts) {
  const auto limits = limits_with("0::/pods/one\n", {{"pods/memory.max", "1000000"},
                                                     {"pods/cpu.max", "800000 100000"},
                                                     {"pods/one/memory.max", "max"},
                                                     {"pods/one/cpu.max", "250000 100000"},
                                                     {"pods/two/memory.max", "5"}});
  EXPECT_EQ(limits.memory, 1000000U);
  EXPECT_EQ(limits.cores, 3U);
}

TEST(ControlGroups, AVersion1ContainerHasItsLimitsAtTheTopOfTheMount) {
  const auto limits = limits_with("5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
                                  {{"memory/memory.limit_in_bytes", "2000000"},
                                   {"cpu,cpuacct/cpu.cfs_quota_us", "200000"},
                                   {"cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.memory, 2000000U);
  EXPECT_EQ(limits.cores, 2U);
}

TEST(ControlGroups, MaxAndMinusOneAreNoLimit) {
  const auto limits = limits_with("0::/\n3:cpu:/\n", {{"memory.max", "max"},
                                                      {"cpu.max", "max 100000"},
                                                      {"cpu/cpu.cfs_quota_us", "-1"},
                                                      {"cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_FALSE(limits.memory);
  EXPECT_FALSE(limits.cores);
}

}  // namespace
}  // namespace jp2cuda::testing
