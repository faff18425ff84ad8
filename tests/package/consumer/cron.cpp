#include <ctime>
#include <iostream>

std::time_t first_midnight(const char* zone);

int main() { std::cout << "midnight in Tokyo: " << first_midnight("Asia/Tokyo") << '\n'; }
