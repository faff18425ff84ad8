// Wall times with completion tokens and coroutines.

#include "time/calendar_test.hpp"

#include <millrace/scheduled_thread_pool_executor.hpp>

#include <boost/asio/awaitable.hpp>

namespace millrace::test {
namespace {

using CalendarWithAsio = calendar_test;

TEST_F(CalendarWithAsio, ATokenGetsTheResultOrTheRefusal) {
  journal<error_code> outcomes;
  const auto note = [&](const std::exception_ptr& error, int /*value*/) { outcomes.add(error_of(error)); };
  scheduled_thread_pool_executor pool(wired(), {.max_scheduled = 1});
  pool.schedule(noon + 1h, answer, note);
  pool.schedule(noon + 1h, answer, note);
  ASSERT_TRUE(outcomes.await_size(1));
  clock->set_wall(noon + 1h);
  ASSERT_TRUE(outcomes.await_size(2));
  EXPECT_EQ(outcomes.entries(), (std::vector<error_code>{errc::saturated, {}}));
}

TEST_F(CalendarWithAsio, ACoroutineMayFollowATrigger) {
  scheduled_thread_pool_executor pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, [this]() -> boost::asio::awaitable<void> {
    ran.add(0);
    co_return;
  });
  for (std::size_t hours = 1; hours <= 3; ++hours) {
    clock->advance(1h);
    ASSERT_TRUE(eventually([&] { return series.runs() == hours; }));
    EXPECT_EQ(ran.size(), hours);
  }
}

}  // namespace
}  // namespace millrace::test
