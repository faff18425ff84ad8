#include "refusal.hpp"
#include "support/utc.hpp"

#include <millrace/cron.hpp>

#include <gmock/gmock.h>
#include <string>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using testing::HasSubstr;
using times = std::vector<wall_time>;

times next_times(const cron& trigger, wall_time after, std::size_t count) {
  times found;
  while (found.size() < count) found.push_back(after = trigger(after).value());
  return found;
}

void expect_times(const cron& trigger, wall_time after, const times& expected) {
  EXPECT_EQ(next_times(trigger, after, expected.size()), expected);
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
      {"0 5 4 * * 7", "5 4 * * 0"},
      {"0 5 4 ? * SUN", "5 4 * * 0"},
      {"5 4 ? * 7", "5 4 * * 0"},
      {"0 0 9 * ?", "0 0 9 * *"},
      {"0 0 * * fri-sun", "0 0 * * 0,5,6"},
      {"0 0 * * 7-2", "0 0 * * 0-2"},
      {"0 0 * * 0-7", "0 0 * * *"},
      {"10/20 0 * * *", "10,30,50 0 * * *"},
      {"*/60 */24 */31 */12 *", "0 0 1 1 *"},
      {"0 0 9 ? * FRI-MON", "0 9 * * 0,1,5,6"},
      {"0 22-2/2 30-2 nov-feb *", "0 0,2,22 1,2,30,31 1,2,11,12 *"},
      {"0 0 9 * * 1-5/2", "0 9 * * 1,3,5"},
      {"0 0 9 */2 * MON", "0 9 */2 * 1"},
      {"0 0 12 1/1 * ? *", "0 12 * * *"},
      {"cron(15 10 ? * MON-FRI *)", "15 10 * * 1-5"},
      {"CRON_TZ=UTC 0 9 * * *", "0 9 * * *"},
      {"0 9 * Sept Tuesday,thurs", "0 9 * 9 2,4"},
      {"\"0 9 * * *\"\n", "0 9 * * *"},
      {"\uFEFF\u201C0\u00A01\u20135 * * *\u201D", "0 1-5 * * *"},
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

TEST(Cron, CountsWeekdaysInAMonth) {
  expect_times(cron("0 0 9 ? * MON#2", "UTC"), utc(2030, 1, 1), {utc(2030, 1, 14, 9), utc(2030, 2, 11, 9)});
  expect_times(cron("0 0 * * 5#5", "UTC"), utc(2030, 1, 1), {utc(2030, 3, 29), utc(2030, 5, 31)});
}

// June 2030 starts on a Saturday and ends on a Sunday.
TEST(Cron, TheNearestWeekdayIsInTheSameMonth) {
  expect_times(cron("0 0 0 15W * ?", "UTC"), utc(2030, 6, 1),
               {utc(2030, 6, 14), utc(2030, 7, 15), utc(2030, 8, 15), utc(2030, 9, 16)});
  expect_times(cron("0 0 0 1W * ?", "UTC"), utc(2030, 5, 2), {utc(2030, 6, 3), utc(2030, 7, 1)});
  expect_times(cron("0 0 0 30W * ?", "UTC"), utc(2030, 6, 1), {utc(2030, 6, 28), utc(2030, 7, 30)});
  expect_times(cron("0 0 0 31W * ?", "UTC"), utc(2030, 6, 1), {utc(2030, 7, 31), utc(2030, 8, 30)});
  expect_times(cron("0 0 0 LW * ?", "UTC"), utc(2030, 6, 1), {utc(2030, 6, 28), utc(2030, 7, 31)});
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
      {"* 22-24 * * *", R"(hour field "22-24": "24" is not)"},
      {"* 1\u20265 * * *", R"(hour field "1\xe2\x80\xa65")"},
      {"H/15 * * * *", "Jenkins"},
      {"* * 0 * *", R"(day of month field "0")"},
      {"* * 32W * *", R"(day of month field "32W")"},
      {"* * 1-15W * *", "W needs one day before it"},
      {"* * L-31 * *", R"(day of month field "L-31")"},
      {"* * * mon *", R"(month field "mon")"},
      {"* * * * 8", R"(day of week field "8")"},
      {"* * * * L", R"(day of week field "L": L alone could mean each Saturday)"},
      {"* * * * 1#6", R"(day of week field "1#6": "1#6" needs a number from 1 to 5)"},
      {std::string("* * * * 1\0", 10), R"(day of week field "1\x00")"},
      {"0 0 30 feb *", R"(can never match: no date has day of month "30", month "feb")"},
      {"", "needs 5 fields, 6 with seconds first, or 7 with a year last, and has 0"},
      {"* * * * * * * *", "and has 8"},
      {"0 0 9 * * ? 2030", R"(has the year "2030", and the only year supported is *)"},
      {"cron(0 9 * * ? 2030)", R"(has the year "2030")"},
      {"cron(0 9 * * *)", "needs AWS's 6 fields"},
      {"0 9 * * mon, fri", R"(has a space inside a field, or lacks a value, beside "mon,")"},
      {"0 9 * * * /bin/backup", "leave out a crontab line's user, command and comment"},
      {"0 9 * * * # daily", "leave out a crontab line's user, command and comment"},
      {"MAILTO=me 0 9 * * *", "may set only CRON_TZ or TZ"},
      {"CRON_TZ=UTC", "needs a zone after the =, and then the fields"},
      {"@every 5m", "use schedule_at_fixed_rate"},
      {"rate(5 minutes)", "use schedule_at_fixed_rate"},
      {"@reboot", R"("@reboot" is none of)"},
      {"@daily 5", R"("@daily 5" has "5" after @daily)"}};
  for (const auto& [expression, cause] : cases) EXPECT_THAT(refusal(expression), HasSubstr(cause));
}

TEST(Cron, AStepMayNotExceedItsField) {
  for (const char* expression :
       {"*/90 * * * *", "0/61 * * * * *", "0 */25 * * *", "0 0 */32 * *", "0 0 1 1-12/13 *", "0 0 * * */8"}) {
    EXPECT_THAT(refusal(expression), HasSubstr("exceeds the field's")) << expression;
  }
}

TEST(Cron, WhatSchedulersReadDifferentlyIsRefusedWithBothMeanings) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0 0 9 ? * 2-6", "2 is Monday in Quartz and AWS, but Tuesday in cron and Spring; write names"},
      {"0 0 9 ? * MON-6", "6 is Friday in Quartz and AWS, but Saturday"},
      {"0 0 9 ? * SUN,7", "7 is Saturday in Quartz and AWS, but Sunday"},
      {"0 0 9 ? * 6L", "6 is Friday"},
      {"0 0 9 ? * 6#3 *", "6 is Friday"},
      {"cron(0 9 ? * 2 *)", "2 is Monday"},
      {"0 0 9 1-7 * MON", "could need both, as in Spring, or either, as in cron"},
      {"0 0 9 * * */2", "starts on Sunday, as in cron and Quartz, or on Monday, as in Spring"},
      {"0 0 9 * * SUN/2", "list the days by name"},
      {"0 0 9 ? * MON/2", "list the days by name"},
      {"0 12 * * ? *", "could be AWS's, with minutes first and a year last, or have seconds first"},
      {"0 9 ? * MON-FRI *", "if it is AWS's, put it inside cron( )"},
      {"0 9 1 1 * 2030", "could be AWS's"}};
  for (const auto& [expression, cause] : cases) EXPECT_THAT(refusal(expression), HasSubstr(cause));
}

TEST(Cron, HasALimitOnLength) {
  std::string padded = "@daily";
  padded.resize(cron::length_limit, ' ');
  EXPECT_EQ(refusal(padded), "accepted");
  EXPECT_TRUE(refusal(padded + ' ').ends_with("is longer than 1024 bytes"));
  EXPECT_LT(refusal(std::string(1'000'000, '*')).size(), 200U);
}

}  // namespace
}  // namespace millrace::test
