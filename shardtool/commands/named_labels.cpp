#include "shardtool/commands/named_labels.h"

#include <algorithm>
#include <map>

#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/label_text.h"
#include "shardtool/files/unicode.h"
#include "shardtool/sources/class_list.h"

namespace tarmill::shardtool::commands {

std::vector<std::string> number_named_labels(shards::PerSplit<std::vector<StoredSample>>& samples,
                                             const std::string& numbering) {
  std::map<std::string, std::size_t> labels;
  for (const shards::Split split : shards::kSplits) {
    ProgressBar bar("reading labels", samples[split].size());
    for_each_in_parallel(samples[split].size(), file_threads(), [&](std::size_t i) {
      StoredSample& sample = samples[split][i];
      const std::string name = shards::read_label_text(*sample.shard, {}, sample.members);
      if (!shards::is_missing_value(name)) sample.new_label = files::composed(name);
      bar.advance();
    });
    for (const StoredSample& sample : samples[split]) labels.try_emplace(sample.new_label);
  }
  labels.erase("");
  if (std::ranges::all_of(labels, [](const auto& entry) {
        return shards::parse_whole_number(entry.first).has_value();
      })) {
    throw DataError("--classes {}: no label of these shards is a name. Leave it out.", numbering);
  }
  std::optional<sources::ClassList> list;
  if (numbering != "names") list.emplace(expand_home(numbering));
  std::vector<std::string> sorted;
  for (auto& [name, label] : labels) {
    label = list ? list->label_of(name) : sorted.size();
    sorted.push_back(name);
  }
  for (const shards::Split split : shards::kSplits) {
    for (StoredSample& sample : samples[split]) {
      if (sample.new_label.empty()) continue;
      sample.new_label = std::to_string(labels.at(sample.new_label));
      std::erase_if(sample.members, [](const shards::TarMember& member) {
        return lower_case(member.name) == "cls";
      });
    }
  }
  return list ? list->names() : sorted;
}

}  // namespace tarmill::shardtool::commands
