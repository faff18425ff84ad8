#pragma once

#include "orders.hpp"
#include "sqlite.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace ledger {

inline constexpr std::size_t max_accounts = 1000;  ///< For each tenant.

struct statement_line {
  std::string name;
  std::int64_t balance = 0, transfers_out = 0, transfers_in = 0;
};

/// The accounts and transfers of all tenants. Thread-safe: each thread that calls it has a connection of its
/// own, until that thread ends, so a process may have only one `books`. What a client got wrong is thrown as
/// a `refusal`.
class books {
 public:
  /// Creates the file and its tables if need be. Throws `std::runtime_error`, naming the file, if it cannot.
  explicit books(const std::string& path);

  void open(const open_account& account);

  /// Stays true only for as long as nothing else is paid from that account.
  void check_funds(const transfer& payment) const;
  /// Returns the transfer's id, once it is committed.
  std::int64_t record(const transfer& payment);

  [[nodiscard]] std::vector<std::string> account_names(const std::string& tenant) const;
  [[nodiscard]] statement_line line_of(const std::string& tenant, const std::string& account) const;

 private:
  [[nodiscard]] sqlite_connection& connection() const;
  [[nodiscard]] std::int64_t balance_of(const std::string& tenant, const std::string& account) const;

  std::string path_;
  sqlite_connection
      first_;           // Keeps SQLite from folding its log into the file each time the last worker leaves.
  std::mutex writing_;  // SQLite takes one writer at a time, and would make the others poll.
};

}  // namespace ledger
