// The pool's strand: posts from inside and outside, against its thread leaving and its pool closing.

#include "interleavings/rig.hpp"

#include <millrace/detail/strand_api.hpp>

#include <array>
#include <utility>

namespace millrace::interleavings {
namespace {

/// Posts numbered handlers, which check that they never overlap and that each poster's keep their order.
class checked_strand {
 public:
  explicit checked_strand(rig& pool) : strand_(detail::make_strand_state(pool->core())) {}

  void post(std::size_t poster, action inside = {}) {
    const auto handler = [this, poster, number = posted_[poster]++, inside = std::move(inside)] {
      check(!std::exchange(entered_, true), "a strand's handlers never overlap");
      check(ran_[poster]++ == number, "a strand keeps the order of each poster");
      memory_.write();
      simulation::step();
      if (inside) inside();
      entered_ = false;
    };
    const bool dispatches = !entered_ && coin();
    detail::post_to_strand(*strand_, detail::make_strand_handler(handler), dispatches);
  }

  [[nodiscard]] bool all_ran(std::size_t poster) const { return ran_[poster] == posted_[poster]; }
  [[nodiscard]] bool all_ran() const { return ran_ == posted_; }

 private:
  detail::strand_ptr strand_;
  std::array<int, 3> posted_{}, ran_{};
  bool entered_ = false;
  simulation::race_probe memory_;
};

void posts_against_leaving() {
  rig pool(any_pool());
  checked_strand strand(pool);
  pool.warm_up();
  const auto post_twice = [&strand](std::size_t poster) {
    strand.post(poster, poster == 0 ? action([&strand] { strand.post(2); }) : action());
    strand.post(poster);
  };
  pool.race({[&] { post_twice(0); }, [&] { coin() ? post_twice(1) : pool->post([=] { post_twice(1); }); }});
  await_rest();
  check(strand.all_ran(), "every handler of a strand runs");
  pool->join();
}

void inside_post_against_an_earlier_one() {
  gate posted;
  rig pool(fixed_pool(between(1, 2), 1));
  checked_strand strand(pool);
  strand.post(0, [&] {
    posted.pass();
    strand.post(1);
  });
  strand.post(1);
  posted.open();
  pool->join();
  check(strand.all_ran(), "every handler of a strand runs");
}

void two_posts_against_join() {
  rig pool(any_pool());
  checked_strand strand(pool);
  pool.warm_up();
  pool.race({[&] { strand.post(0); }}, [&] {
    strand.post(1);
    pool->join();
    check(strand.all_ran(1), "a handler that was posted before join() runs");
  });
  pool.destroy_pool();
}

/// Relacy fails the run if the strand is leaked, or used after it is freed.
void copies_against_each_other() {
  rig pool(fixed_pool(2, 1));
  int ran = 0;
  detail::strand_ptr strand = detail::make_strand_state(pool->core());
  const auto hand_out_copies = [&pool, &ran, own = strand] {
    for (int count = 0; count < 2; ++count) {
      pool->post([&ran, copy = own] {
        if (coin()) detail::post_to_strand(*copy, detail::make_strand_handler([copy] {}), coin());
        ++ran;
      });
    }
  };
  detail::post_to_strand(*strand, detail::make_strand_handler(hand_out_copies), false);
  pool.race({[&] { strand.reset(); }});
  pool->join();
  check(ran == 2, "every copy is used");
}

void posts_against_stop() {
  rig pool(any_pool());
  checked_strand strand(pool);
  pool.warm_up();
  pool.race({[&] {
               strand.post(0, [&] { strand.post(2); });
               strand.post(0);
             },
             [&] { pool->stop(); }});
  pool.destroy_pool();
  either_way(strand.all_ran());
}

const scenario_group strands("Strand", resizing::left_out,
                             {{"PostsAgainstLeaving", posts_against_leaving},
                              {"InsidePostAgainstAnEarlierOne", inside_post_against_an_earlier_one},
                              {"TwoPostsAgainstJoin", two_posts_against_join},
                              {"CopiesAgainstEachOther", copies_against_each_other},
                              {"PostsAgainstStop", posts_against_stop}});

}  // namespace
}  // namespace millrace::interleavings
