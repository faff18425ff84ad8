// An I/O-bound pool feeds a CPU-bound one, and `decorate` carries a request id across both.

#include <millrace/millrace.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

using namespace std::chrono_literals;

thread_local int request_id = 0;

// Sets this thread's request id until the end of the scope.
class request_scope {
 public:
  explicit request_scope(int id) : previous_(std::exchange(request_id, id)) {}
  request_scope(const request_scope&) = delete;
  request_scope& operator=(const request_scope&) = delete;
  ~request_scope() { request_id = previous_; }

 private:
  int previous_;
};

// Called on the submitting thread. What it returns runs on the worker.
millrace::task carry_request_id(millrace::task body) {
  return [id = request_id, body = std::move(body)]() mutable {
    const request_scope scope(id);
    body();
  };
}

// A full stage makes its producer wait, so the slowest stage sets the pace and no request is dropped.
millrace::pool_options stage(std::string name, millrace::pool_options options) {
  options.name = std::move(name);
  options.on_full = millrace::rejection::wait();
  options.decorate = carry_request_id;
  return options;
}

std::string fetch() {
  millrace::this_task::sleep_for(5ms);  // Stands for a blocking read.
  return "mill " + std::to_string(request_id) + " grinds grain";
}

std::string parse(const std::string& page) {
  const auto words = std::ranges::count(page, ' ') + 1;
  return "request " + std::to_string(request_id) + ": " + std::to_string(words) + " words in '" + page + "'";
}

int main() {
  // The last stage comes first, so that it outlives the one that feeds it.
  millrace::thread_pool_executor parsers(stage("parse", millrace::presets::cpu_bound()));
  millrace::thread_pool_executor fetchers(stage("fetch", millrace::presets::io_bound(4)));

  // A fetcher hands its page on and is free again. It does not wait for the parser.
  const auto fetch_then_parse = [&parsers] {
    return parsers.submit([page = fetch()] { return parse(page); });
  };

  std::vector<millrace::future<millrace::future<std::string>>> replies;
  for (int id = 1; id <= 3; ++id) {
    const request_scope scope(id);
    replies.push_back(fetchers.submit(fetch_then_parse));
  }
  for (auto& reply : replies) std::cout << reply.get().get() << '\n';
}
