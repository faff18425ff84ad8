#include "server_process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace demo {

server_process::server_process(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const auto [read_end, write_end] = ends;
  output_.reset(fdopen(read_end, "r"));
  if (!output_) throw std::system_error(errno, std::generic_category(), "cannot read a pipe");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, write_end, STDOUT_FILENO);
  // With no reader of its own, the child ends at its next line if this process is killed.
  posix_spawn_file_actions_addclose(&actions, read_end);
  const int error = posix_spawn(&id_, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(write_end);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command.front());
}

server_process::~server_process() {
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::optional<std::string> server_process::read_line() {
  std::array<char, 512> line{};
  if (std::fgets(line.data(), static_cast<int>(line.size()), output_.get()) == nullptr) return std::nullopt;
  return line.data();
}

void server_process::signal(int number) const noexcept { kill(id_, number); }

bool server_process::wait_for_success() const noexcept {
  // Only the destructor reaps the child, so until then its id cannot pass to another process.
  siginfo_t ending{};
  return waitid(P_PID, static_cast<id_t>(id_), &ending, WEXITED | WNOWAIT) == 0 &&
         ending.si_code == CLD_EXITED && ending.si_status == 0;
}

}  // namespace demo
