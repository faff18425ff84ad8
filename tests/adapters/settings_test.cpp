// Settings from a file mean what they mean in a PATCH.

#include "admin_test.hpp"

#include <millrace/settings.hpp>

#include <gmock/gmock.h>
#include <chrono>
#include <exception>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>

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
