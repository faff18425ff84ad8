// All that the server asks of Millrace. with_group() waits until the members have really ended, so they
// refer to the coroutine's locals.

#include "requests.hpp"

#include "log.hpp"

#include <millrace/task_group.hpp>
#include <millrace/this_task.hpp>

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>
#include <optional>
#include <string>

namespace ledger {
namespace {

namespace asio = boost::asio;

/// Runs `step` as the first member of a request's group.
template <class Step>
asio::awaitable<void> run_request(const service& shared, const std::string& tenant, std::string key,
                                  Step step) {
  const auto body = [&](millrace::task_group& request) -> asio::awaitable<void> {
    request.execute({.key = key}, [&] { return step(request); });
    co_return;
  };
  co_await millrace::with_group(shared.pool, {.name = "request", .tenant = tenant, .timeout = shared.timeout},
                                body);
}

/// Runs while no other transfer from that account does, so the funds are still there after the screening.
std::int64_t pay(const service& shared, const transfer& payment) {
  shared.store.check_funds(payment);
  if (!millrace::this_task::sleep_for(shared.screening)) {
    throw boost::system::system_error(asio::error::operation_aborted);
  }
  const std::int64_t id = shared.store.record(payment);
  log("transfer " + std::to_string(id) + " moved " + std::to_string(payment.amount) + " from " +
      payment.from + " to " + payment.to);
  return id;
}

}  // namespace

asio::awaitable<void> carry_out(const service& shared, const open_account& account) {
  bool opened = false;
  const auto open = [&](millrace::task_group& /*request*/) {
    shared.store.open(account);
    opened = true;
    log("opened " + account.name);
  };
  try {
    co_await run_request(shared, account.tenant, "", open);
  } catch (...) {
    if (!opened) throw;  // A timeout may come during the commit, which stands.
  }
}

asio::awaitable<std::int64_t> carry_out(const service& shared, const transfer& payment) {
  std::optional<std::int64_t> id;
  const auto move_money = [&](millrace::task_group& /*request*/) { id = pay(shared, payment); };
  try {
    co_await run_request(shared, payment.tenant, payment.tenant + '/' + payment.from, move_money);
  } catch (...) {
    if (!id) throw;  // A timeout may come during the commit, which stands.
  }
  co_return id.value();
}

asio::awaitable<std::vector<statement_line>> carry_out(const service& shared, const statement& wanted) {
  std::vector<statement_line> lines;
  // Only this first step can be refused. The others wait for room, and go on after a shutdown.
  const auto list = [&](millrace::task_group& request) -> asio::awaitable<void> {
    for (std::string& name : shared.store.account_names(wanted.tenant)) lines.push_back({std::move(name)});
    for (statement_line& line : lines) {
      co_await request.async_execute([&] { line = shared.store.line_of(wanted.tenant, line.name); });
    }
    log("asked for " + std::to_string(lines.size()) + " accounts");
  };
  co_await run_request(shared, wanted.tenant, "", list);
  co_return lines;
}

}  // namespace ledger
