#include "common/selection/filter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "common/base/text.h"
#include "common/storage/location.h"

namespace tarmill::selection {
namespace {

std::string quoted_list(std::span<const std::string> texts) {
  constexpr std::size_t kMaxQuoted = 5;
  const auto quoted = [](const std::string& text) {
    return fmt::format("'{:.80}'", printable(text));
  };
  return fmt::format(
      "{}{}", fmt::join(texts | std::views::take(kMaxQuoted) | std::views::transform(quoted), ", "),
      texts.size() > kMaxQuoted ? " and others" : "");
}

Note note_of_list(const std::string& rule, const KeyList& list, const ValueName& name,
                  const ValueRange& range) {
  const KeyList::Matches matches = list.matches();
  std::string text = fmt::format("{}: {} of {} matched nothing", rule,
                                 format_count(matches.unmatched), count_of(matches.keys, "key"));
  if (matches.unmatched > 0) text += fmt::format(", such as {}", quoted_list(matches.examples));
  if (matches.unmatched > 0 && matches.unmatched == matches.keys)
    text += fmt::format(", where the samples' {} has {}", name.text(), range.text());
  if (!matches.header.empty())
    text += fmt::format("; its first line, {}, is taken for a header",
                        quoted_list({&matches.header, 1}));
  return {.level = matches.unmatched > 0 ? log::Level::warning : log::Level::info,
          .text = text + "."};
}

std::vector<std::string> unmatched_items(const Condition& condition,
                                         const std::set<const std::string*>& matched) {
  std::vector<std::string> unmatched;
  for (const auto* const choices : {&condition.in, &condition.not_in}) {
    if (!*choices) continue;
    for (const std::string& item : (*choices)->items()) {
      if (!matched.contains(&item)) unmatched.push_back(item);
    }
  }
  return unmatched;
}

std::vector<Verdict> verdicts_of_list(const KeyList& list, bool keeps, const Column& column) {
  std::vector<std::string> keys;  // No list holds the empty key.
  keys.reserve(column.size());
  for (const shards::JsonValue& value : column)
    keys.push_back(is_missing(value) ? "" : spelling_of(value).value_or(""));
  const std::vector<bool> listed = list.contains(keys);
  std::vector<Verdict> verdicts(column.size(), Verdict::wrong_type);
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!std::holds_alternative<shards::JsonObject>(column[row]))
      verdicts[row] = listed[row] == keeps ? Verdict::passes : Verdict::fails;
  }
  return verdicts;
}

}  // namespace

Lists::Lists(const Source& source, const storage::StorageOptions& storage) {
  if (source.keep) keep.emplace(source.keep->file, storage);
  if (source.drop) drop.emplace(source.drop->file, storage);
}

std::string Lists::hashes() const {
  std::vector<std::string> hashes;
  if (keep) hashes.push_back("keep " + format_hash(keep->hash()));
  if (drop) hashes.push_back("drop " + format_hash(drop->hash()));
  return fmt::to_string(fmt::join(hashes, ", "));
}

Filter::Filter(const Source& source, const Lists& lists) {
  for (const Condition& condition : source.where) {
    names_.push_back(condition.name);
    rules_.push_back({.condition = &condition});
  }
  const auto add = [&](const std::optional<KeyFile>& file, const std::optional<KeyText>& text,
                       bool keeps) {
    if (!file || !text) return;
    names_.push_back(file->by);
    rules_.push_back({.list = KeyList(*text), .keeps = keeps});
  };
  add(source.keep, lists.keep, /*keeps=*/true);
  add(source.drop, lists.drop, /*keeps=*/false);
}

void Filter::Findings::add(const Findings& other) {
  range.add(other.range);
  passed += other.passed;
  wrong_type += other.wrong_type;
  matched_items.insert(other.matched_items.begin(), other.matched_items.end());
}

std::vector<Verdict> Filter::Rule::judge(const Column& column, Findings& found) const {
  if (list) return verdicts_of_list(*list, keeps, column);
  std::vector<Verdict> verdicts;
  for (const shards::JsonValue& value : column) {
    if (condition->in) found.matched_items.insert(condition->in->find(value));
    if (condition->not_in) found.matched_items.insert(condition->not_in->find(value));
    verdicts.push_back(condition->judge(value));
  }
  return verdicts;
}

std::string Filter::Rule::text() const {
  if (!list) return condition->text();
  return fmt::format("{} {}", keeps ? "keep" : "drop", storage::filename_of(list->text().name()));
}

std::vector<bool> Filter::apply(std::span<const Column> columns) {
  std::vector<bool> passes(columns.front().size(), true);
  std::vector<Findings> findings(rules_.size());
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    Findings& found = findings[i];
    const std::vector<Verdict> verdicts = rules_[i].judge(columns[i], found);
    for (std::size_t row = 0; row < passes.size(); ++row) {
      found.range.add(columns[i][row]);
      const Verdict verdict = verdicts[row];
      found.passed += verdict == Verdict::passes ? 1 : 0;
      found.wrong_type += verdict == Verdict::wrong_type ? 1 : 0;
      if (verdict != Verdict::passes) passes[row] = false;
    }
  }
  const std::scoped_lock lock(mutex_);
  samples_ += std::ssize(passes);
  for (std::size_t i = 0; i < rules_.size(); ++i) rules_[i].findings.add(findings[i]);
  return passes;
}

const ValueName* Filter::unknown_name() const {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    if (rules_[i].findings.range.present() == 0) return &names_[i];
  }
  return nullptr;
}

std::string Filter::ranges() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    const Findings& found = rules_[i].findings;
    sentences.push_back(fmt::format("Of {}, {} pass {}, and {} has {}.",
                                    count_of(samples_, "sample"), format_count(found.passed),
                                    rules_[i].text(), names_[i].text(), found.range.text()));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

std::vector<Note> Filter::notes() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Note> notes;
  const auto warn = [&](std::string text) {
    notes.push_back({.level = log::Level::warning, .text = std::move(text)});
  };
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    const Rule& rule = rules_[i];
    const std::string name = names_[i].text();
    const Findings& found = rule.findings;
    if (rule.list) {
      notes.push_back(note_of_list(rule.text(), *rule.list, names_[i], found.range));
    } else if (const auto items = unmatched_items(*rule.condition, found.matched_items);
               !items.empty()) {
      warn(fmt::format("no sample has {} as {}, which has {}.", quoted_list(items), name,
                       found.range.text()));
    }
    if (const std::int64_t missing = samples_ - found.range.present(); missing > 0) {
      Findings unused;
      notes.push_back({.text = fmt::format("{} is missing in {}, which {} {}.", name,
                                           count_of(missing, "sample"), rule.text(),
                                           rule.judge(Column(1), unused).front() == Verdict::passes
                                               ? "lets pass"
                                               : "leaves out")});
    }
    if (found.wrong_type > 0) {
      warn(fmt::format("{} leaves out {} whose {} is of another type. It has {}.", rule.text(),
                       count_of(found.wrong_type, "sample"), name, found.range.text()));
    }
  }
  return notes;
}

}  // namespace tarmill::selection
