#include <millrace/admin.hpp>
#include <millrace/detail/pool_base.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <boost/system/system_error.hpp>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace {

using namespace std::chrono_literals;
using millrace::admin_options;
using millrace::admin_server;
using testing::HasSubstr;

template <class Error = std::invalid_argument>
std::string complaint_about(const admin_options& options) {
  try {
    const admin_server server(options);
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(AdminOptions, ServesOnLoopbackByDefault) {
  millrace::detail::task_pool pool;
  millrace::admin_server admin(
      {.on_change = [](const millrace::admin_change& change) { std::clog << to_string(change) << '\n'; }});
  admin.add(pool);
  std::clog << "admin page: " << admin.url() << '\n';

  EXPECT_NE(admin.port(), 0);
  EXPECT_EQ(admin.url(), "http://127.0.0.1:" + std::to_string(admin.port()) + "/");
  EXPECT_THROW(admin.add(pool), std::invalid_argument);
  EXPECT_TRUE(admin.remove(pool.name()));
  EXPECT_FALSE(admin.remove(pool.name()));
}

TEST(AdminOptions, EmptyBracesAreTheDefaults) {
  static_assert(!std::is_copy_constructible_v<admin_server> && !std::is_move_constructible_v<admin_server>);
  const admin_server admin({});
  EXPECT_THAT(admin.url(), HasSubstr("//127.0.0.1:"));
}

// The port is taken on loopback, so no attempt here can end up listening on every interface.
TEST(AdminOptions, NeedsATokenOffLoopback) {
  const admin_server holder;
  EXPECT_THAT(complaint_about({.address = "0.0.0.0", .port = holder.port()}), HasSubstr("needs a token"));
  EXPECT_THAT(complaint_about<boost::system::system_error>(
                  {.address = "0.0.0.0", .port = holder.port(), .token = "t"}),
              HasSubstr("cannot listen on 0.0.0.0:" + std::to_string(holder.port())));
}

TEST(AdminOptions, TakesLocalhostAsLoopback) {
  EXPECT_THAT(admin_server({.address = "localhost"}).url(), HasSubstr("//127.0.0.1:"));
}

TEST(AdminOptions, NamesTheBadOption) {
  EXPECT_THAT(complaint_about({.address = "127.0.0.1:80"}), HasSubstr("not an IP address"));
  EXPECT_THAT(complaint_about({.address = ""}), HasSubstr("not an IP address"));
  EXPECT_THAT(complaint_about({.token = "read-from-a-file\n"}), HasSubstr("line break"));
  EXPECT_THAT(complaint_about({.limits = {.header_bytes = 0}}), HasSubstr("header_bytes"));
  EXPECT_THAT(complaint_about({.limits = {.body_bytes = SIZE_MAX}}), HasSubstr("body_bytes"));
  EXPECT_THAT(complaint_about({.limits = {.connections = 0}}), HasSubstr("connections"));
  EXPECT_THAT(complaint_about({.limits = {.timeout = -1ms}}), HasSubstr("timeout"));
  EXPECT_THAT(complaint_about({.limits = {.timeout = std::chrono::milliseconds::max()}}),
              HasSubstr("timeout"));
}

}  // namespace
