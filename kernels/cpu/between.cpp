// The operations of between/ on the CPU, where a team is one thread.
#include <algorithm>
#include <map>
#include <vector>

#include "between/map.h"
#include "between/norm.h"
#include "between/pick.h"
#include "between/softmax.h"
#include "between/top.h"
#include "cpu/kernels.h"
#include "cpu/ranges.h"

namespace warpgemm::cpu {
namespace {

struct Solo {
  static constexpr uint32_t member = 0;

  template <class State, class Merge>
  State merge(State state, Merge) const {
    return state;
  }

  template <class T>
  T* buffer(uint32_t count) const {
    thread_local std::vector<T> items;
    items.resize(count);
    return items.data();
  }

  uint32_t scan(uint32_t count, uint32_t& total) const {
    total = count;
    return 0;
  }

  template <class Key>
  void sortFalling(Key* keys, uint32_t count, uint32_t best) const {
    for (; count < best; ++count) keys[count] = 0;
    std::partial_sort(keys, keys + best, keys + count, std::greater<Key>());
  }
};

template <class Work>
void run(const Params& p) {
  forEachTile(p, lesser(p.schedule.tileN, p.a.cols) + 16, [](const Params& given, uint32_t index) {
    // Knowing these, the compiler can vectorise.
    if (given.team != 1 || !given.pass.quads) __builtin_unreachable();
    Work::run(given, locateTile(given.schedule, index, 1, given.schedule.tileN), Solo{});
  });
}

template <class Sum>
Kernel find(const std::string& name) {
  using Own = Share<32>;
  static const std::map<std::string, Kernel> kernels = {{"arithmetic", run<Map<Arithmetic<Sum, Own>>>},
                                                        {"take", run<Map<Take<void, Own>>>},
                                                        {"total", run<Rows<Total<Sum, Own>>>},
                                                        {"softmax", run<Rows<Softmax<Sum, Own>>>},
                                                        {"norm", run<Rows<Norm<Sum, Own>>>},
                                                        {"top", run<Top<Sum, Own>>},
                                                        {"pick", run<Pick<Sum, Own>>}};
  const auto found = kernels.find(name);
  return found == kernels.end() ? nullptr : found->second;
}

}  // namespace

Kernel findBetween(const std::string& name) {
  const size_t suffix = name.find("_f64");
  return suffix == name.npos ? find<float>(name) : find<double>(name.substr(0, suffix));
}

}  // namespace warpgemm::cpu
