"""Every table and row, with its settings and its target."""

from dataclasses import replace

from .model import PROGRAMS, Condition, Entrant, Race, Row, Table, Work
from .sizing import sizing_table

CPP = ("millrace", "asio", "tbb", "taskflow")
POOLS = (*CPP, "openjdk")
CONTEXTS = ("millrace", "asio")
SOCKET_HOSTS = (*CONTEXTS, "shared", "sharded")

EMPTY = Work("empty")
MICROSECOND = Work("work", tasks=50_000, work_ns=1_000)
TIMERS = Work("timers", tasks=100_000, pending=1_000_000)
OVERLOAD = Work("overload", seconds=1, work_ns=100_000, deadline_ms=100)

SOCKET_COSTS = (("switches", "Switches"), ("cpu_ns", "CPU"))


def race(work: Work, programs: tuple[str, ...] = POOLS, repeats: int = 7) -> Race:
    return Race(tuple(Entrant(PROGRAMS[program], program, work) for program in programs), repeats)


def sockets_table() -> Table:
    def row(workers: int, connections: int, min_ratio: float, suffix: str = "", detail: str = "") -> Row:
        work = Work(f"sockets{suffix}", workers, tasks=2_000 if connections == 1 else 12_800, seconds=0.2,
                    connections=connections)
        title = f"Workers: {workers}, connections: {connections}{detail}"
        return Row(f"sockets/{workers}-{connections}{suffix}", title, race(work, SOCKET_HOSTS), min_ratio=min_ratio)

    rows = (
        row(1, 1, 0.95),
        row(1, 64, 0.95),
        one_of_two := row(2, 1, 1),
        replace(one_of_two, key="sockets/2-1-sharded", title="The same, with the ratio to Sharded", min_ratio=0.9,
                race=race(one_of_two.race.entrants[0].work, ("millrace", "sharded"))),
        row(2, 64, 1),
        row(2, 64, 1, "-strand", ", a strand for each socket"),
        *(row(1, connections, 0.95, "-client", ", the client on another thread") for connections in (1, 64)),
        Row("sockets/select", "Workers: 1, connections: 1, CPU time on select",
            race(Work("select", 1, tasks=2_000, seconds=0.2, connections=1), CONTEXTS), "cpu_ns", min_ratio=1 / 1.15),
    )
    notes = (
        "Coroutines bounce 64 bytes over loopback TCP with no_delay, on sockets built on the pool. A time is for "
        "one round trip. The ratio is Asio's median over Millrace's, so more is better.",
        "Asio is asio::thread_pool. Shared is one io_context that every thread runs. Sharded is an io_context(1) "
        "for each thread, with both ends of a connection on the same one. Context switches are the whole "
        "process's for each trip, voluntary or not.",
    )
    return Table("sockets", "Sockets on the pool", notes, rows, beside=SOCKET_COSTS)


def beast_table() -> Table:
    servers = (
        ("Millrace, its stream", "millrace", "millrace"),
        ("Asio, Beast's stream", "asio", "beast"),
        ("Millrace, Beast's stream", "millrace", "beast"),
        ("Asio, Millrace's stream", "asio", "millrace"),
        ("Sharded, Beast's stream", "sharded", "beast"),
        ("Sharded, Millrace's stream", "sharded", "millrace"),
    )

    def row(key: str, title: str, work: Work, min_ratio: float | None = None) -> Row:
        entrants = tuple(Entrant(label, pool, replace(work, workload=f"beast-{pool}-{stream}"))
                         for label, pool, stream in servers)
        return Row(f"beast/{key}", title, Race(entrants, 7), "pool_cpu_ns", min_ratio=min_ratio)

    one = Work("beast", workers=1, tasks=12_800, seconds=0.3, connections=256)
    two = replace(one, workers=2)
    rows = (
        row("1", "Workers: 1", one, 1.35),
        row("2", "Workers: 2", two, 1.35),
        row("callbacks-1", "Workers: 1, with callbacks", replace(one, feature="callbacks")),
        row("callbacks-2", "Workers: 2, with callbacks", replace(two, feature="callbacks")),
        row("few", "Workers: 2, connections: 8", replace(two, connections=8)),
        row("large", "Workers: 2, a body of 64 KiB", replace(two, tasks=2_560, body_bytes=65_536)),
    )
    notes = (
        "The server's CPU time for one keep-alive request with a timeout, and its ratio to the usual server: "
        "asio::thread_pool with beast::tcp_stream. Unless stated there are 256 connections, each a coroutine, and "
        "the body has 13 bytes. On a pool each connection has a strand. The clients are on one more thread, whose "
        "time is left out.",
    )
    return Table("beast", "A Beast server with timeouts", notes, rows, beside=(), every_ratio=True)


def busy_poll_table() -> Table:
    def row(key: str, title: str, work: Work, figure: str = "ns", min_ratio: float | None = None) -> Row:
        entrants = (Entrant("With", "millrace", replace(work, feature="busy-poll")), Entrant("Without", "millrace", work))
        return Row(f"busy-poll/{key}", title, Race(entrants, 7), figure, min_ratio=min_ratio)

    trips = Work("sockets-client", workers=1, tasks=2_000, seconds=0.2, connections=1)
    trickle = Work("trickle", tasks=150)
    rows = (
        row("1", "One connection's round trip, workers: 1", trips, min_ratio=2),
        row("2", "One connection's round trip, workers: 2", replace(trips, workers=2), min_ratio=2),
        row("light-cpu", "CPU at 1,000 tasks a second", trickle, "cpu_percent"),
    )
    notes = ("Millrace with a busy_poll of 100 µs, and without. The client is on another thread, and sleeps as usual. "
             "CPU time is the whole process's.",)
    return Table("busy-poll", "Busy polling", notes, rows, beside=SOCKET_COSTS)


def mixed_table() -> Table:
    work = Work("mixed", seconds=1, connections=8, work_ns=1_000_000, load=2, capacity=1024)
    row = Row("mixed", "p99 of the small requests", race(work, CONTEXTS, 5), "p99_ns", min_ratio=20, max_value=10e6)
    notes = (
        "For one second, tasks of 1 ms arrive at twice what two workers can run. Millrace has its default capacity "
        "of 1,024 and refuses the rest (try_execute). Asio is unbounded (post), so its latency grows with the "
        "length of the overload.",
        "The same pool echoes 64 bytes over 8 connections. A client on its own thread sends 1,000 requests a "
        "second, whether or not earlier ones were answered. Latency counts from when a request was due, and "
        "every request is counted.",
    )
    return Table("mixed", "Sockets and too many tasks on one pool", notes, (row,),
                 beside=(("latency_ns", "Median"), ("tasks_per_second", "Tasks a second")))


def http_table() -> Table:
    routes = (("cheap", "Answered directly"), ("offload", "Answered by a task"))
    rows = tuple(
        Row(f"http/{route}-{connections}", f"{title}, connections: {connections}",
            race(Work(f"http-{route}", seconds=2, connections=connections), CONTEXTS, 5), "requests_per_second",
            min_ratio=0.95)
        for route, title in routes
        for connections in (1, 256)
    )
    notes = (
        "Requests a second from examples/http_server.cpp, compiled against each pool, with two workers. wrk has "
        "one thread, on the same cores. The ratio is Millrace's median over Asio's. Context switches and CPU time "
        "are the server's, for each request.",
        "The task counts the primes below 1,000. It enters by submit(f, use_awaitable) in Millrace, and by two bare "
        "posts in Asio. A sample fails if any request is refused or lost.",
    )
    return Table("http", "An HTTP server under wrk", notes, rows, beside=SOCKET_COSTS)


def server_overload_table() -> Table:
    def row(task_ms: int) -> Row:
        work = Work("server-overload", seconds=3, work_ns=task_ms * 1_000_000)
        entrants = (
            Entrant("Millrace", "millrace", work),
            Entrant("Millrace without run()", "millrace", replace(work, feature="without_run")),
            Entrant("asio::thread_pool", "asio", work),
        )
        return Row(f"server/{task_ms}", f"Tasks of {task_ms} ms", Race(entrants, 3), "health_p99_ns", max_value=20e6)

    notes = (
        "examples/http_server.cpp with --threads 2 --queue 8. For three seconds, 100 new clients a second each ask "
        "for one task, and 100 more for /health. They run on the same cores, and latency counts from when a request "
        "was due. A sample fails unless each gets the right answer or 503. The task is sized on the idle server.",
        "SIGTERM is sent as the last client arrives, and is noticed when the server refuses a connection.",
        "The target is for the p99 of /health. Also, no answer should be as slow as eight tasks of 100 ms, and without "
        "run(), /health should be answered within three tasks' lengths.",
    )
    columns = (("task_ns", "A task alone"), ("served_per_second", "Served, a second"), ("refused_percent", "503"),
               ("worst_ns", "Slowest answer"), ("health_p99_ns", "/health, p99"),
               ("health_worst_ns", "/health, slowest"), ("signal_ns", "SIGTERM"))
    return Table("server", "An HTTP server with more clients than it can serve", notes, tuple(map(row, (5, 25, 100))),
                 columns)


def scaling_table() -> Table:
    floor = "Two pools of one"

    def row(key: str, title: str, min_ratio: float, work_ns: int | None = None) -> Row:
        one = Work(f"lines-{key}", workers=1, tasks=640_000, chains=64, work_ns=work_ns)
        entrants = (
            Entrant("Two workers", "millrace", replace(one, workers=2)),
            Entrant("One worker", "millrace", one),
            Entrant(floor, "millrace", replace(one, pools=2)),
        )
        return Row(f"scaling/{key}", title, Race(entrants, 7), min_ratio=min_ratio)

    rows = (
        row("empty", "An empty handler", 1.6),
        row("work", "A handler of about 200 ns", 1.7, work_ns=200),
        row("strand", "An empty handler on its own strand", 1.6),
        row("coroutine", "A coroutine's co_await post", 1.6),
    )
    notes = (
        "64 independent lines of work on Millrace, each posting its next step from a worker with asio::post. A time "
        "is for one step. The ratio is two workers' throughput over one's. The floor is the same ratio for two "
        "separate pools of one, which share nothing.",
    )
    return Table("scaling", "What a second worker adds", notes, rows, beside=(("cpu_ns", "CPU"),), floor=floor)


def main_table() -> Table:
    bounded = replace(EMPTY, capacity=1024)
    one_chain, many_chains = Work("chains", chains=1), Work("chains", chains=64)
    solo_chain = replace(one_chain, workers=1)
    one_offload, many_offloads = Work("offload", tasks=2_000, chains=1), Work("offload", tasks=20_000, chains=64)
    timers = race(TIMERS, (*CONTEXTS, "openjdk"), repeats=3)
    trickle = race(Work("trickle", tasks=150))

    def through(workload: str, work: Work) -> Race:
        return race(replace(work, workload=workload), CONTEXTS)

    def token_against_spawn(work: Work) -> Race:
        token = replace(work, workload="offload-token")
        return Race((Entrant(PROGRAMS["millrace"], "millrace", token), Entrant(PROGRAMS["asio"], "asio", work)), 7)

    rows = (
        Row("empty-1", "Empty tasks, 1 worker", race(replace(EMPTY, workers=1)), min_ratio=10),
        Row("empty-2", "Empty tasks, 2 workers", race(EMPTY), min_ratio=10),
        Row("empty-bounded", "Empty tasks, 2 workers, capacity 1,024", race(bounded, CONTEXTS), min_ratio=8),
        Row("empty-4x4", "Empty tasks, 4 producers, 4 workers", race(replace(EMPTY, producers=4, workers=4)),
            min_ratio=8),
        Row("post", "asio::post of empty handlers", through("post", EMPTY), min_ratio=10),
        Row("solo-chain", "One chain, 1 worker", race(solo_chain), min_ratio=1),
        Row("solo-chain-post", "One chain, 1 worker, through asio::post", through("post-chains", solo_chain),
            min_ratio=1),
        Row("chain", "One chain, each posting the next", race(one_chain), min_ratio=5),
        Row("chain-post", "One chain, through asio::post", through("post-chains", one_chain), min_ratio=5),
        Row("chain-defer", "One chain, through asio::defer", through("defer-chains", one_chain), min_ratio=1),
        Row("chains-64", "64 chains", race(many_chains), min_ratio=6),
        Row("chains-64-post", "64 chains, through asio::post", through("post-chains", many_chains), min_ratio=6),
        Row("work-1us", "Tasks of 1 µs", race(MICROSECOND), min_ratio=1.25),
        Row("round-trip", "Submit, then wait for the result", race(Work("round-trip", tasks=2_000)), min_ratio=5),
        Row("strand", "Posts to a strand", through("strand", EMPTY), min_ratio=2),
        Row("offload-1", "co_await offload, one coroutine", race(one_offload, CONTEXTS), min_ratio=2),
        Row("offload-64", "co_await offload, 64 coroutines", race(many_offloads, CONTEXTS), min_ratio=2),
        Row("token-spawn-1", "With a token against co_spawn, one coroutine", token_against_spawn(one_offload),
            min_ratio=2),
        Row("token-spawn-64", "With a token against co_spawn, 64 coroutines", token_against_spawn(many_offloads),
            min_ratio=2),
        Row("token-posts-1", "With a token against two posts, one coroutine", through("offload-token", one_offload),
            min_ratio=1.2),
        Row("token-posts-64", "With a token against two posts, 64 coroutines", through("offload-token", many_offloads),
            min_ratio=1.2),
        Row("timers", "Schedule and cancel the oldest, 1M pending", timers, min_ratio=4, ahead_of="OpenJDK"),
        Row("timers-newest", "The same, cancelling the newest timer", timers, "newest_ns", min_ratio=4,
            ahead_of="OpenJDK"),
        Row("timers-bytes", "Memory for each of those timers", timers, "bytes_each", max_value=160),
        Row("lateness", "Lateness of a 1 ms period, median",
            race(Work("lateness", tasks=150), (*CONTEXTS, "openjdk")), "latency_ns", min_ratio=1),
        Row("wake-up", "Wake-up after 1 ms idle", trickle, "latency_ns", min_ratio=1 / 1.1),
        Row("light-cpu", "CPU at 1,000 tasks a second", trickle, "cpu_percent", min_ratio=1 / 1.25),
        Row("idle", "Wake-ups in half a second idle", race(Work("idle", tasks=1_000, seconds=0.5), CPP, repeats=1),
            "wakeups", max_value=0),
        Row("allocations", "Allocations for a task of 48 bytes",
            race(replace(bounded, workload="empty-48"), ("millrace", "asio", "taskflow"), repeats=3),
            "allocations", max_value=0),
    )
    notes = (
        "Two workers and one producer unless stated. A time is for one task: the median of the samples, ± half "
        "the distance between their quartiles. The ratio is Asio's median over Millrace's, so more is better.",
        "No producer meets a full queue: the peers are unbounded, and so is Millrace's default queue here. In the "
        "rows for capacity 1,024 and for allocations Millrace alone is bounded, and its producer blocks until "
        "there is room (rejection::wait). No producer runs a task itself.",
        "Tasks enter by execute() in Millrace and OpenJDK, asio::post in Asio, task_arena::enqueue in oneTBB "
        "(task_group::run from a task) and silent_async in Taskflow. Offloading is co_await submit(f) against "
        "co_spawn; with a token it is submit(f, use_awaitable), against co_spawn or two bare posts.",
        "CPU time and allocations are the whole process's, for each task. oneTBB's own allocator and Java's heap "
        "are not counted, nor is the CPU time of Java's collector.",
    )
    return Table("main", "Millrace and its peers", notes, rows)


def strands_table() -> Table:
    def row(key: str, title: str, workers: int, min_ratio: float) -> Row:
        work = Work(f"lines-{key}", workers=workers, tasks=640_000, chains=64)
        return Row(f"strands/{key}-{workers}", f"{title}, workers: {workers}", race(work, CONTEXTS),
                   min_ratio=min_ratio)

    rows = (
        row("strand", "A post to its own strand", 1, 2.5),
        row("strand", "A post to its own strand", 2, 8),
        row("coroutine-strand", "co_await post on its own strand", 1, 1.5),
        row("coroutine-strand", "co_await post on its own strand", 2, 3),
    )
    notes = ("64 independent lines of work, each on a strand from asio::make_strand. A time is for one step.",)
    return Table("strands", "Strands", notes, rows)


def steps_table() -> Table:
    def lines(key: str, workers: int, clients: int | None) -> Work:
        return Work(f"lines-{key}", workers=workers, tasks=128_000, chains=64, clients=clients)

    def against_asio(key: str, title: str, workers: int, min_ratio: float, clients: int | None = None) -> Row:
        work = lines(key, workers, clients)
        entrants = (Entrant("Millrace", "millrace", work), Entrant("Peer", "asio", work))
        return Row(f"steps/{key}-{workers}", f"{title}, workers: {workers}", Race(entrants, 7), min_ratio=min_ratio)

    def against_one(key: str, title: str, min_ratio: float | None = None, clients: int | None = None) -> Row:
        entrants = (
            Entrant("Millrace", "millrace", lines(key, 2, clients)),
            Entrant("Peer", "millrace", lines(key, 1, clients)),
        )
        return Row(f"steps/{key}", f"{title}, two workers against one", Race(entrants, 7), min_ratio=min_ratio)

    rows = (
        against_asio("key", "A task with one of 1,024 keys", 1, 1.2, clients=1024),
        against_asio("key", "A task with one of 1,024 keys", 2, 3, clients=1024),
        against_asio("coroutine-task", "A coroutine task", 1, 1),
        against_asio("coroutine-task", "A coroutine task", 2, 1.2),
        against_asio("request", "co_await submit with a key, a tenant and a timeout", 1, 1.5, clients=1024),
        against_asio("request", "co_await submit with a key, a tenant and a timeout", 2, 2.5, clients=1024),
        against_one("fair", "A task under fair() with 16 tenants", 1.4, clients=16),
        against_one("timeout", "A task with a timeout", 1.4),
        against_one("priority", "A task with only a priority"),
        against_one("task", "A task with no options"),
    )
    notes = (
        "64 independent lines of work, each submitting its next empty step from a worker. A time is for one step. "
        "Each line walks through the keys or tenants with its own stride. The queue is an unbounded fifo() unless "
        "stated, and no timeout is reached.",
        "The peer is asio::thread_pool, or Millrace on one worker where the row says so. Asio has a strand for "
        "each key, made before the timing starts, and co_spawn on a new strand for a coroutine task. For co_await "
        "submit it arms a timer, posts to the key's strand, cancels the timer and posts the result back. It has "
        "no tenants.",
    )
    return Table("steps", "What a request pays", notes, rows)


def requests_table() -> Table:
    def row(key: str, title: str, own: Work, program: str, other: Work, min_ratio: float | None) -> Row:
        entrants = (Entrant("Millrace", "millrace", own), Entrant("Peer", program, other))
        return Row(f"requests/{key}", title, Race(entrants, 7), min_ratio=min_ratio)

    keys = replace(MICROSECOND, workload="serial", tasks=200_000, clients=100_000)
    tenants = replace(MICROSECOND, workload="tenants", clients=1_000, queue="fair")
    fan_out = replace(MICROSECOND, workload="fan-out", tasks=12_800)
    one_key = Work("wait-key", workers=100, tasks=2_000, work_ns=50_000)
    rows = (
        row("keys", "100,000 keys, against an asio::strand for each", keys, "asio", keys, 1),
        row("tenants", "fair() with 1,000 tenants, against fifo()", tenants, "millrace", MICROSECOND, 0.5),
        row("fan-out", "A group of 64, against parallel_group of co_spawn", fan_out, "asio", fan_out, 2),
        row("fan-out-posts", "A group of 64, against parallel_group of bare posts", fan_out, "asio",
            replace(fan_out, workload="fan-out-posts"), None),
        row("one-key", "100 workers get() 50 µs under one key, against a mutex", one_key, "millrace",
            replace(one_key, workload="wait-mutex"), 0.8),
    )
    notes = (
        "Tasks of 1 µs, two workers and one producer, unbounded. A time is for one task. Tasks go to the keys, "
        "strands or tenants in turn. The strands are on asio::thread_pool, and are made before the timing starts. "
        "The tasks on fifo() have no options.",
        "In a fan-out a coroutine on an I/O thread starts 64 tasks, awaits them all, and repeats. Asio's is the "
        "ranged parallel_group on asio::thread_pool. A co_spawn can throw and be cancelled, as a group's member "
        "can; a bare post can do neither.",
    )
    return Table("requests", "Keys, tenants and groups", notes, rows)


def features_table() -> Table:
    def versus(key: str, title: str, plain: Work, min_ratio: float | None = None, **changes: str) -> Row:
        entrants = (Entrant("With", "millrace", replace(plain, **changes)), Entrant("Without", "millrace", plain))
        return Row(f"features/{key}", title, Race(entrants, 5), min_ratio=min_ratio)

    rows = (
        versus("timing-1us", "Tasks of 1 µs: timing", MICROSECOND, 0.9, feature="timing"),
        *(versus(name, f"Empty tasks: {name}", EMPTY, feature=name)
          for name in ("timing", "watchdog", "shedding", "observer", "decorate")),
        versus("max-wait", "Empty tasks: max_wait on each", EMPTY, 1 / 6, workload="empty-max-wait"),
        versus("afterwards", "Empty tasks: earlier deadlines and cancellations", EMPTY, 0.9,
               workload="empty-afterwards"),
        versus("fork-join", "Recursive fork and join: work_stealing()", Work("fork-join", tasks=65_536), 1,
               queue="work-stealing"),
    )
    notes = ("Millrace with a feature, against Millrace without it on fifo(). Both are unbounded.",)
    return Table("features", "What features cost", notes, rows)


def crowded_table(main: Table, condition: Condition, title: str, note: str) -> Table:
    rows = tuple(
        Row(f"{condition.value}/{row.key}", row.title, Race(row.race.entrants[:2], 3, condition), row.figure,
            min_ratio=1 / 1.1)
        for row in main.rows
        if row.figure in ("ns", "latency_ns") and row.min_ratio is not None and row.key != "timers"
    )
    notes = (f"{note} Spinning must not make Millrace over 10% slower than Asio.",)
    return Table(condition.value, title, notes, rows)


def queues_table() -> Table:
    queues = (
        ("fifo(), capacity 1,024", "fifo", 1024),
        ("fifo(), unbounded", "fifo", None),
        ("Hand-off", "fifo", 0),
        ("priority()", "priority", None),
        ("work_stealing()", "work-stealing", None),
        ("lockfree()", "lockfree", None),
    )

    def row(tasks: int) -> Row:
        entrants = tuple(
            Entrant(label, "millrace", replace(EMPTY, tasks=tasks, seconds=0, queue=queue, capacity=capacity))
            for label, queue, capacity in queues
        )
        return Row(f"queues/{tasks}", f"{tasks:,} tasks", Race(entrants, 3))

    notes = (
        "One burst of empty tasks of equal priority, from one producer to two workers. With capacity 1,024 and "
        "with hand-off the producer blocks until there is room; the other queues are unbounded.",
    )
    columns = (("ns", "Each"), ("total_ns", "In all"), ("cpu_ns", "CPU, each"), ("allocations", "Allocations"),
               ("peak_bytes", "Peak memory"))
    return Table("queues", "Millrace's queues", notes, (row(100_000), row(1_000_000)), columns)


def growth_table() -> Table:
    def row(name: str, count: int) -> Row:
        work = replace(EMPTY, tasks=100_000, **{name: count})
        return Row(f"growth/{name}-{count}", f"{name.capitalize()}: {count}", race(work, CONTEXTS, 3))

    rows = (*(row("workers", 2**power) for power in range(7)), *(row("producers", 2**power) for power in range(5)))
    notes = ("Empty tasks, unbounded. One producer as the workers vary; two workers as the producers do.",)
    return Table("growth", "More workers, more producers", notes, rows)


def backlog_table() -> Table:
    rows = tuple(
        Row(f"backlog/{tasks}", f"{tasks:,} tasks",
            race(Work("backlog", tasks=tasks), CONTEXTS, 3 if tasks < 10**7 else 1))
        for tasks in (10**4, 10**5, 10**6, 10**7)
    )
    notes = (
        "Empty tasks queue up, unbounded, behind two stuck workers, and then drain. What is kept is measured 50 ms "
        "later, with the pool alive: allocated is what the pool holds, and resident adds what malloc holds.",
    )
    columns = (("ns", "Each"), ("cpu_ns", "CPU, each"), ("peak_bytes", "Peak memory"),
               ("kept_heap_bytes", "Kept, allocated"), ("kept_resident_bytes", "Kept, resident"))
    return Table("backlog", "A burst, and the memory after it", notes, rows, columns)


def pending_table() -> Table:
    rows = tuple(
        Row(f"pending/{pending}", f"{pending:,} pending", race(replace(TIMERS, pending=pending), ("millrace",), 1))
        for pending in (10**5, 10**6, 10**7)
    )
    notes = ("Timers are due at random, one to two hours away. Each step cancels the oldest and schedules one.",)
    columns = (("ns", "Schedule and cancel"), ("bytes_each", "Memory, each"), ("peak_bytes", "Peak memory"))
    return Table("pending", "Up to ten million timers", notes, rows, columns)


def overload_table() -> Table:
    def row(load: float) -> Row:
        work = replace(OVERLOAD, load=load)
        bounded = replace(work, capacity=1024)
        entrants = (
            Entrant("Millrace", "millrace", bounded),
            Entrant("Millrace with shedding", "millrace", replace(bounded, feature="shedding")),
            Entrant("asio::thread_pool", "asio", work),
        )
        return Row(f"overload/{load:g}", f"{load:g}x", Race(entrants, 1), "p99_ns")

    notes = (
        "Requests of 100 µs with a 2 KiB body arrive at a fixed rate for one second. Two workers can do 20,000 a "
        "second, which is a load of 1x. A useful answer comes within 100 ms, and within that second.",
        "Millrace has its default capacity of 1,024, and a request that finds the queue full is refused "
        "(try_execute). Asio is unbounded. Latency is that of the requests that ran.",
    )
    columns = (("useful_per_second", "Useful, a second"), ("p99_ns", "p99 latency"), ("peak_bytes", "Peak memory"),
               ("refused_percent", "Refused"), ("shed_percent", "Shed"))
    return Table("overload", "Overload", notes, tuple(map(row, (0.5, 0.9, 1.1, 1.5, 2, 3))), columns)


def all_tables() -> tuple[Table, ...]:
    main = main_table()
    return (
        sockets_table(),
        mixed_table(),
        http_table(),
        beast_table(),
        busy_poll_table(),
        server_overload_table(),
        scaling_table(),
        strands_table(),
        steps_table(),
        main,
        requests_table(),
        features_table(),
        crowded_table(main, Condition.ONE_CORE, "On one core", "Every thread is held to one core by taskset."),
        crowded_table(main, Condition.BUSY, "With every core busy", "Other processes spin, one on each core."),
        queues_table(),
        growth_table(),
        backlog_table(),
        pending_table(),
        overload_table(),
        sizing_table(),
    )
