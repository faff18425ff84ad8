#include "admin_test.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <chrono>
#include <stdexcept>
#include <utility>

namespace millrace::test {

answer::answer(const std::string& bytes) {
  const auto end = bytes.find("\r\n\r\n");
  if (!bytes.starts_with("HTTP/1.1 ") || end == std::string::npos) {
    throw std::runtime_error("not an HTTP answer: \"" + bytes + '"');
  }
  status = std::stoi(bytes.substr(9, 3));
  head = bytes.substr(0, end + 2);
  body = bytes.substr(end + 4);
}

std::string answer::field(const std::string& name) const {
  const std::string opening = "\r\n" + name + ": ";
  const auto found = head.find(opening);
  if (found == std::string::npos) return {};
  const auto start = found + opening.size();
  return head.substr(start, head.find('\r', start) - start);
}

boost::json::value answer::json() const { return boost::json::parse(body); }

boost::json::value answer::at(std::string_view pointer) const {
  const boost::json::value whole = json();
  boost::system::error_code error;
  if (const auto* found = whole.find_pointer(pointer, error)) return *found;
  throw std::runtime_error("no " + std::string(pointer) + " in " + body);
}

testing::AssertionResult is_refusal(const answer& given, int status, std::string_view cause) {
  if (given.status == status && given.at("/error").as_string().find(cause) != boost::json::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "wanted " << status << " with <" << cause << ">, got " << given.status
                                     << ' ' << given.body;
}

admin_test::admin_test() : work({.name = "work", .core_threads = 2, .queue_capacity = 8, .timing = true}) {
  serve({});
}

admin_test::~admin_test() { server.reset(); }

void admin_test::serve(admin_options options) {
  if (options.limits.timeout == admin_limits().timeout) options.limits.timeout = std::chrono::hours(1);
  if (!options.on_change) {
    options.on_change = [this](const admin_change& change) {
      const std::lock_guard lock(mutex_);
      audited_.push_back(to_string(change));
    };
  }
  server.emplace(std::move(options));
  server->add(work);
}

std::string admin_test::head(const std::string& start, const lines& fields) const {
  std::string text = start + " HTTP/1.1\r\n";
  if (std::ranges::none_of(fields, [](const std::string& field) { return field.starts_with("Host:"); })) {
    text += "Host: 127.0.0.1:" + port() + "\r\n";
  }
  for (const std::string& field : fields) text += field + "\r\n";
  return text + "\r\n";
}

raw_client admin_test::connect(std::string_view first_bytes) const {
  return raw_client(server->port(), first_bytes);
}

answer admin_test::exchange(std::string_view bytes) const { return answer(connect(bytes).read_to_end()); }

answer admin_test::ask(const std::string& start, lines fields, const std::string& body) const {
  fields.emplace_back("Connection: close");
  if (!body.empty()) fields.push_back("Content-Length: " + std::to_string(body.size()));
  return exchange(head(start, fields) + body);
}

answer admin_test::get(const std::string& path, const lines& fields) const {
  return ask("GET " + path, fields);
}

answer admin_test::patch(const std::string& body, const lines& fields) const {
  return ask("PATCH /pools/work", fields, body);
}

lines admin_test::audited() {
  const std::lock_guard lock(mutex_);
  return std::exchange(audited_, {});
}

}  // namespace millrace::test
