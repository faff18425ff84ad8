#include "orders.hpp"

#include "refusal.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cctype>
#include <initializer_list>
#include <utility>

namespace ledger {
namespace {

namespace json = boost::json;

[[noreturn]] void refuse(const std::string& cause) { throw refusal(status::bad_request, cause); }

std::string checked_name(const std::string& field, std::string_view text) {
  const auto allowed = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '_' || each == '.';
  };
  if (text.empty() || text.size() > max_name_length || !std::ranges::all_of(text, allowed)) {
    refuse(field + " must be 1 to " + std::to_string(max_name_length) +
           " of A-Z, a-z, 0-9, '-', '_' and '.'");
  }
  return std::string(text);
}

/// A JSON object that has exactly the fields `wanted`.
class fields {
 public:
  fields(std::string_view body, std::initializer_list<std::string_view> wanted) {
    boost::system::error_code error;
    json::value parsed = json::parse(body, error);
    if (error) refuse("the body is not JSON: " + error.message());
    if (!parsed.is_object()) refuse("the body must be a JSON object");
    object_ = std::move(parsed.get_object());
    for (const auto& given : object_) {
      if (std::ranges::count(wanted, std::string_view(given.key())) == 0) {
        refuse("unknown field " + json::serialize(given.key()));
      }
    }
    for (const std::string_view field : wanted) {
      if (!object_.contains(field)) refuse(std::string(field) + " is missing");
    }
  }

  [[nodiscard]] std::string name(const std::string& field) const {
    const json::string* text = object_.at(field).if_string();
    if (text == nullptr) refuse(field + " must be a string");
    return checked_name(field, *text);
  }

  [[nodiscard]] std::int64_t money(const std::string& field, std::int64_t least) const {
    const std::int64_t* number = object_.at(field).if_int64();
    if (number == nullptr || *number < least || *number > max_amount) {
      refuse(field + " must be a whole number from " + std::to_string(least) + " to " +
             std::to_string(max_amount));
    }
    return *number;
  }

 private:
  json::object object_;
};

open_account read_account(std::string tenant, std::string_view body) {
  const fields given(body, {"name", "balance"});
  return {std::move(tenant), given.name("name"), given.money("balance", 0)};
}

transfer read_transfer(std::string tenant, std::string_view body) {
  const fields given(body, {"from", "to", "amount"});
  transfer wanted{std::move(tenant), given.name("from"), given.name("to"), given.money("amount", 1)};
  if (wanted.from == wanted.to) refuse("from and to must be different accounts");
  return wanted;
}

}  // namespace

order read_order(std::string_view method, std::string_view target, std::string_view tenant,
                 std::string_view body) {
  const std::string_view path = target.substr(0, target.find('?'));
  const bool reads = path == "/statement" || path == "/health";
  if (!reads && path != "/accounts" && path != "/transfers") {
    throw refusal(status::not_found,
                  "no such route: there are POST /accounts, POST /transfers, GET /statement and GET /health");
  }
  if (reads ? method != "GET" && method != "HEAD" : method != "POST") {
    throw refusal(status::method_not_allowed, std::string(path) + (reads ? " takes GET" : " takes POST"),
                  reads ? "GET, HEAD" : "POST");
  }
  if (path == "/health") return health_check{};
  if (target.size() > path.size() + 1) refuse(std::string(path) + " takes no query");

  if (tenant.empty()) refuse("the header needs one X-Tenant field");
  std::string owner = checked_name("X-Tenant", tenant);
  if (path == "/accounts") return read_account(std::move(owner), body);
  if (path == "/transfers") return read_transfer(std::move(owner), body);
  return statement{std::move(owner)};
}

}  // namespace ledger
