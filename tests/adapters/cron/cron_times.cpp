// Usage: cron_times ZONE COUNT. For each line "SECONDS EXPRESSION" of its input, prints the next COUNT times
// as seconds since 1970, or why the expression was refused.

#include <millrace/cron.hpp>

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: cron_times ZONE COUNT\n";
    return 2;
  }
  std::time_t start = 0;
  for (std::string expression; std::cin >> start && std::getline(std::cin, expression); std::cout << '\n') {
    try {
      const millrace::cron times(expression, argv[1]);
      auto next = times(std::chrono::system_clock::from_time_t(start));
      for (int left = std::stoi(argv[2]); left > 0 && next; --left, next = times(*next)) {
        std::cout << std::chrono::system_clock::to_time_t(*next) << ' ';
      }
    } catch (const std::invalid_argument& refusal) {
      std::cout << refusal.what();
    }
  }
}
