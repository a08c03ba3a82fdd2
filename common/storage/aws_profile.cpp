#include "common/storage/aws_profile.h"

#include <aws/common/byte_buf.h>
#include <aws/common/string.h>
#include <aws/sdkutils/aws_profile.h>

#include <algorithm>
#include <mutex>

#include "common/base/file.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

using ProfileCollection = std::shared_ptr<aws_profile_collection>;

auto aws_string_of(const std::string& text) {
  return std::unique_ptr<aws_string, decltype(&aws_string_destroy)>(
      aws_string_new_from_c_str(aws_default_allocator(), text.c_str()), aws_string_destroy);
}

std::string text_in(const aws_string* text) {
  return text == nullptr ? "" : aws_string_c_str(text);
}

// The AWS command line takes sections whose keys are all indented, and the library does not.
std::string without_margins(std::string_view text) {
  std::string result;
  std::size_t margin = 0;
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t indent = line.find_first_not_of(" \t\r");
    if (indent == std::string_view::npos || is_among(line[indent], "#;")) continue;
    margin = std::min(margin, indent);
    result.append(line.substr(margin)).push_back('\n');
    if (line[indent] == '[') margin = std::string_view::npos;
  }
  return result;
}

// Null if there is no such file.
ProfileCollection read_profiles(const Path& path, aws_profile_source_type type) {
  constexpr std::uint64_t kMaxBytes = 16'000'000;
  if (!path_exists(path)) return nullptr;
  const Bytes bytes = File::for_reading(path).read_all(kMaxBytes);
  const std::string text = without_margins(without_byte_order_mark(text_of(bytes)));
  const aws_byte_buf buffer = aws_byte_buf_from_array(text.data(), text.size());
  ProfileCollection profiles(
      aws_profile_collection_new_from_buffer(aws_default_allocator(), &buffer, type),
      aws_profile_collection_release);
  if (profiles) return profiles;
  throw UsageError(
      "{}: cannot be parsed. Check that each line is a [section], a comment or KEY = VALUE.",
      path.string());
}

const aws_profile* section_in(const ProfileCollection& profiles, aws_profile_section_type type,
                              const std::string& name) {
  return aws_profile_collection_get_section(profiles.get(), type, aws_string_of(name).get());
}

const aws_profile_property* property_in(const aws_profile* section, const char* key) {
  return section == nullptr ? nullptr : aws_profile_get_property(section, aws_string_of(key).get());
}

}  // namespace

AwsProfile::AwsProfile(const Variables& variable)
    : name_(variable("AWS_PROFILE").value_or(variable("AWS_DEFAULT_PROFILE").value_or("default"))) {
  static std::once_flag initialized;
  std::call_once(initialized, aws_sdkutils_library_init, aws_default_allocator());

  const std::string home = variable("HOME").value_or("");
  const Path credentials =
      expand_home(variable("AWS_SHARED_CREDENTIALS_FILE").value_or(home + "/.aws/credentials"));
  const Path config = expand_home(variable("AWS_CONFIG_FILE").value_or(home + "/.aws/config"));
  collection_.reset(aws_profile_collection_new_from_merge(
                        aws_default_allocator(), read_profiles(config, AWS_PST_CONFIG).get(),
                        read_profiles(credentials, AWS_PST_CREDENTIALS).get()),
                    aws_profile_collection_release);
  if (!collection_) throw std::bad_alloc();
  if (name_ != "default" &&
      section_in(collection_, AWS_PROFILE_SECTION_TYPE_PROFILE, name_) == nullptr) {
    throw UsageError("AWS_PROFILE is {}, and neither {} nor {} has that profile. Check its name.",
                     name_, credentials.string(), config.string());
  }
}

std::string AwsProfile::get(const char* key) const {
  const aws_profile_property* const property =
      property_in(section_in(collection_, AWS_PROFILE_SECTION_TYPE_PROFILE, name_), key);
  return property == nullptr ? "" : text_in(aws_profile_property_get_value(property));
}

std::string AwsProfile::get_for_s3(const char* key) const {
  for (const aws_profile* const section :
       {section_in(collection_, AWS_PROFILE_SECTION_TYPE_PROFILE, name_),
        section_in(collection_, AWS_PROFILE_SECTION_TYPE_SERVICES, get("services"))}) {
    const aws_profile_property* const s3 = property_in(section, "s3");
    if (s3 == nullptr) continue;
    if (const aws_string* value =
            aws_profile_property_get_sub_property(s3, aws_string_of(key).get()))
      return text_in(value);
  }
  return "";
}

AwsProfile AwsProfile::other(std::string name) const {
  AwsProfile profile = *this;
  profile.name_ = std::move(name);
  return profile;
}

}  // namespace tarmill::storage
