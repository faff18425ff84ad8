// Random expressions against a search that tries every minute. It shares nothing with the adapter: it knows
// what each expression means from having made it, and takes local times from the C library.

#include "support/dice.hpp"
#include "support/utc.hpp"

#include <millrace/cron.hpp>

#include <gtest/gtest.h>
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using std::chrono::system_clock;
constexpr std::time_t one_minute = 60, one_hour = 3600, one_day = 86400;

struct local_minute {
  explicit local_minute(std::time_t local) {
    gmtime_r(&local, &parts);
    std::tm later{};
    const auto in_next_month = [&](std::time_t time) {
      return gmtime_r(&time, &later)->tm_mon != parts.tm_mon;
    };
    is_last_day = in_next_month(local + one_day);
    in_last_week = in_next_month(local + (7 * one_day));
    for (int ahead = 1 - parts.tm_mday; !in_next_month(local + (ahead * one_day)); ++ahead) {
      month.push_back(later.tm_wday);
    }
  }

  /// Whether no Monday to Friday of this month is nearer to the day `target` than today is.
  [[nodiscard]] bool is_working_day_nearest(int target) const {
    if (target < 1 || target > std::ssize(month)) return false;
    int nearest = 100;
    for (int day = 1; day <= std::ssize(month); ++day) {
      const int weekday = month[static_cast<std::size_t>(day - 1)];
      if (weekday != 0 && weekday != 6 && std::abs(day - target) < std::abs(nearest - target)) nearest = day;
    }
    return nearest == parts.tm_mday;
  }

  /// 2 on the second Monday of a month.
  [[nodiscard]] std::ptrdiff_t ordinal() const {
    return std::count(month.begin(), month.begin() + parts.tm_mday, parts.tm_wday);
  }

  std::tm parts{};
  bool is_last_day, in_last_week;
  std::vector<int> month;  // The weekday of each of its days.
};

/// Half of its items are near `focus`, so that most expressions match around a change of offset.
struct random_field {
  random_field(dice& random, int least, int most, int focus, std::size_t star_odds) {
    const int last_before_wrap = most == 7 ? 6 : most;  // A week that wraps has Sunday once.
    const auto between = [&](int low, int high) {
      return low + static_cast<int>(random.below(high - low + 1));
    };
    if (random.one_in(star_odds)) {
      const int step = random.one_in(3) ? between(1, most / 2) : 1;
      add(step == 1 ? "*" : "*/" + std::to_string(step), least, most, step);
      return;
    }
    for (int items = between(1, 3); items > 0; --items) {
      const int first =
          random.one_in(2) ? std::clamp(focus + between(-1, 1), least, most) : between(least, most);
      if (first > least && first <= last_before_wrap && random.one_in(6)) {
        add_wrapping(first, between(least, first - 1), between(1, 3), least, last_before_wrap);
        continue;
      }
      const int last = random.one_in(2) ? first : between(first, most);
      const int step = last != first && random.one_in(2) ? between(2, 7) : 1;
      std::string item = std::to_string(first);
      if (last != first) item += "-" + std::to_string(last);
      add(step == 1 ? item : item + "/" + std::to_string(step), first, last, step);
    }
  }

  void add(const std::string& item, int first, int last, int step) {
    add_special(item);
    for (int value = first; value <= last; value += step) values |= std::uint64_t{1} << value;
  }
  void add_wrapping(int first, int last, int step, int least, int most) {
    add_special(std::to_string(first) + "-" + std::to_string(last) +
                (step == 1 ? "" : "/" + std::to_string(step)));
    for (int value = first, passed = 0;; value = value == most ? least : value + 1, ++passed) {
      if (passed % step == 0) values |= std::uint64_t{1} << value;
      if (value == last) return;
    }
  }
  void add_special(const std::string& item) { text += text.empty() ? item : "," + item; }
  void clear() {
    text.clear();
    values = 0;
  }
  [[nodiscard]] bool has(int value) const { return ((values >> value) & 1U) != 0; }
  [[nodiscard]] bool starred() const { return text.front() == '*'; }

  std::string text;
  std::uint64_t values = 0;
};

struct random_expression {
  random_expression(dice& random, const std::tm& focus)
      : minute(random, 0, 59, focus.tm_min, 5),
        hour(random, 0, 23, focus.tm_hour, 5),
        day(random, 1, 31, focus.tm_mday, 2),
        month(random, 1, 12, focus.tm_mon + 1, 2),
        weekday(random, 0, 7, focus.tm_wday, 2),
        last_day(random.one_in(8)),
        last_weekday(random.one_in(8) ? static_cast<int>(random.below(7)) : -1) {
    if (random.one_in(4)) add_working_day(random, focus);
    if (random.one_in(4)) add_nth_weekday(random, focus);
  }

  void add_working_day(dice& random, const std::tm& focus) {
    if (random.one_in(2)) day.clear();
    if (random.one_in(3)) {
      working_day_from_end = random.one_in(2) ? 0 : static_cast<int>(random.below(31));
      day.add_special(working_day_from_end == 0 ? "LW" : "L-" + std::to_string(*working_day_from_end) + "W");
    } else {
      working_day =
          1 + ((focus.tm_mday + 28 + static_cast<int>(random.below(random.one_in(2) ? 5 : 31))) % 31);
      day.add_special(std::to_string(working_day) + "W");
    }
  }

  void add_nth_weekday(dice& random, const std::tm& focus) {
    if (random.one_in(2)) weekday.clear();
    nth_weekday = random.one_in(2) ? focus.tm_wday : static_cast<int>(random.below(7));
    nth = 1 + static_cast<int>(random.below(5));
    weekday.add_special(std::to_string(nth_weekday) + "#" + std::to_string(nth));
  }

  [[nodiscard]] std::string text() const {
    return minute.text + " " + hour.text + " " + day.text + (last_day ? ",L " : " ") + month.text + " " +
           weekday.text + (last_weekday >= 0 ? "," + std::to_string(last_weekday) + "L" : "");
  }

  [[nodiscard]] bool matches_date(const local_minute& time) const {
    const std::tm& parts = time.parts;
    if (!month.has(parts.tm_mon + 1)) return false;
    const bool by_day =
        day.has(parts.tm_mday) || (last_day && time.is_last_day) ||
        time.is_working_day_nearest(working_day) ||
        (working_day_from_end &&
         time.is_working_day_nearest(static_cast<int>(time.month.size()) - *working_day_from_end));
    const bool by_weekday = weekday.has(parts.tm_wday) || (parts.tm_wday == 0 && weekday.has(7)) ||
                            (parts.tm_wday == last_weekday && time.in_last_week) ||
                            (parts.tm_wday == nth_weekday && time.ordinal() == nth);
    return day.starred() || weekday.starred() ? by_day && by_weekday : by_day || by_weekday;
  }

  [[nodiscard]] bool matches(const local_minute& time) const {
    return minute.has(time.parts.tm_min) && hour.has(time.parts.tm_hour) && matches_date(time);
  }

  random_field minute, hour, day, month, weekday;
  bool last_day;
  int last_weekday;
  int working_day = 0;
  std::optional<int> working_day_from_end;
  int nth_weekday = -1, nth = 0;
};

/// Sets the C library's time zone while it lives.
class c_library_zone {
 public:
  explicit c_library_zone(const char* name) {
    setenv("TZ", name, 1);
    tzset();
  }
  c_library_zone(const c_library_zone&) = delete;
  c_library_zone& operator=(const c_library_zone&) = delete;
  ~c_library_zone() { unsetenv("TZ"); }

  [[nodiscard]] std::time_t offset_at(std::time_t instant) const {
    std::tm parts{};
    return localtime_r(&instant, &parts)->tm_gmtoff;
  }

  /// The first whole hour after each change of offset.
  [[nodiscard]] std::vector<std::time_t> changes_in(int year) const {
    std::vector<std::time_t> changes;
    const std::time_t start = system_clock::to_time_t(utc(year, 1, 1));
    for (std::time_t instant = start; instant < start + (365 * one_day); instant += one_hour) {
      if (offset_at(instant) != offset_at(instant - one_hour)) changes.push_back(instant);
    }
    return changes;
  }
};

/// Each minute of three days, and the local time in it.
class three_days {
 public:
  three_days(const c_library_zone& zone, std::time_t middle)
      : start(middle - (36 * one_hour)), end(middle + (36 * one_hour)) {
    const std::time_t first_local = start + zone.offset_at(start);
    for (std::time_t instant = start; instant < end; instant += one_minute) {
      const auto index =
          static_cast<std::size_t>((instant + zone.offset_at(instant) - first_local) / one_minute);
      shown_.push_back(index);
      while (locals_.size() <= index) locals_.emplace_back(first_local + (one_minute * std::ssize(locals_)));
    }
  }

  /// A fixed time runs when the local time first reaches or passes it, and any other whenever it is shown.
  [[nodiscard]] std::vector<std::time_t> runs_of(const random_expression& expression) const {
    const bool fixed = !expression.minute.starred() && !expression.hour.starred();
    std::vector<std::time_t> runs;
    std::size_t unreached = 0;
    std::time_t instant = start;
    for (const std::size_t index : shown_) {
      bool due = !fixed && expression.matches(locals_[index]);
      for (; fixed && unreached <= index; ++unreached) due = due || expression.matches(locals_[unreached]);
      if (due) runs.push_back(instant);
      instant += one_minute;
    }
    return runs;
  }

  const std::time_t start, end;

 private:
  std::vector<local_minute> locals_;  // Every local minute, skipped or not.
  std::vector<std::size_t> shown_;
};

std::time_t next_time(const cron& trigger, std::time_t after) {
  return system_clock::to_time_t(trigger(system_clock::from_time_t(after)).value_or(utc(2261, 1, 1)));
}

std::optional<cron> unless_refused(const random_expression& expression, const char* zone) {
  try {
    return cron(expression.text(), zone);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

/// Returns how many of the expressions ran within two hours of the change.
int compare_around(const char* zone_name, std::time_t change, const c_library_zone& zone, dice& random) {
  const three_days days(zone, change);
  const local_minute focus(change + zone.offset_at(change - one_hour));
  int near_change = 0;
  for (int count = 0; count < 160; ++count) {
    const random_expression expression(random, focus.parts);
    SCOPED_TRACE(expression.text() + " in " + zone_name);
    const std::vector<std::time_t> runs = days.runs_of(expression);
    const std::optional<cron> trigger = unless_refused(expression, zone_name);
    EXPECT_TRUE(trigger || runs.empty());
    if (!trigger) continue;
    const auto check = [&](std::time_t after) {
      const auto expected = std::ranges::upper_bound(runs, after);
      EXPECT_EQ(std::min(next_time(*trigger, after), days.end), expected != runs.end() ? *expected : days.end)
          << "after " << after;
    };
    check(days.start);
    for (int each = 0; each < 20; ++each) {
      check(change - (3 * one_hour) + static_cast<std::time_t>(random.below(6 * one_hour)));
    }
    const auto is_near = [&](std::time_t run) { return std::abs(run - change) <= 2 * one_hour; };
    for (const std::time_t run : runs) {
      if (is_near(run) || random.one_in(20)) check(run);
    }
    near_change += std::ranges::any_of(runs, is_near) ? 1 : 0;
  }
  return near_change;
}

TEST(CronSearch, AgreesMinuteByMinuteAroundChangesOfOffset) {
  const std::vector<std::pair<const char*, int>> years{
      {"Europe/Berlin", 2024},       {"America/New_York", 2090},  // Past the database's list of changes.
      {"Australia/Lord_Howe", 2024},                              // Half an hour.
      {"America/Sao_Paulo", 2018},   {"America/Havana", 2024},    // At midnight.
      {"Asia/Beirut", 2024},         {"America/St_Johns", 2006},  // At a minute past.
      {"Antarctica/Troll", 2024},                                 // Two hours.
      {"Pacific/Apia", 2011},                                     // A whole day.
      {"Pacific/Chatham", 2024},     {"Europe/Dublin", 2024},    {"Africa/Casablanca", 2024}};
  dice random(1);
  for (const auto& [name, year] : years) {
    const c_library_zone zone(name);
    const std::vector<std::time_t> changes = zone.changes_in(year);
    EXPECT_GE(changes.size(), 2U) << name;
    for (const std::time_t change : changes) {
      EXPECT_GE(compare_around(name, change, zone, random), 30) << name;
      if (HasFailure()) return;
    }
  }
}

TEST(CronSearch, AgreesMinuteByMinuteAroundTheEndsOfMonths) {
  const c_library_zone zone("Asia/Tokyo");
  dice random(3);
  // These months end on each day of the week.
  for (unsigned month = 2; month <= 12 && !HasFailure(); ++month) {
    const std::time_t midnight = system_clock::to_time_t(utc(2032, month, 1)) - (9 * one_hour);
    EXPECT_GE(compare_around("Asia/Tokyo", midnight, zone, random), 30) << month;
  }
}

TEST(CronSearch, AgreesDayByDayOverEveryKindOfYear) {
  const std::time_t start = system_clock::to_time_t(utc(2001, 1, 1));
  std::vector<local_minute> dates;
  while (std::ssize(dates) < 28 * 366) dates.emplace_back(start + (one_day * std::ssize(dates)));

  dice random(2);
  for (int count = 0; count < 2000; ++count) {
    random_expression expression(random, local_minute(system_clock::to_time_t(utc(2004, 2, 29))).parts);
    expression.minute.text = expression.hour.text = "0";
    const auto matches = [&](const local_minute& date) { return expression.matches_date(date); };
    const std::optional<cron> trigger = unless_refused(expression, "UTC");
    ASSERT_EQ(trigger.has_value(), std::ranges::any_of(dates, matches)) << expression.text();
    auto date = dates.begin() + static_cast<std::ptrdiff_t>(random.below(3000));
    for (int run = 0; trigger && run < 20; ++run) {
      const std::time_t after = start + (one_day * (date - dates.begin()));
      date = std::find_if(date + 1, dates.end(), matches);
      if (date == dates.end()) break;
      ASSERT_EQ(next_time(*trigger, after), start + (one_day * (date - dates.begin()))) << expression.text();
    }
  }
}

}  // namespace
}  // namespace millrace::test
