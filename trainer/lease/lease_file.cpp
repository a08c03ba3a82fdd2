#include "trainer/lease/lease_file.h"

#include "common/base/json.h"
#include "common/base/text.h"

namespace tarmill::trainer::lease {

Path lease_file(const Path& folder, std::int64_t number) {
  return folder / fmt::format("{:06}", number);
}

std::int64_t highest_lease(const Path& folder) {
  std::int64_t highest = 0;
  for (const Path& entry : list_folder(folder)) {
    highest = std::max(highest, parse_integer(entry.filename().native()).value_or(0));
  }
  return highest;
}

std::string describe_own_lease(Claim claim, double timeout_seconds) {
  const ProcessIdentity self = ProcessIdentity::own();
  return to_text({{"version", 1},
                  {"group", format_hash(claim.group)},
                  {"generation", claim.generation},
                  {"salvage", claim.emergency},
                  {"host", self.host},
                  {"boot_id", self.boot_id},
                  {"pid_namespace", self.pid_namespace},
                  {"pid", self.pid},
                  {"started", self.started},
                  {"timeout", timeout_seconds}}) +
         "\n";
}

LeaseHolder parse_lease(std::string_view text) {
  LeaseHolder holder{.released = text.ends_with(kLeaseReleased)};
  try {
    const auto json = nlohmann::json::parse(text.substr(0, text.find('\n')));
    holder.claim = {.group = parse_hash(json.at("group").get<std::string>()).value_or(0),
                    .generation = json.at("generation"),
                    .emergency = json.at("salvage")};
    holder.process = {.host = json.at("host"),
                      .boot_id = json.at("boot_id"),
                      .pid_namespace = json.at("pid_namespace"),
                      .pid = json.at("pid"),
                      .started = json.at("started")};
    holder.timeout_seconds = json.at("timeout");
  } catch (const nlohmann::json::exception&) {
    return holder;
  }
  return holder;
}

LeaseHolder read_lease(const Path& path) {
  try {
    const File file = File::for_reading(path);
    const std::int64_t touched_ns = file.status().modified_ns;
    LeaseHolder holder = parse_lease(text_of(file.read_all(1 << 16)));
    holder.touched_ns = touched_ns;
    return holder;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace tarmill::trainer::lease
