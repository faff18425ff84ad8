// Settings from a file mean what they mean in a PATCH.

#include "admin_test.hpp"

#include <millrace/settings.hpp>

#include <gmock/gmock.h>
#include <boost/json/parse.hpp>
#include <chrono>
#include <exception>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

class AdminSettings : public admin_test {
 protected:
  ~AdminSettings() override { std::filesystem::remove(file); }

  void save(const std::string& bytes) const { std::ofstream(file, std::ios::binary) << bytes; }

  /// Empty if the file loads.
  std::string error_of(const std::string& bytes) {
    save(bytes);
    try {
      load_settings(work, file);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return {};
  }

  // No other test has this port while the server lives.
  std::filesystem::path file = testing::TempDir() + "millrace-settings-" + port() + ".json";
};

TEST_F(AdminSettings, WhatTheServerShowsIsReadBack) {
  for (const char* change :
       {R"({"core_threads":4,"max_threads":16,"keep_alive":0.1,"allow_core_timeout":true,
            "queue_capacity":"unbounded","on_full":"wait","wait_timeout":1e-9,"grow":"eager"})",
        R"({"core_threads":0,"keep_alive":"never","queue_capacity":"handoff","on_full":"discard"})"}) {
    ASSERT_EQ(patch(change).status, 200);
    const std::string shown = get("/pools/work/settings").body;
    EXPECT_EQ(shown, settings_json(work.config()));
    save(shown);

    test_pool next({.name = "work", .on_full = rejection::wait(std::chrono::seconds(5)), .timing = true});
    load_settings(next, file);
    EXPECT_THAT(to_string(admin_change{.before = work.config(), .after = next.config()}),
                testing::EndsWith("no change"));
    EXPECT_EQ(next.config().keep_alive, work.config().keep_alive);
    EXPECT_EQ(patch(shown).status, 200);
  }
}

TEST_F(AdminSettings, WhatIsLeftOutStaysAndNoServerIsNeeded) {
  server.reset();
  work.reconfigure({.on_full = rejection::custom([](task, boost::system::error_code) {})});
  const rejection_policy own = work.config().on_full;
  apply_settings(work, R"({"max_threads":5})");
  apply_settings(work, settings_json(work.config()));
  EXPECT_EQ(work.config().max_threads, 5U);
  EXPECT_EQ(work.config().queue_capacity, 8U);
  EXPECT_EQ(work.config().on_full, own);
}

TEST_F(AdminSettings, AMistakeGetsTheErrorOfPatchAndChangesNothing) {
  const std::string before = settings_json(work.config());
  for (const char* mistake :
       {"", "[]", R"({"grow":"eager","threads":4})", R"({"core_threads":3})", R"({"core_threads":70000})",
        R"({"max_threads":2.5})", R"({"max_threads":4,"max_threads":5})", R"({"on_full":"custom"})",
        R"({"wait_timeout":5})", R"({"keep_alive":0,"allow_core_timeout":true})"}) {
    EXPECT_EQ(error_of(mistake), file.string() + ": " + patch(mistake).at("/error").as_string().c_str());
    EXPECT_EQ(settings_json(work.config()), before) << mistake;
  }
}

TEST_F(AdminSettings, ASyntaxErrorNamesItsLine) {
  EXPECT_THAT(error_of("{\r\n  \"core_threads\": 1,\r\n  \"keep_alive\": 1,5\r\n}\r\n"),
              testing::EndsWith("on line 3"));
}

TEST_F(AdminSettings, AMistakeOfTypingIsNamed) {
  const std::vector<std::pair<std::string, std::string>> causes{
      {"// Tuned in May\n{}", "JSON has no comments, and there is one on line 1"},
      {"{\n\"max_threads\": 4 // was 2\n}", "JSON has no comments, and there is one on line 2"},
      {R"({"max_threads": /* 2 */ 4})", "no comments"},
      {"{}\n# The end", "no comments, and there is one on line 2"},
      {"{\n\"max_threads\": 4,\n}", "a trailing comma comes before the bracket on line 3"},
      {R"({"grow": "eager",})", "a trailing comma"},
      {"{\"grow\": \"eager\"\n\"max_threads\": 4}", "a comma or a colon is missing on line 2"},
      {R"({"max_threads": 4 "grow": "eager"})", "a comma or a colon is missing"},
      {R"({"max_threads" = 4})", "a comma or a colon is missing"},
      {R"({"queue_capacity": 10,000})", "a number has a comma in it"},
      {R"({"queue_capacity": 10 000})", "a separator"},
      {R"({"queue_capacity": 10_000})", "a separator"},
      {R"({"queue_capacity": 1.000.000})", "a separator"},
      {R"({"keep_alive": 60s})", "a unit"},
      {R"({"max_threads": 08})", "a leading zero"},
      {"{max_threads: 4}", "a name lacks straight double quotes"},
      {"{'max_threads': 4}", "a name lacks straight double quotes"},
      {"{\u201Cmax_threads\u201D: 4}", "a name lacks straight double quotes"},
      {R"({"grow": eager})", "a word in straight double quotes"},
      {R"({"keep_alive": never})", "a word in straight double quotes"},
      {R"({"allow_core_timeout": True})", "a value is not a number, true, false"},
      {R"({"max_threads": 4)", "the text ends early"},
      {"{}{}", "more text after the end"},
      {" \n", "there is no text"}};
  for (const auto& [text, cause] : causes) EXPECT_THAT(error_of(text), testing::HasSubstr(cause)) << text;
}

TEST_F(AdminSettings, APointThatCouldGroupThousandsIsRefused) {
  EXPECT_THAT(error_of("{\n\"queue_capacity\": 10.000\n}"),
              testing::EndsWith(": 10.000 on line 2 could be read two ways: write 10000 or 10"));
  EXPECT_THAT(error_of(R"({"keep_alive":1.500,"max_threads":4.000})"), testing::EndsWith("write 4000 or 4"));
  EXPECT_THAT(error_of(R"({"queue_capacity":1.024})"), testing::HasSubstr("must be a whole number"));
  EXPECT_EQ(work.config().queue_capacity, 8U);
  for (const std::string seconds :
       {"0.500", "1.500", "60.000", "10.0", "10.00", "10.0000", "1000.000", "1.234", "1.500E0", "1.5E0"}) {
    EXPECT_EQ(error_of(R"({"keep_alive":)" + seconds + '}'), "");
    EXPECT_DOUBLE_EQ(std::chrono::duration<double>(work.config().keep_alive).count(), std::stod(seconds));
  }
}

TEST_F(AdminSettings, FilesThatTheFirstReleaseWroteOpenWhole) {
  for (const std::string seconds :
       {"1.234E0", "1.5E0", "1.05E1", "1.001E-1", "1E-9", "10000", R"("never")"}) {
    std::string written = R"({"core_threads":3,"max_threads":1000,"keep_alive":)" + seconds;
    written += R"(,"allow_core_timeout":true,"queue_capacity":10000,"on_full":"wait",)";
    written += R"("wait_timeout":)" + seconds + R"(,"grow":"eager"})";
    EXPECT_EQ(error_of(written), "");
    EXPECT_EQ(boost::json::parse(settings_json(work.config())), boost::json::parse(written));
  }
}

TEST_F(AdminSettings, AWindowsEditorsUtf8IsReadAndItsUtf16IsNamed) {
  EXPECT_EQ(error_of("\xEF\xBB\xBF{\r\n\t\"max_threads\": 7\r\n}\r\n"), "");
  EXPECT_EQ(work.config().max_threads, 7U);
  for (const std::string& utf16 :
       {std::string("\xFF\xFE{\0}\0", 6), std::string("\xFE\xFF\0{\0}", 6), std::string("{\0}\0", 4)}) {
    EXPECT_THAT(error_of(utf16), testing::HasSubstr("UTF-16 text does; save them as UTF-8"));
  }
}

TEST_F(AdminSettings, AFileThatCannotBeSettingsIsNamed) {
  EXPECT_THAT(
      [this] { load_settings(work, file); },
      testing::ThrowsMessage<std::system_error>(testing::HasSubstr(file.string() + ": No such file")));
  EXPECT_THROW(load_settings(work, file.parent_path()), std::exception);
  EXPECT_THAT(error_of("{}" + std::string(1 << 20, ' ')), testing::HasSubstr("longer than 1 MiB"));
}

}  // namespace
}  // namespace millrace::test
