#include "common/shards/shard_set.h"

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/open_files.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/published_counts.h"
#include "common/storage/location.h"

namespace tarmill::shards {
namespace {

void announce_new_indexes(const std::vector<std::optional<ShardOpener>>& openers) {
  const auto count = std::ranges::count_if(
      openers, [](const auto& opener) { return opener && opener->outgrew_its_index(); });
  if (count == 0) return;
  log::info(
      "building a new index for {}, since the old one lists only labelled images. To keep new "
      "indexes with the shards, run shardtool index.",
      count_of(count, "shard"));
}

void announce_whole_reads(const std::vector<std::optional<ShardOpener>>& openers,
                          const ShardNames& names, const ShardAccess& access) {
  std::int64_t count = 0;
  std::uint64_t bytes = 0;
  bool all_known = true;
  for (const auto& opener : openers) {
    if (const auto size = opener ? opener->bytes_for_first_pass() : std::nullopt) {
      ++count;
      bytes += *size;
      all_known = all_known && *size > 0;
    }
  }
  if (count == 0) return;
  constexpr std::int64_t kUsualGroup = 16;
  const std::int64_t group = std::min(count / 4, kUsualGroup);
  announce_first_pass(count, all_known ? std::optional(bytes) : std::nullopt,
                      group > 0 && seems_counted(names, access)
                          ? fmt::format("set data.shuffle.shards={}", group)
                          : "");
}

ShardAccess access_to(const std::string& shard, const ShardNames& names, ShardAccess access) {
  if (access.label_rules != LabelRules::first)
    access.fields = names.fields_of(shard, access.fields);
  return access;
}

int requests_in_flight(const ShardNames& names) {
  constexpr int kRemoteRequests = 64;
  return affordable_transfers(
      std::ranges::all_of(names.shards, storage::is_local) ? file_threads() : kRemoteRequests);
}

std::vector<Shard> open_shards(const ShardNames& names, const ShardAccess& access,
                               const ObjectOpener& open) {
  const std::size_t count = names.shards.size();
  const int request_threads = requests_in_flight(names);
  std::vector<std::optional<ShardOpener>> openers(count);
  for_each_in_parallel(count, request_threads, [&](std::size_t i) {
    const std::string& name = names.shards[i];
    openers[i].emplace(name, open(name, access.storage), access_to(name, names, access));
  });
  for_each_in_parallel(count, request_threads,
                       [&](std::size_t i) { openers[i].value().look_for_index(); });
  announce_alt_label(names, access);
  announce_new_indexes(openers);
  announce_whole_reads(openers, names, access);

  std::vector<Shard> shards(count);
  ProgressBar bar("indexing", count);
  for_each_in_parallel(count, affordable_transfers(file_threads()), [&](std::size_t i) {
    shards[i] = std::exchange(openers[i], {}).value().finish();
    bar.advance();
  });
  return shards;
}

}  // namespace

ShardSet::ShardSet(const ShardNames& names, const ShardAccess& access, const ObjectOpener& open)
    : class_names_(names.classes),
      label_rules_(access.label_rules),
      shards_(open_shards(names, access, open)) {}

bool ShardSet::lists_all_members() const {
  return std::ranges::all_of(shards_,
                             [](const Shard& shard) { return shard.index.lists_all_members; });
}

ShardOpener prepare_to_open(const ShardNames& names, std::size_t shard, const ShardAccess& access) {
  const std::string& name = names.shards[shard];
  ShardOpener opener(name, storage::open_object(name, access.storage),
                     access_to(name, names, access));
  opener.look_for_index();
  return opener;
}

std::shared_ptr<const Shard> open_shard(const ShardNames& names, std::size_t shard,
                                        const ShardAccess& access) {
  return std::make_shared<const Shard>(prepare_to_open(names, shard, access).finish());
}

void visit_shards(const ShardNames& names, const ShardAccess& access, std::string_view activity,
                  const std::function<void(const std::shared_ptr<const Shard>&)>& visit) {
  const ShardAccess passing = access.for_a_pass();
  work_on_shards(names, activity, [&](std::size_t number) {
    return [&visit, shard = open_shard(names, number, passing)] { visit(shard); };
  });
}

void work_on_shards(const ShardNames& names, std::string_view activity,
                    const std::function<std::function<void()>(std::size_t)>& work) {
  const std::size_t count = names.shards.size();
  const auto ahead = static_cast<std::size_t>(shards_in_flight(names));
  ProgressBar bar(std::string(activity), count);
  std::deque<std::future<std::function<void()>>> under_way;
  for (std::size_t next = 0; next < count || !under_way.empty(); under_way.pop_front()) {
    for (; next < count && under_way.size() < ahead; ++next)
      under_way.push_back(std::async(std::launch::async, std::cref(work), next));
    under_way.front().get()();
    bar.advance();
  }
}

int shards_in_flight(const ShardNames& names) {
  const bool runs_commands = std::ranges::any_of(names.shards, storage::is_command);
  return runs_commands ? file_threads() : requests_in_flight(names);
}

void announce_first_pass(std::int64_t shards, std::optional<std::uint64_t> bytes,
                         std::string_view shortcut) {
  log::info(
      "a first pass must read {} with no index: {}. To avoid it, {}run shardtool index --out "
      "FOLDER "
      "where they are near, and set data.index=FOLDER.",
      count_of(shards, "shard"),
      bytes ? fmt::format("{} bytes ({})", *bytes, format_bytes(*bytes)) : "all their bytes",
      shortcut.empty() ? ""
                       : fmt::format("{}, so that their published counts are used; or ", shortcut));
}

void announce_alt_label(const ShardNames& names, const ShardAccess& access) {
  if (names.alt_labels.empty() || !access.fields.label.empty()) return;
  const std::string& key = names.alt_labels.begin()->second;
  if (access.label_rules == LabelRules::first) {
    log::warning("{} gives '{}' as the alt_label, which data.fields.rules=1 ignores.",
                 kManifestName, key);
  } else {
    log::info("labels come from json:{}, the alt_label in {}", key, kManifestName);
  }
}

}  // namespace tarmill::shards
