#include "support/utc.hpp"

#include <millrace/cron.hpp>

#include <gtest/gtest.h>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using times = std::vector<wall_time>;

times next_times(const cron& trigger, wall_time after, std::size_t count) {
  times found;
  while (found.size() < count) found.push_back(after = trigger(after).value());
  return found;
}

void expect_times(const cron& trigger, wall_time after, const times& expected) {
  EXPECT_EQ(next_times(trigger, after, expected.size()), expected);
}

std::string refusal(std::string_view expression, std::string_view zone = "UTC") {
  try {
    static_cast<void>(cron(expression, zone));
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Cron, OtherSpellingsMeanTheSame) {
  const std::vector<std::pair<std::string, std::string>> synonyms{
      {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"},
      {"@monthly", "0 0 1 * *"},
      {"@weekly", "0 0 * * 0"},
      {" @DAILY\r\n", "0 0 * * *"},
      {"@midnight", "0 0 * * *"},
      {"@hourly", "0 * * * *"},
      {"\t 05\t04  * Jan-MAR   mOn \r", "5 4 * 1-3 1"},
      {"0 5 4 ? * 7", "5 4 * * 0"},
      {"0 0 9 * ?", "0 0 9 * *"},
      {"0 0 * * fri-sun", "0 0 * * 0,5,6"},
      {"0 0 * * 7-2", "0 0 * * 0-2"},
      {"0 0 * * 0-7", "0 0 * * *"},
      {"10/20 0 * * *", "10,30,50 0 * * *"},
      {"*/90 0 * * *", "0 0 * * *"},
      {"0 0 l 2 *", "0 0 L-0 feb *"},
      {"0 0 * * sunl", "0 0 * * 7L"}};
  for (const auto& [pasted, clean] : synonyms) {
    EXPECT_EQ(next_times(cron(pasted, "UTC"), utc(2030, 1, 1), 30),
              next_times(cron(clean, "UTC"), utc(2030, 1, 1), 30))
        << pasted;
  }
}

TEST(Cron, IsStrictlyLaterToTheTick) {
  const cron trigger("*/20 0 3 * * *", "UTC");
  const wall_time three = utc(1969, 5, 1, 3);
  EXPECT_EQ(trigger(three - wall_time::duration(1)), three);
  expect_times(trigger, three, {utc(1969, 5, 1, 3, 0, 20), utc(1969, 5, 1, 3, 0, 40), utc(1969, 5, 2, 3)});
  EXPECT_EQ(trigger(wall_time::max()), std::nullopt);
  EXPECT_GT(trigger(wall_time::min()), wall_time::min());
}

TEST(Cron, EitherDayFieldIsEnoughUnlessOneStartsWithAStar) {
  expect_times(cron("0 0 13 * fri", "UTC"), utc(2030, 1, 10), {utc(2030, 1, 11), utc(2030, 1, 13)});
  expect_times(cron("0 0 */2 * fri", "UTC"), utc(2030, 1, 10), {utc(2030, 1, 11), utc(2030, 1, 25)});
  expect_times(cron("0 0 29 2 */7", "UTC"), utc(2088, 3, 1), {utc(2128, 2, 29)});
}

TEST(Cron, CountsFromTheEndOfTheMonth) {
  expect_times(cron("0 0 L * *", "UTC"), utc(2028, 1, 31), {utc(2028, 2, 29), utc(2028, 3, 31)});
  expect_times(cron("0 0 L-30 * *", "UTC"), utc(2028, 1, 31), {utc(2028, 3, 1), utc(2028, 5, 1)});
  expect_times(cron("0 0 ? * friL", "UTC"), utc(2030, 1, 1), {utc(2030, 1, 25), utc(2030, 2, 22)});
}

// In 2030, Berlin skips from 02:00 to 03:00 on 31 March, and repeats that hour on 27 October. Both at 01:00
// UTC.

TEST(Cron, FixedTimesInAGapMakeOneRunAtItsEnd) {
  expect_times(cron("15,45 2 * * *", "Europe/Berlin"), utc(2030, 3, 30, 12),
               {utc(2030, 3, 31, 1), utc(2030, 4, 1, 0, 15)});
}

TEST(Cron, AFixedTimeThatIsRepeatedRunsTheFirstTime) {
  const cron trigger("30 2 * * *", "Europe/Berlin");
  expect_times(trigger, utc(2030, 10, 26, 12), {utc(2030, 10, 27, 0, 30), utc(2030, 10, 28, 1, 30)});
  EXPECT_EQ(trigger(utc(2030, 10, 27, 1, 10)), utc(2030, 10, 28, 1, 30));
}

TEST(Cron, AWildcardTimeGoesOnThroughBoth) {
  const cron trigger("30 * * * *", "Europe/Berlin");
  expect_times(trigger, utc(2030, 3, 31), {utc(2030, 3, 31, 0, 30), utc(2030, 3, 31, 1, 30)});
  expect_times(trigger, utc(2030, 10, 27), {utc(2030, 10, 27, 0, 30), utc(2030, 10, 27, 1, 30)});
}

TEST(Cron, AWildcardTimeThatIsAlwaysSkippedNeverComes) {
  EXPECT_EQ(cron("* 2 25-31 3 */7", "Europe/Berlin")(utc(2030, 1, 1)), std::nullopt);
}

TEST(Cron, ARefusalNamesTheFieldAndTheText) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"60 * * * * *", R"(second field "60": "60" is not a number from 0 to 59)"},
      {"1,,2 * * * *", R"(minute field "1,,2": a value is missing)"},
      {"? * * * *", R"(minute field "?")"},
      {"*/0 * * * *", R"(minute field "*/0": "*/0" needs a step)"},
      {"-1 * * * *", R"(minute field "-1")"},
      {"4294967296 * * * *", R"(minute field "4294967296")"},
      {"* 24 * * *", R"(hour field "24")"},
      {"* 22-2 * * *", R"(hour field "22-2": the range "22-2" runs backward)"},
      {"* 1\u20135 * * *", R"(hour field "1\xe2\x80\x935")"},
      {"* * 0 * *", R"(day of month field "0")"},
      {"* * 15W * *", R"(day of month field "15W")"},
      {"* * L-31 * *", R"(day of month field "L-31")"},
      {"* * * mon *", R"(month field "mon")"},
      {"* * * * 8", R"(day of week field "8")"},
      {"* * * * L", R"(day of week field "L": L needs a day)"},
      {"* * * * 1#2", R"(day of week field "1#2")"},
      {std::string("* * * * 1\0", 10), R"(day of week field "1\x00")"},
      {"0 0 30 feb *", R"(can never match: no date has day of month "30", month "feb")"},
      {"", "needs 5 fields, or 6 with seconds first, and has 0"},
      {"* * * * * * *", "and has 7"},
      {"@reboot", R"("@reboot" is none of)"},
      {"@daily 5", R"("@daily 5" is none of)"}};
  for (const auto& [expression, cause] : cases) {
    EXPECT_NE(refusal(expression).find(cause), std::string::npos) << refusal(expression);
  }
}

TEST(Cron, HasALimitOnLength) {
  std::string padded = "@daily";
  padded.resize(cron::length_limit, ' ');
  EXPECT_EQ(refusal(padded), "accepted");
  EXPECT_TRUE(refusal(padded + ' ').ends_with("is longer than 1024 bytes"));
  EXPECT_LT(refusal(std::string(1'000'000, '*')).size(), 200U);
}

TEST(Cron, AZoneIsANameInTheDatabaseAndNoPath) {
  for (const std::string zone :
       {"", "Mars/Olympus", "Europe", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC"}) {
    EXPECT_NE(refusal("@daily", zone).find("time zone \"" + zone + "\" is not"), std::string::npos) << zone;
  }
  EXPECT_EQ(cron("@daily", "Etc/GMT+5")(utc(2030, 1, 1)), utc(2030, 1, 1, 5));
}

}  // namespace
}  // namespace millrace::test
