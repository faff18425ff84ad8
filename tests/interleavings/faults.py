"""The faults that plant_faults.py plants."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    path: str
    # `old` must occur exactly once in the file. Any white space matches any other.
    old: str
    new: str
    # Tried first. If it passes, all the others get their turn.
    scenario: str


FAULTS = [
    # Missing re-checks.
    Fault("park-without-looking-again", "src/workers/idling.cpp",
          ": lock_.backlog();", ": 0;", "Submit.AgainstParking"),
    Fault("retire-without-looking-again", "src/workers/staffing.cpp",
          "true) hire_for_backlog(lock);", "true) {}", "Submit.AgainstOneOfTwoRetiring"),
    Fault("push-without-looking-again", "src/admission/submission.cpp",
          "attend(pool);", "{}", "Submit.AgainstLastWorkerRetiring"),
    Fault("wait-without-looking-again", "src/admission/waiting_room.cpp",
          "return admit_waiters(lock);", "return;", "Producers.WaitAgainstWorkers"),
    Fault("queue-open-after-shutdown", "src/shutdown.cpp",
          "pool.tasks->close();", "", "Submit.AgainstShutdown"),
    Fault("start-a-cancelled-task", "src/tasks/task_record.cpp",
          "claim() noexcept { const std::lock_guard lock(guard_); if (phase_ != phase::waiting)",
          "claim() noexcept { const std::lock_guard lock(guard_); if (false)", "Cancel.AgainstStart"),
    Fault("evict-a-cancelled-task", "src/admission/departure.cpp",
          "count_ended(pool, *record); if (ends_here)", "count_ended(pool, *record); if (true)",
          "Cancel.AgainstEviction"),
    Fault("expired-task-keeps-its-place", "src/admission/placement.cpp",
          "contested->done_waiting_in(pool)", "false", "Endings.DeadlineAgainstSubmission"),
    Fault("series-outlives-cancel", "src/tasks/task_record.cpp",
          "if (stop_requested_) return false;", "", "Schedule.SeriesAgainstItsEnd"),
    Fault("terminate-before-the-hand-back", "src/termination.cpp",
          "lock->closers != 0", "false", "Submit.AgainstBothShutdowns"),
    Fault("cancelled-waiter-keeps-its-place", "src/admission/waiting_room.cpp",
          "record->contested = true;", "", "Notices.AdmissionAgainstCancellingTheTask"),
    Fault("awaited-task-keeps-its-place", "src/tasks/task_record.cpp",
          "phase_ != phase::waiting && home_", "phase_ == phase::ended && home_",
          "Endings.WaitingWorkerAgainstMovingToItsPool"),
    Fault("leave-behind-a-dozer", "src/workers/idling.cpp",
          "dozer == nullptr &&", "dozer != &self_ &&", "Doze.AgainstAClosingPoolsBacklog"),
    # Lost wake-ups.
    Fault("doze-never-ends", "src/workers/idling.cpp",
          "os::now() + doze", "doze.count() != 0 ? never : os::now()", "Doze.AgainstALongJob"),
    Fault("idle-worker-tells-no-producer", "src/workers/idling.cpp",
          "offer_self() ||", "", "Producers.WaitAgainstWorkers"),
    Fault("admission-not-handed-over", "src/workers/idling.cpp",
          "lock->wants_admitter = true;", "", "Producers.WaitAgainstAHandOver"),
    Fault("shutdown-tells-no-producer", "src/shutdown.cpp",
          "dismiss_waiters(lock);", "", "Producers.WaitAgainstShutdown"),
    Fault("parker-forgets-an-early-wake", "src/workers/parker.hpp",
          "word_.compare_exchange_strong(seen, parked, acquire, acquire)",
          "word_.exchange(parked, acquire) != seen + parked", "Submit.AgainstParking"),
    Fault("wake-up-not-passed-on", "src/workers/idling.cpp",
          "> will_take", "> will_take + 1", "Submit.NoTaskWaitsBesideAnIdleWorker"),
    Fault("handler-wakes-nobody", "src/admission/handlers.cpp",
          "wake_one(lock);", "", "Handlers.AgainstParkingAndRetiring"),
    Fault("cancel-wakes-no-producer", "src/admission/departure.cpp",
          "return offer_room(pool);", "return;", "Bounds.CancellationMakesRoom"),
    Fault("resize-wakes-no-worker", "src/configuration.cpp",
          "lock.rouse_all();", "", "Resize.ShrinkingAgainstParking"),
    Fault("resize-wakes-no-producer", "src/configuration.cpp",
          "detail::admit_waiters(lock);", "", "Resize.RaisingCapacityAdmitsAProducer"),
    Fault("last-work-ends-unannounced", "src/admission/handlers.cpp",
          "settle(lock);", "", "Handlers.TrackedWorkAgainstTermination"),
    # Weakened memory orders.
    Fault("relaxed-push", "src/lanes/fifo_lane.hpp",
          "pushed() + 1, release", "pushed() + 1, relaxed", "Submit.AgainstParking"),
    Fault("relaxed-unpark", "src/workers/parker.hpp",
          "notified, release", "notified, relaxed", "Producers.WaitAgainstDeadline"),
    Fault("relaxed-unlock", "include/millrace/detail/spin_lock.hpp",
          "false, release", "false, relaxed", "Cancel.AgainstStart"),
    Fault("relaxed-outcome", "src/tasks/task_record.cpp",
          "true, release", "true, relaxed", "Endings.TimedWaitAgainstCompletion"),
    Fault("relaxed-reference-count", "include/millrace/detail/task_record.hpp",
          "1, acq_rel", "1, relaxed", "Endings.DroppingTheFuture"),
    Fault("relaxed-end-of-work", "src/admission/handlers.cpp",
          "2, release", "2, relaxed", "Handlers.TrackedWorkAgainstJoin"),
    Fault("relaxed-reservation", "src/lanes/fifo_lane.hpp",
          "reserved.load(acquire)", "reserved.load(relaxed)", "Bounds.HandOffAgainstAHandler"),
    Fault("unfenced-backlog", "src/pool_lock.hpp",
          "tasks->synced_size()", "tasks->size()", "Submit.AgainstParking"),
    # Bounds.
    Fault("capacity-one-over", "src/lanes/lane.hpp",
          "(needed) < limit", "(needed) <= limit", "Bounds.ExactlyTheRoomIsGivenOut"),
    Fault("quota-one-over", "src/lanes/stealing_lane.cpp",
          "? limit_ - total", "? limit_ - total + 1", "Bounds.ExactlyTheRoomIsGivenOut"),
    Fault("starting-thread-not-counted", "src/admission/placement.cpp",
          "workers.count() < config.max_threads", "workers.live() < config.max_threads",
          "Submit.AgainstAStuckThreadStart"),
    Fault("refuse-during-a-take", "src/admission/placement.cpp",
          "lock.steady()", "true", "Bounds.ExactlyTheRoomIsGivenOut"),
    Fault("newcomer-passes-a-waiter", "src/admission/submission.cpp",
          "| signal::waiters", "", "Bounds.ProducersEnterInArrivalOrder"),
    Fault("shrink-strands-a-hand-off", "src/workers/idling.cpp",
          "!spoken_for(", "true || !spoken_for(", "Resize.ShrinkingAgainstHandOff"),
]
