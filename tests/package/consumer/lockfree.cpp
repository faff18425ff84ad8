#include <millrace/lockfree.hpp>

int main() { return millrace::queues::lockfree() ? 0 : 1; }
