#include "shardtool/commands/verify.h"

#include <map>
#include <set>

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/copied_shard.h"
#include "common/shards/index_store.h"
#include "common/shards/label_advice.h"
#include "common/shards/manifest.h"
#include "common/shards/scan.h"
#include "common/shards/seek_tables.h"
#include "common/shards/shard_finder.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"
#include "shardtool/commands/member_checker.h"
#include "shardtool/sources/warning_counts.h"

namespace tarmill::shardtool::commands {
namespace {

struct ShardReport {
  std::optional<std::int64_t> length;  // All samples, usable or not. Empty if the scan failed.
  std::vector<Fault> faults;
  std::int64_t sound = 0;  // The samples with no fault.
  MemberChecker::BlankImages blank_images;

  // The next two count only if some shard has labelled images, since the others are then unusable.
  std::vector<Fault> unusable;
  std::int64_t sound_labelled_images = 0;
  bool has_labelled_image = false;
};

std::string explain(std::string_view reason) {
  if (reason == "no_image") return "it has no image";
  if (reason == "no_label") return "it has no label";
  if (reason == "duplicate_member") return "it has one field twice";
  return "it has a member of over " + format_bytes(shards::kMaxMemberBytes);
}

bool has_damaged_seek_table(const shards::PreparedIndex& prepared) {
  if (!prepared.file) return false;
  const shards::ShardIndex& index = prepared.index;
  Bytes all(prepared.file->identity().size - index.seek_tables_start);
  prepared.file->read(index.seek_tables_start, all, {});
  return std::ranges::any_of(index.members, [&](const shards::MemberRecord& member) {
    const ByteView stored = ByteView(all).subspan(member.seek_table_start, member.seek_table_size);
    return !stored.empty() && shards::checked_seek_table(stored, member.checksum).empty();
  });
}

// Compares the shard's prepared index, if it has one, with the fresh scan.
void check_index(const std::string& name, shards::ShardIndex scanned,
                 const shards::ShardAccess& access, std::vector<Fault>& faults) {
  const auto complain = [&](const std::string& index, std::string_view why) {
    faults.push_back({.reason = "bad_index",
                      .detail = fmt::format("{}: {}. Run shardtool index again.", index, why)});
  };
  auto prepared = shards::find_prepared_index(name, scanned.signature, access, complain);
  if (!prepared) return;
  if (has_damaged_seek_table(*prepared)) complain(prepared->name, "a seek table is damaged");
  shards::ShardIndex& stored = prepared->index;
  if (shards::indexes_agree(stored, scanned)) return;
  stored.has_checksums = false;
  if (!shards::indexes_agree(stored, scanned)) {
    complain(prepared->name, "it lists other samples or labels");
    return;
  }
  if (!stored.lists_all_members) scanned = shards::narrowed(scanned, shards::LabelRules::first);
  const auto checksum = &shards::MemberRecord::checksum;
  for (std::size_t i = 0; i < stored.samples.size(); ++i) {
    if (std::ranges::equal(stored.members_of(i), scanned.members_of(i), {}, checksum, checksum))
      continue;
    faults.push_back(
        {.key = std::string(stored.key(i)),
         .reason = "changed",
         .detail = "it no longer matches the checksums in the index. Copy the shard again."});
  }
}

// Counts the sound samples, and reports those that the index shows to be unusable.
void judge_samples(const storage::Object& tar, const shards::ShardIndex& index,
                   const std::set<std::size_t>& damaged, ShardReport& report) {
  const auto is_too_large = [](const shards::MemberRecord& member) {
    return member.size > shards::kMaxMemberBytes;
  };
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    const auto fault = [&](const std::string& reason) {
      return Fault{.key = std::string(index.key(i)),
                   .reason = reason,
                   .detail = reason == "bad_label"
                                 ? shards::explain_bad_label(tar, index, index.members_of(i))
                                 : explain(reason)};
    };
    auto reason = shards::why_unusable(index, i, {}, shards::LabelRules::second);
    if (!reason && std::ranges::any_of(index.members_of(i), is_too_large)) reason = "too_large";
    if (reason) {
      report.faults.push_back(fault(*reason));
      continue;
    }
    reason = shards::why_unusable(index, i, shards::Needs::labelled_images(),
                                  shards::LabelRules::second);
    if (reason) report.unusable.push_back(fault(*reason));
    if (damaged.contains(i)) continue;
    ++report.sound;
    if (!reason) ++report.sound_labelled_images;
  }
}

ShardReport verify_shard(const std::string& name, const shards::ShardAccess& access) {
  ShardReport report;
  MemberChecker checker;
  std::set<std::size_t> damaged;
  const auto check = [&](const shards::ShardIndex& index, std::string_view key, ByteView stored) {
    if (auto fault = checker.check(index, key, stored)) {
      report.faults.push_back(*std::move(fault));
      damaged.insert(index.samples.size());
    }
  };
  try {
    const auto tar = shards::as_plain_tar(storage::open_object(name), {});
    shards::ShardIndex index = shards::scan_shard(
        *tar, {.depth = shards::ScanDepth::checksums, .fields = access.fields, .on_member = check});
    shards::require_whole_samples(tar->name(), index, shards::Needs::labelled_images());
    report.length = std::ssize(index.samples);
    report.has_labelled_image = shards::has_labelled_image(index);
    judge_samples(*tar, index, damaged, report);
    report.blank_images = checker.blank_images();
    if (const auto advice = shards::dotted_name_advice(shards::find_label_clues(index));
        !advice.empty())
      log::warning("{}: some samples have no label.{}", tar->name(), advice);
    if (report.length == 0)
      report.faults.push_back({.reason = "empty", .detail = "it holds no sample"});
    check_index(name, std::move(index), access, report.faults);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const std::string_view what = error.what();
    const std::string start = storage::without_secrets(name) + ": ";
    report.faults.push_back(
        {.reason = "bad_shard",
         .detail = std::string(what.substr(what.starts_with(start) ? start.size() : 0))});
  }
  return report;
}

// Compares each shard's number of samples with the one in its folder's `_info.json`.
void check_lengths(shards::ShardFinder& finder, const std::vector<std::string>& names,
                   std::vector<ShardReport>& reports) {
  std::map<std::string, std::map<std::string, std::int64_t>> listed;  // By folder, then file.
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (storage::is_command(names[i]) || !reports[i].length) continue;
    const auto [folder, is_new] = listed.try_emplace(storage::folder_of(names[i]));
    const shards::Manifest manifest =
        is_new ? finder.manifest(folder->first).value_or(shards::Manifest()) : shards::Manifest();
    for (const shards::Split split : shards::kSplits) {
      const auto& [filenames, lengths, alt_label] = manifest.splits[split];
      for (std::size_t j = 0; j < std::min(filenames.size(), lengths.size()); ++j)
        folder->second[filenames[j]] = lengths[j];
    }
    const auto length = folder->second.find(storage::filename_of(names[i]));
    if (length == folder->second.end() || length->second == reports[i].length) continue;
    reports[i].faults.push_back(
        {.reason = "wrong_count",
         .detail =
             fmt::format("it has {} samples, and {} says {}. Copy both again.",
                         reports[i].length.value_or(0), shards::kManifestName, length->second)});
  }
}

}  // namespace

ExitStatus verify(const InspectOptions& options) {
  shards::ShardFinder finder;
  const shards::ShardNames found = finder.find(options.shards, options.split);
  const std::vector<std::string>& names = found.shards;
  std::vector<ShardReport> reports(names.size());
  {
    ProgressBar bar("verifying", names.size());
    for_each_in_parallel(names.size(), file_threads(), [&](std::size_t i) {
      reports[i] = verify_shard(names[i], {.fields = found.fields_of(names[i], options.fields),
                                           .members = shards::Members::as_indexed,
                                           .indexes = options.indexes});
      bar.advance();
    });
  }
  check_lengths(finder, names, reports);
  sources::WarningCounts warnings;
  for (const ShardReport& report : reports) {
    for (const auto& [reason, key] : report.blank_images)
      warnings.note(std::string(reason), key, "image");
  }
  warnings.warn();

  const bool is_labelled = options.fields != shards::Fields() ||
                           std::ranges::any_of(reports, &ShardReport::has_labelled_image);
  std::int64_t sound = 0;
  Json faults = Json::array();
  for (std::size_t i = 0; i < names.size(); ++i) {
    sound += is_labelled ? reports[i].sound_labelled_images : reports[i].sound;
    if (is_labelled) std::ranges::copy(reports[i].unusable, std::back_inserter(reports[i].faults));
    const std::string shard = storage::without_secrets(names[i]);
    for (const auto& [key, reason, detail] : reports[i].faults) {
      faults.push_back({{"shard", shard},
                        {"key", key.empty() ? Json() : Json(key)},
                        {"reason", reason},
                        {"detail", detail}});
      if (options.json) continue;
      fmt::print("{}\n",
                 printable(fmt::format("{}: {}{}: {}", shard,
                                       key.empty() ? "" : "'" + key + "': ", reason, detail)));
    }
  }
  if (options.json) {
    fmt::print("{}\n", to_text({{"shards", names.size()}, {"samples", sound}, {"faults", faults}}));
  } else {
    fmt::print("{} decoded in {}, {}\n", count_of(sound, is_labelled ? "image" : "sample"),
               count_of(std::ssize(names), "shard"), count_of(std::ssize(faults), "fault"));
  }
  return faults.empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace tarmill::shardtool::commands
