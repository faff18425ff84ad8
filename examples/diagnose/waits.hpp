#pragma once

// Stalls in which the workers may all be idle, or the cause lies deep in a task.

void lost_coroutines();
void stuck_key();
void cycle_of_awaits();
void unreleased_mutex();
