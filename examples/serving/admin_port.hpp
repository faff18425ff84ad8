#pragma once

#include <millrace/admin.hpp>
#include <serving/settings.hpp>

#include <memory>
#include <string>

namespace serving {

/// The admin server that the flags ask for, which logs each change on stderr. Null without --admin-port.
/// Throws, naming the cause, if the token's file is no good or the port is taken.
std::unique_ptr<millrace::admin_server> open_admin_port(const admin_settings& chosen);

/// A line with the address of that pool's page.
std::string announcement(const millrace::admin_server& admin, const millrace::pool_control& pool);

}  // namespace serving
