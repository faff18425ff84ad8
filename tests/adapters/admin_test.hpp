#pragma once

#include "raw_client.hpp"
#include "support/test_pool.hpp"

#include <millrace/admin.hpp>

#include <gtest/gtest.h>
#include <boost/json/value.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::test {

using lines = std::vector<std::string>;

struct answer {
  explicit answer(const std::string& bytes);

  /// Empty if the header has no such field.
  [[nodiscard]] std::string field(const std::string& name) const;
  [[nodiscard]] boost::json::value json() const;
  /// The value at a JSON Pointer such as "/workers/0/name".
  [[nodiscard]] boost::json::value at(std::string_view pointer) const;

  int status = 0;
  std::string head, body;
};

/// Whether the answer has this status, and an error that mentions `cause`.
testing::AssertionResult is_refusal(const answer& given, int status, std::string_view cause);

/// A server with one pool, "work": 2 threads, a queue of 8, timing on. Unless a test sets its own, the
/// server's timeout is beyond the tests' patience, so that no refusal can be due to it.
class admin_test : public testing::Test {
 protected:
  admin_test();
  ~admin_test() override;

  /// Replaces the server. Its changes are recorded unless `options` has a callback.
  void serve(admin_options options);

  /// A request's header, such as `head("GET /pools")`. The server's own Host is added unless one is given.
  [[nodiscard]] std::string head(const std::string& start, const lines& fields = {}) const;
  [[nodiscard]] raw_client connect(std::string_view first_bytes = {}) const;

  /// Sends `bytes`, and reads until the server closes the connection.
  [[nodiscard]] answer exchange(std::string_view bytes) const;
  [[nodiscard]] answer ask(const std::string& start, lines fields = {}, const std::string& body = {}) const;
  [[nodiscard]] answer get(const std::string& path, const lines& fields = {}) const;
  [[nodiscard]] answer patch(const std::string& body, const lines& fields = {}) const;

  /// What `on_change` has heard since the last call.
  lines audited();

  [[nodiscard]] std::string port() const { return std::to_string(server->port()); }

  scheduled_test_pool work;
  std::optional<admin_server> server;

 private:
  std::mutex mutex_;
  lines audited_;  // Guarded by mutex_.
};

}  // namespace millrace::test
