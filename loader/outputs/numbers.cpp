#include <functional>

#include "common/shards/label_text.h"
#include "loader/outputs/kinds.h"
#include "loader/outputs/member_source.h"

namespace tarmill::loader::outputs {
namespace {

/// One number for each sample.
template <class Number>
class NumberColumn final : public Column {
 public:
  using Read = std::function<Number(const Row&, Workspace&)>;

  NumberColumn(const std::string& field, std::size_t count, Read read)
      : field_(field), read_(std::move(read)), values_(count) {}

  void fill(Row& row, ViewRenderer& renderer) override {
    values_[row.index] = read_(row, renderer.workspace());
  }

  void finish(std::span<const Row> /*rows*/, batch::Batch& batch) override {
    constexpr DType kType = std::is_integral_v<Number> ? DType::i64 : DType::f32;
    batch.fields.emplace(field_, Array::holding(kType, std::move(values_)));
  }

 private:
  const std::string& field_;
  Read read_;
  std::vector<Number> values_;
};

std::optional<float> as_float(const shards::JsonValue& value) {
  const auto real = shards::as_real(value);
  return real ? std::optional(static_cast<float>(*real)) : std::nullopt;
}

std::optional<std::int64_t> as_label(const shards::JsonValue& value) {
  if (const auto* const text = std::get_if<std::string>(&value))
    return shards::parse_label(shards::label_in_text(bytes_of(*text)).text);
  const auto label = shards::as_integer(value);
  return label && *label >= 0 && *label <= shards::kMaxLabel ? label : std::nullopt;
}

template <class Number>
struct NumberType {
  std::string_view name;  // For messages.
  std::optional<Number> (*convert)(const shards::JsonValue&);
};

constexpr NumberType<float> kFloatType{.name = "a number", .convert = as_float};
constexpr NumberType<std::int64_t> kIntegerType{.name = "a whole number",
                                                .convert = shards::as_integer};
constexpr NumberType<std::int64_t> kLabelType{.name = "a label", .convert = as_label};

template <class Number>
Number read_default(const recipe::Setting& options, const NumberType<Number>& type) {
  const recipe::Setting setting = options.key("default");
  const auto number = type.convert(setting.value().text);
  if (!number) setting.expected(type.name);
  return *number;
}

/// A number that a member holds, or a name in its JSON.
template <class Number>
class NumberOutput final : public Output {
 public:
  NumberOutput(const OutputSpec& spec, std::string_view kind, const NumberType<Number>& type,
               const NumberType<Number>& default_type)
      : Output(spec.description(batch::Form::numbers)),
        source_(spec.options, kind, {.takes_json_name = true}),
        type_(type),
        default_(source_.has_default() ? read_default(spec.options, default_type) : 0) {}

  void add_needs(shards::Needs& needs) const override { source_.add_needs(needs); }
  void locate(const read::SampleStream& /*stream*/, read::EncodedSample& sample) const override {
    source_.locate(sample);
  }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    const auto read = [this](const Row& row, Workspace& workspace) {
      if (type_.name == kLabelType.name && !row.sample().new_labels.empty()) {
        throw UsageError(
            "outputs.{}: data.classes renumbers only the label auto. Write {{label: auto}}, or "
            "take the stored number as an int.",
            description().name);
      }
      const auto parse = [this](ByteView content, std::string_view) { return number_in(content); };
      return source_.read(row, workspace, parse).value_or(default_);
    };
    return std::make_unique<NumberColumn<Number>>(description().field, context.rows.size(), read);
  }

 private:
  [[nodiscard]] std::optional<Number> number_in(ByteView content) const {
    const auto value = source_.value_in(content);
    if (!value) return std::nullopt;
    const auto number = type_.convert(*value);
    if (!number) source_.throw_wrong_value(*value, type_.name);
    return number;
  }

  MemberSource source_;
  const NumberType<Number>& type_;
  Number default_;
};

/// The label that the index has for a sample, which costs no read.
class IndexedLabelOutput final : public Output {
 public:
  explicit IndexedLabelOutput(const OutputSpec& spec)
      : Output(spec.description(batch::Form::numbers)) {
    if (spec.options.value().find("default") != nullptr)
      default_ = read_default(spec.options, kIntegerType);
    spec.options.declare("{label: auto, default: null}");
  }

  void add_needs(shards::Needs& needs) const override { needs.label = needs.label || !default_; }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    const auto read = [this](const Row& row, Workspace& /*workspace*/) -> std::int64_t {
      const std::int32_t label = row.sample().label();
      if (label == shards::SampleRecord::kBadLabel)
        throw BadMember("its label is not a whole number from 0 to {}", shards::kMaxLabel);
      return label == shards::SampleRecord::kNoLabel ? default_.value_or(0) : label;
    };
    return std::make_unique<NumberColumn<std::int64_t>>(description().field, context.rows.size(),
                                                        read);
  }

 private:
  std::optional<std::int64_t> default_;
};

/// The place of a sample's source in the list of sources.
class SourceOutput final : public Output {
 public:
  using Output::Output;

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    const auto read = [&dataset = context.stream.dataset()](const Row& row,
                                                            Workspace& /*workspace*/) {
      return static_cast<std::int64_t>(dataset.source_of(dataset.shard_of(row.encoded->number)));
    };
    return std::make_unique<NumberColumn<std::int64_t>>(description().field, context.rows.size(),
                                                        read);
  }
};

}  // namespace

std::unique_ptr<Output> make_source_output(const OutputSpec& spec) {
  return std::make_unique<SourceOutput>(spec.description(batch::Form::numbers));
}

std::unique_ptr<Output> make_label_output(const OutputSpec& spec) {
  const recipe::Setting field = spec.options.key("label");
  if (field.is("auto")) return std::make_unique<IndexedLabelOutput>(spec);
  // As in `data.fields.label`, a JSON field stands for its `label`.
  if (const std::string& text = field.text();
      text.find(':') == std::string::npos && shards::format_of_field(text) == "json") {
    field.set(recipe::Value::scalar(text + ":label"));
  }
  return std::make_unique<NumberOutput<std::int64_t>>(spec, "label", kLabelType, kIntegerType);
}

std::unique_ptr<Output> make_int_output(const OutputSpec& spec) {
  return std::make_unique<NumberOutput<std::int64_t>>(spec, "int", kIntegerType, kIntegerType);
}

std::unique_ptr<Output> make_float_output(const OutputSpec& spec) {
  return std::make_unique<NumberOutput<float>>(spec, "float", kFloatType, kFloatType);
}

}  // namespace tarmill::loader::outputs
