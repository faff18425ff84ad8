#pragma once

// A mixed round sends requests through one pool. Each is a random tree of functions and coroutines, with
// groups, keys, tenants, sockets, task-locals, timeouts and cancellation. Three rules must hold:
//
// 1. Nobody is told that a task has ended while its function, captures, frame or pending operation can still
//    touch anything. A timeout is the one exception.
// 2. An accepted task runs, or its loss is reported. An exception reaches exactly one place.
// 3. A task sees its own request's task-local values, deadline and tenant, or none.

#include <cstdint>
#include <functional>
#include <string>

namespace millrace::stress::mixed {

/// Called on any thread with a broken rule. It must end the process.
using fault_handler = std::function<void(const std::string&)>;

/// Returns how many tasks ran.
std::uint64_t run_round(std::uint64_t seed, const fault_handler& fail);

}  // namespace millrace::stress::mixed
