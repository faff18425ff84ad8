"""Every table and row, with its settings and its target."""

from dataclasses import replace

from .model import PROGRAMS, Condition, Entrant, Race, Row, Table, Work

EVERYONE = tuple(PROGRAMS)
CPP = ("millrace", "asio", "tbb", "taskflow")
CONTEXTS = ("millrace", "asio")

EMPTY = Work("empty")
MICROSECOND = Work("work", tasks=50_000, work_ns=1_000)
TIMERS = Work("timers", tasks=100_000, pending=1_000_000)
OVERLOAD = Work("overload", seconds=1, work_ns=100_000, deadline_ms=100)


def race(work: Work, programs: tuple[str, ...] = EVERYONE, repeats: int = 7) -> Race:
    return Race(tuple(Entrant(PROGRAMS[program], program, work) for program in programs), repeats)


def main_table() -> Table:
    bounded = replace(EMPTY, capacity=1024)
    one_chain, many_chains = Work("chains", chains=1), Work("chains", chains=64)
    one_offload, many_offloads = Work("offload", tasks=2_000, chains=1), Work("offload", tasks=20_000, chains=64)
    timers = race(TIMERS, (*CONTEXTS, "openjdk"), repeats=3)
    trickle = race(Work("trickle", tasks=150))

    def through(workload: str, work: Work) -> Race:
        return race(replace(work, workload=workload), CONTEXTS)

    rows = (
        Row("empty-1", "Empty tasks, 1 worker", race(replace(EMPTY, workers=1)), min_ratio=12),
        Row("empty-2", "Empty tasks, 2 workers", race(EMPTY), min_ratio=20),
        Row("empty-bounded", "Empty tasks, 2 workers, capacity 1,024", race(bounded, CONTEXTS), min_ratio=8),
        Row("empty-4x4", "Empty tasks, 4 producers, 4 workers", race(replace(EMPTY, producers=4, workers=4)),
            min_ratio=15),
        Row("post", "asio::post of empty handlers", through("post", EMPTY), min_ratio=15),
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
        Row("offload-token", "The same, with a completion token", through("offload-token", many_offloads)),
        Row("timers", "Schedule and cancel the oldest, 1M pending", timers, min_ratio=4),
        Row("timers-newest", "The same, cancelling the newest timer", timers, "newest_ns", min_ratio=4),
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
        "co_spawn; with a token it is submit(f, use_awaitable) against two bare posts.",
        "CPU time and allocations are the whole process's, for each task. oneTBB's own allocator and Java's heap "
        "are not counted, nor is the CPU time of Java's collector.",
    )
    return Table("main", "Millrace and its peers", notes, rows)


def features_table() -> Table:
    def versus(key: str, title: str, plain: Work, min_ratio: float | None = None, **changes: str) -> Row:
        entrants = (Entrant("With", "millrace", replace(plain, **changes)), Entrant("Without", "millrace", plain))
        return Row(f"features/{key}", title, Race(entrants, 5), min_ratio=min_ratio)

    rows = (
        versus("timing-1us", "Tasks of 1 µs: timing", MICROSECOND, 0.9, feature="timing"),
        *(versus(name, f"Empty tasks: {name}", EMPTY, feature=name)
          for name in ("timing", "watchdog", "shedding", "observer", "decorate")),
        versus("max-wait", "Empty tasks: max_wait on each", EMPTY, workload="empty-max-wait"),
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
            min_ratio=1)
        for row in main.rows
        if row.figure in ("ns", "latency_ns") and row.min_ratio is not None and row.key != "timers"
    )
    return Table(condition.value, title, (f"{note} Spinning must not make Millrace slower than Asio.",), rows)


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
        main,
        features_table(),
        crowded_table(main, Condition.ONE_CORE, "On one core", "Every thread is held to one core by taskset."),
        crowded_table(main, Condition.BUSY, "With every core busy", "Other processes spin, one on each core."),
        queues_table(),
        growth_table(),
        backlog_table(),
        pending_table(),
        overload_table(),
    )
