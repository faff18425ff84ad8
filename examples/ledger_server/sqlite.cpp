#include "sqlite.hpp"

#include <sqlite3.h>
#include <stdexcept>

namespace ledger {
namespace {

constexpr int busy_timeout_ms = 5000;  // Only another process can hold the file for long.

int bind(sqlite3_stmt* statement, int place, const sqlite_connection::value& parameter) {
  if (const auto* number = std::get_if<std::int64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, place, *number);
  }
  const auto& text = std::get<std::string>(parameter);
  return sqlite3_bind_text64(statement, place, text.data(), text.size(), nullptr, SQLITE_UTF8);
}

sqlite_connection::row current_row(sqlite3_stmt* statement) {
  sqlite_connection::row values;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    if (sqlite3_column_type(statement, column) == SQLITE_TEXT) {
      values.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(statement, column)));
    } else {
      values.emplace_back(std::int64_t{sqlite3_column_int64(statement, column)});
    }
  }
  return values;
}

}  // namespace

sqlite_connection::sqlite_connection(const std::string& path) : handle_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open(path.c_str(), &opened);
  handle_.reset(opened);
  check(result);
  check(sqlite3_busy_timeout(opened, busy_timeout_ms));
}

void sqlite_connection::run_script(const char* sql) {
  check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

std::vector<sqlite_connection::row> sqlite_connection::run(const char* sql,
                                                           std::initializer_list<value> parameters) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int place = 0;
  for (const value& parameter : parameters) check(bind(statement, ++place, parameter));

  std::vector<row> rows;
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) rows.push_back(current_row(statement));
  check(result);
  return rows;
}

void sqlite_connection::check(int result) const {
  if (result != SQLITE_OK && result != SQLITE_DONE) throw std::runtime_error(sqlite3_errmsg(handle_.get()));
}

}  // namespace ledger
