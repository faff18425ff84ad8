#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;

namespace ledger {

/// A connection to an SQLite file, for one thread. A failure throws `std::runtime_error`.
class sqlite_connection {
 public:
  using value = std::variant<std::int64_t, std::string>;
  using row = std::vector<value>;

  /// Creates the file if there is none.
  explicit sqlite_connection(const std::string& path);

  /// Runs any number of statements that take no parameters.
  void run_script(const char* sql);
  std::vector<row> run(const char* sql, std::initializer_list<value> parameters = {});

 private:
  void check(int result) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace ledger
