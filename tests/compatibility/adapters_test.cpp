// The adapters of the first release. Never edit a test here to suit a change in the library.

#include <millrace/admin.hpp>
#include <millrace/lockfree.hpp>
#include <millrace/millrace.hpp>
#include <millrace/prometheus.hpp>

#include <gtest/gtest.h>
#include <chrono>
#include <string>

namespace {

TEST(FirstRelease, LockfreeQueueAndMetrics) {
  millrace::thread_pool_executor pool({.name = "old", .queue = millrace::queues::lockfree()});
  pool.execute([] {});
  pool.join();

  millrace::prometheus_collector collector;
  millrace::pool_registry& registry = collector;
  registry.add(pool);
  EXPECT_EQ(registry.find("old")->name(), "old");
  EXPECT_EQ(registry.pools().size(), 1U);
  EXPECT_FALSE(static_cast<prometheus::Collectable&>(collector).Collect().empty());
  EXPECT_NE(collector.text().find("millrace_tasks_completed_total{pool=\"old\"} 1"), std::string::npos);
  EXPECT_TRUE(registry.remove("old"));
}

TEST(FirstRelease, AdminServer) {
  const millrace::admin_limits by_position{1024, 512, 4, std::chrono::seconds(3)};
  const auto [header_bytes, body_bytes, connections, timeout] = by_position;
  const millrace::admin_limits limits{
      .header_bytes = header_bytes, .body_bytes = body_bytes, .connections = connections, .timeout = timeout};
  EXPECT_TRUE(limits.header_bytes == 1024 && limits.body_bytes == 512 && limits.connections == 4);

  const millrace::admin_options options{"127.0.0.1", 0, "secret", [](const millrace::admin_change&) {},
                                        limits};
  millrace::admin_server server({.address = options.address,
                                 .port = options.port,
                                 .token = options.token,
                                 .on_change = options.on_change,
                                 .limits = options.limits});
  const millrace::thread_pool_executor pool({.name = "old", .max_threads = 1});
  server.add(pool);
  EXPECT_TRUE(server.url().starts_with("http://127.0.0.1:" + std::to_string(server.port())));
  EXPECT_TRUE(server.remove("old"));

  millrace::admin_change change{.client = "me", .before = pool.config(), .after = pool.config()};
  auto& [client, before, after] = change;
  after.max_threads = 2;
  EXPECT_NE(to_string(millrace::admin_change{client, before, after}).find("max_threads 1 -> 2"),
            std::string::npos);
}

}  // namespace
