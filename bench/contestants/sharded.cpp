// One io_context(1) for each thread. Both ends of a connection are on the same one.

#include "contestants/sharded.hpp"

#include "workloads/sockets.hpp"

namespace bench {

workload_table workloads() { return socket_workloads<sharded_contexts>(); }

}  // namespace bench
