#include <millrace/admin.hpp>

#include "access.hpp"
#include "http_server.hpp"
#include "instances.hpp"
#include "routes.hpp"

#include <millrace/prometheus.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace millrace {
namespace {

void require(bool holds, const std::string& problem) {
  if (!holds) throw std::invalid_argument("millrace: " + problem);
}

admin_options validated(admin_options options) {
  constexpr std::size_t most_bytes = 1 << 20;
  const admin_limits& limits = options.limits;
  require(limits.header_bytes > 0 && limits.header_bytes <= most_bytes,
          "limits.header_bytes must be from 1 to 1 MiB");
  require(limits.body_bytes > 0 && limits.body_bytes <= most_bytes,
          "limits.body_bytes must be from 1 to 1 MiB");
  require(limits.connections > 0, "limits.connections must be positive");
  require(limits.timeout.count() > 0 && limits.timeout <= std::chrono::hours(24),
          "limits.timeout must be from 1 ms to 24 hours");
  require(std::ranges::all_of(options.token, [](char letter) { return letter > ' ' && letter <= '~'; }),
          "token must be printable ASCII, with no space or line break");
  require(admin_detail::is_loopback(options.address) || !options.token.empty(),
          "address " + options.address + " is not loopback, so the admin server needs a token");
  return options;
}

}  // namespace

struct admin_server::state {
  explicit state(admin_options valid)
      : options(std::move(valid)), server(options.address, options.port, options.limits) {}

  [[nodiscard]] admin_detail::response answer(const admin_detail::request& asked) {
    if (options.token.empty()) {
      admin_detail::require_own_site(asked, server.authority());
    } else if (!admin_detail::is_page_file(asked)) {  // A browser cannot send the token until the page asks.
      admin_detail::require_token(asked, options.token);
    }
    return admin_detail::route(asked, pools, instances, options.on_change);
  }

  admin_options options;
  prometheus_collector pools;
  admin_detail::instances instances;  // Touched only by the server's thread.
  admin_detail::http_server server;
};

admin_server::admin_server(admin_options options)
    : state_(std::make_unique<state>(validated(std::move(options)))) {
  state_->server.start(
      [self = state_.get()](const admin_detail::request& asked) { return self->answer(asked); });
}

// Stops first, because on_change may be calling add() or remove(), which need state_.
admin_server::~admin_server() { state_->server.stop(); }

void admin_server::add(const weak_pool& pool) { state_->pools.add(pool); }

bool admin_server::remove(std::string_view name) { return state_->pools.remove(name); }

void admin_server::add(const detail::limiter_base& source) { state_->pools.add(source); }

bool admin_server::remove_limiter(std::string_view name) { return state_->pools.remove_limiter(name); }

std::uint16_t admin_server::port() const noexcept { return state_->server.port(); }

std::string admin_server::url() const { return "http://" + state_->server.authority() + '/'; }

}  // namespace millrace
