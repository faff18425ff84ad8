#include "refusal.hpp"
#include "support/utc.hpp"

#include <millrace/cron.hpp>

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using testing::HasSubstr;

TEST(CronZone, IsANameInTheDatabaseAndNoPath) {
  for (const std::string zone : {"", "Mars/Olympus", "Europe", "Europe/Berlin/", "zone.tab", "PST", "+25:00",
                                 "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC"}) {
    EXPECT_THAT(refusal("@daily", zone), HasSubstr("time zone \"" + zone + "\" is not"));
  }
  EXPECT_THAT(refusal("@daily", std::string(1'000'000, 'a')), testing::EndsWith("is longer than 128 bytes"));
}

TEST(CronZone, IsReadAsPeopleTypeIt) {
  const std::vector<std::pair<std::string, int>> noon_in_july{
      {"utc", 12}, {"Z", 12},      {"GMT+0", 12}, {"europe/berlin", 10}, {" EUROPE/BERLIN\r\n", 10},
      {"CET", 10}, {"+02:00", 10}, {"-0500", 17}, {"Etc/GMT+5", 17},     {"\"America/New York\"", 16}};
  for (const auto& [zone, hour] : noon_in_july) {
    EXPECT_EQ(cron("0 12 * * *", zone)(utc(2030, 7, 1)), utc(2030, 7, 1, hour)) << zone;
  }
}

TEST(CronZone, WithTwoMeaningsIsRefused) {
  for (const char* zone : {"UTC+2", "GMT-05:00", "utc +2"}) {
    EXPECT_THAT(refusal("@daily", zone), HasSubstr("could be east or west of Greenwich"));
  }
  EXPECT_THAT(refusal("@daily", "EST"), HasSubstr(R"(write "-05:00" or "America/New_York")"));
  EXPECT_THAT(refusal("@daily", "MST"), HasSubstr(R"(write "-07:00" or "America/Denver")"));
}

TEST(CronZone, MayComeBeforeTheFields) {
  for (const char* expression : {"CRON_TZ=Asia/Tokyo 0 12 * * *", "TZ=asia/tokyo 0 0 12 * * ?",
                                 "CRON_TZ = \"Asia/Tokyo\"\n0 12 * * *\n"}) {
    EXPECT_EQ(cron(expression, "")(utc(2030, 7, 1)), utc(2030, 7, 1, 3));
    EXPECT_EQ(cron(expression, "Asia/Tokyo")(utc(2030, 7, 1)), utc(2030, 7, 1, 3));
    EXPECT_THAT(refusal(expression, "UTC"), HasSubstr(R"("UTC" is not the expression's own)"));
  }
}

// No other test names this zone, so it has not been read yet.
TEST(CronZone, IsTriedAgainAfterAFailureToReadIt) {
  static bool has_run = false;
  if (std::exchange(has_run, true)) GTEST_SKIP() << "A process reads a zone once.";

  // This comes first because UBSan needs a file descriptor when it first meets the exception's type.
  const char* const chosen = std::getenv("TZDIR");
  const std::string database = chosen != nullptr ? chosen : "";
  setenv("TZDIR", "/no/such/directory", 1);
  EXPECT_THAT(refusal("@daily", "Asia/Kathmandu"), HasSubstr(R"(could not be read: "/no/such/directory)"));
  setenv("TZDIR", database.c_str(), 1);

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  const std::string starved = refusal("@daily", "Asia/Kathmandu");
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);

  EXPECT_THAT(starved, HasSubstr("could not be read"));
  EXPECT_THAT(starved, HasSubstr(std::generic_category().message(EMFILE)));
  EXPECT_EQ(cron("@daily", "Asia/Kathmandu")(utc(2030, 1, 1)), utc(2030, 1, 1, 18, 15));
}

}  // namespace
}  // namespace millrace::test
