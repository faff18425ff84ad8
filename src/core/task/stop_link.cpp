#include "core/task/stop_link.hpp"

#include <millrace/detail/stop_callback.hpp>

#include <memory>

namespace millrace::detail {
namespace {

/// Deletes itself. It is separate from the record, since the callback may end the task during construction.
class stop_link final : public record_listener, public recycled {
 public:
  stop_link(task_record& record, const std::stop_token& token) noexcept
      : record_(&record), callback_(token, cancel_record{&record}) {}

  void on_ready(bool /*on_worker*/) override { const std::unique_ptr<stop_link> self(this); }

 private:
  struct cancel_record {
    void operator()() const noexcept { record->cancel(); }
    task_record* record;
  };

  record_ptr record_;
  stop_callback<cancel_record> callback_;
};

}  // namespace

void cancel_on_request(task_record& record, const std::stop_token& token) {
  auto* link = new stop_link(record, token);
  if (!record.listen(*link)) link->on_ready(false);
}

}  // namespace millrace::detail
