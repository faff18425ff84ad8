#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace ledger {

inline constexpr std::size_t max_name_length = 64;
inline constexpr std::int64_t max_amount = 1'000'000'000'000;

struct open_account {
  std::string tenant, name;
  std::int64_t balance = 0;
};

struct transfer {
  std::string tenant, from, to;
  std::int64_t amount = 0;
};

struct statement {
  std::string tenant;
};

struct health_check {};

using order = std::variant<open_account, transfer, statement, health_check>;

/// What a request asks for. `tenant` is its X-Tenant field. Throws a `refusal` that names the mistake.
order read_order(std::string_view method, std::string_view target, std::string_view tenant,
                 std::string_view body);

}  // namespace ledger
