#include "books.hpp"

#include "refusal.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace ledger {
namespace {

// The trigger makes a transfer one statement, and so one transaction.
constexpr const char* schema = R"(
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS accounts (
    tenant TEXT NOT NULL, name TEXT NOT NULL, balance INTEGER NOT NULL CHECK (balance >= 0),
    PRIMARY KEY (tenant, name)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS transfers (
    id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, payer TEXT NOT NULL, payee TEXT NOT NULL,
    amount INTEGER NOT NULL);
  CREATE INDEX IF NOT EXISTS transfers_out ON transfers (tenant, payer);
  CREATE INDEX IF NOT EXISTS transfers_in ON transfers (tenant, payee);
  CREATE TRIGGER IF NOT EXISTS move_money AFTER INSERT ON transfers BEGIN
    UPDATE accounts SET balance = balance - new.amount WHERE tenant = new.tenant AND name = new.payer;
    UPDATE accounts SET balance = balance + new.amount WHERE tenant = new.tenant AND name = new.payee;
  END;
)";

sqlite_connection connect(const std::string& path) {
  sqlite_connection opened(path);
  opened.run_script("PRAGMA synchronous = NORMAL");  // A commit survives the process, but not a power cut.
  return opened;
}

sqlite_connection create(const std::string& path) try {
  sqlite_connection opened = connect(path);
  opened.run_script(schema);
  return opened;
} catch (const std::runtime_error& failure) {
  throw std::runtime_error("cannot use " + path + " as the database: " + failure.what());
}

std::int64_t number(const sqlite_connection::value& cell) { return std::get<std::int64_t>(cell); }

}  // namespace

// Absolute, since SQLite takes some names, such as ":memory:", for a database that no other connection sees.
books::books(const std::string& path)
    : path_((std::filesystem::current_path() / path).string()), first_(create(path_)) {}

sqlite_connection& books::connection() const {
  thread_local sqlite_connection own = connect(path_);
  return own;
}

void books::open(const open_account& account) {
  const std::lock_guard lock(writing_);
  const std::vector<std::string> names = account_names(account.tenant);
  if (std::ranges::count(names, account.name) != 0) {
    throw refusal(status::conflict, "the account " + account.name + " exists already");
  }
  if (names.size() >= max_accounts) {
    throw refusal(status::conflict, "a tenant may have " + std::to_string(max_accounts) + " accounts");
  }
  connection().run("INSERT INTO accounts VALUES (?, ?, ?)", {account.tenant, account.name, account.balance});
}

std::int64_t books::balance_of(const std::string& tenant, const std::string& account) const {
  const auto rows =
      connection().run("SELECT balance FROM accounts WHERE tenant = ? AND name = ?", {tenant, account});
  if (rows.empty()) throw refusal(status::not_found, "there is no account " + account);
  return number(rows[0][0]);
}

void books::check_funds(const transfer& payment) const {
  static_cast<void>(balance_of(payment.tenant, payment.to));
  if (const std::int64_t balance = balance_of(payment.tenant, payment.from); balance < payment.amount) {
    throw refusal(status::conflict, "the account " + payment.from + " holds only " + std::to_string(balance));
  }
}

std::int64_t books::record(const transfer& payment) {
  const std::lock_guard lock(writing_);
  const auto rows = connection().run(
      "INSERT INTO transfers (tenant, payer, payee, amount) VALUES (?, ?, ?, ?) RETURNING id",
      {payment.tenant, payment.from, payment.to, payment.amount});
  return number(rows.at(0)[0]);
}

std::vector<std::string> books::account_names(const std::string& tenant) const {
  std::vector<std::string> names;
  for (auto& row : connection().run("SELECT name FROM accounts WHERE tenant = ? ORDER BY name", {tenant})) {
    names.push_back(std::get<std::string>(std::move(row[0])));
  }
  return names;
}

statement_line books::line_of(const std::string& tenant, const std::string& account) const {
  constexpr const char* query = R"(
    SELECT balance,
           (SELECT count(*) FROM transfers WHERE tenant = ?1 AND payer = ?2),
           (SELECT count(*) FROM transfers WHERE tenant = ?1 AND payee = ?2)
    FROM accounts WHERE tenant = ?1 AND name = ?2)";
  const sqlite_connection::row found = connection().run(query, {tenant, account}).at(0);
  return {account, number(found[0]), number(found[1]), number(found[2])};
}

}  // namespace ledger
