#pragma once

#include <millrace/queues.hpp>

namespace millrace::queues {

/// First in, first out, on `boost::lockfree::queue`. Link `millrace::lockfree`.
///
/// Pushing takes no lock, apart from the allocator's. Popping takes one only for the tasks that a purge or a
/// `dump()` has looked at. Boost keeps 64 bytes for each task of the longest backlog until the pool is
/// destroyed. The function and the queue are thread-safe.
queue_factory lockfree();

}  // namespace millrace::queues
