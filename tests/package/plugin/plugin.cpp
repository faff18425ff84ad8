#include "plugin.hpp"

#ifdef WITH_LOCKFREE
#include <millrace/lockfree.hpp>
#endif
#ifdef WITH_BEAST
#include <millrace/beast.hpp>
#endif
#ifdef WITH_PROMETHEUS
#include <millrace/prometheus.hpp>
#endif
#ifdef WITH_ADMIN
#include <millrace/admin.hpp>
#endif
#ifdef WITH_CRON
#include <millrace/cron.hpp>
#endif
#ifdef WITH_STACKTRACE
#include <unistd.h>
#include <millrace/stacktrace.hpp>
#endif
#ifdef WITH_OPENTELEMETRY
#include <opentelemetry/trace/provider.h>
#include <millrace/opentelemetry.hpp>
#endif

std::string use_adapters() {
  std::string worked;
#ifdef WITH_LOCKFREE
  if (millrace::queues::lockfree()) worked += "lockfree;";
#endif
#ifdef WITH_BEAST
  millrace::thread_pool_executor pool(1);
  if (!millrace::tcp_stream(pool.get_executor()).socket().is_open()) worked += "beast;";
#endif
#ifdef WITH_PROMETHEUS
  if (millrace::prometheus_collector().text().empty()) worked += "prometheus;";
#endif
#ifdef WITH_ADMIN
  if (millrace::admin_server().port() != 0) worked += "admin;";
#endif
#ifdef WITH_CRON
  if (millrace::cron("@daily", "Asia/Tokyo")({})) worked += "cron;";
#endif
#ifdef WITH_STACKTRACE
  if (!millrace::read_stacks()(gettid()).empty()) worked += "stacktrace;";
#endif
#ifdef WITH_OPENTELEMETRY
  millrace::use_task_local_context();
  const auto tracer = opentelemetry::trace::Provider::GetTracerProvider()->GetTracer("plugin");
  if (millrace::trace_tasks(tracer)) worked += "opentelemetry;";
#endif
  return worked;
}

std::unique_ptr<millrace::thread_pool_executor> make_pool() {
  return std::make_unique<millrace::thread_pool_executor>(1);
}

boost::asio::any_io_executor executor_of(millrace::thread_pool_executor& pool) { return pool.get_executor(); }

bool is_worker_of(millrace::thread_pool_executor& pool) {
  return pool.get_executor().running_in_this_thread();
}

void give_work(millrace::thread_pool_executor& pool) {
  pool.execute([] {});
}
