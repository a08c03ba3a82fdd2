#include <zip.h>

#include <array>
#include <memory>

#include "trainer/weights/pickle.h"
#include "trainer/weights/torch_file.h"

namespace tarmill {
namespace {

/// Protocol 2, in the opcodes that `torch.load` allows by default.
class Pickler {
 public:
  Pickler() { op(Opcode::proto).bytes_.put<std::uint8_t>(2); }

  Pickler& op(Opcode opcode) {
    bytes_.put<std::uint8_t>(fmt::underlying(opcode));
    return *this;
  }

  Pickler& text(std::string_view text) {
    op(Opcode::binunicode).bytes_.put_text(text);
    return *this;
  }

  Pickler& integer(std::int64_t value) {
    op(Opcode::long1).bytes_.put<std::uint8_t>(sizeof(value));
    bytes_.put<std::int64_t>(value);
    return *this;
  }

  Pickler& integers(const std::vector<std::int64_t>& values) {
    op(Opcode::mark);
    for (const std::int64_t value : values) integer(value);
    return op(Opcode::tuple);
  }

  Pickler& global(std::string_view module, std::string_view name) {
    op(Opcode::global).bytes_.append(bytes_of(fmt::format("{}\n{}\n", module, name)));
    return *this;
  }

  Pickler& ordered_dict() {
    return global("collections", "OrderedDict").op(Opcode::empty_tuple).op(Opcode::reduce);
  }

  [[nodiscard]] Bytes finish() { return std::move(op(Opcode::stop).bytes_).take(); }

 private:
  ByteWriter bytes_;
};

/// The storage of entry i has the key i.
Bytes pickle_state_dict(const Snapshot& weights) {
  Pickler out;
  out.ordered_dict();
  int key = 0;
  for (const Snapshot::Entry& entry : weights.entries()) {
    out.text(entry.name).global("torch._utils", "_rebuild_tensor_v2").op(Opcode::mark);
    out.op(Opcode::mark).text("storage").global("torch", element_of(entry.dtype).storage);
    out.text(std::to_string(key++)).text("cpu");
    out.integer(static_cast<std::int64_t>(entry.size() / size_of(entry.dtype)));
    out.op(Opcode::tuple).op(Opcode::binpersid);
    out.integer(0).integers(entry.shape).integers(row_major_strides(entry.shape));
    out.op(Opcode::newfalse).ordered_dict();  // No gradient, and no hooks.
    out.op(Opcode::tuple).op(Opcode::reduce).op(Opcode::setitem);
  }
  // _metadata = {"": {"version": 2}}, without which torchvision's MNASNet refuses any weights.
  // Other modules take a missing version for an old one, and then find nothing to convert.
  for (const char* name : {"_metadata", "", "version"}) out.op(Opcode::empty_dict).text(name);
  out.integer(2).op(Opcode::setitem).op(Opcode::setitem).op(Opcode::setitem).op(Opcode::build);
  return out.finish();
}

/// Builds a zip file in memory, since libzip goes back to each header and `AtomicFile` cannot.
class ZipBuilder {
 public:
  ZipBuilder() : memory_(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free) {
    if (memory_) zip_.reset(zip_open_from_source(memory_.get(), ZIP_TRUNCATE, nullptr));
    if (!zip_) throw std::bad_alloc();
    zip_source_keep(memory_.get());
  }

  /// `bytes` must last until `write`.
  void add(const std::string& name, ByteView bytes) {
    const std::string path = "weights/" + name;
    zip_source_t* source = zip_source_buffer(zip_.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t added =
        source != nullptr ? zip_file_add(zip_.get(), path.c_str(), source, 0) : -1;
    if (added < 0) zip_source_free(source);
    check(added);
    const auto member = static_cast<zip_uint64_t>(added);
    check(zip_set_file_compression(zip_.get(), member, ZIP_CM_STORE, 0));
    // 1 January 1980: the same weights give the same file.
    check(zip_file_set_dostime(zip_.get(), member, 0, 0x21, 0));
    // Padding in an extra field, as PyTorch's, lets `torch.load(mmap=True)` use the bytes in place.
    size_ += kHeaderBytes + path.size();
    const auto padding = static_cast<zip_uint16_t>(-size_ % kPadding.size());
    check(zip_file_extra_field_set(zip_.get(), member, kPaddingField, ZIP_EXTRA_FIELD_NEW,
                                   kPadding.data(), padding, ZIP_FL_LOCAL));
    size_ += padding + bytes.size();
  }

  void write(const AtomicFile& file) {
    check(zip_close(zip_.get()));
    (void)zip_.release();  // NOLINT(*-unused-return-value): closing has freed it.
    Bytes chunk(1U << 20U);
    zip_int64_t count = zip_source_open(memory_.get());
    while (count >= 0 && (count = zip_source_read(memory_.get(), chunk.data(), chunk.size())) > 0) {
      file.write(std::span(chunk).first(static_cast<std::size_t>(count)));
    }
    if (count < 0) throw IoError("cannot read back a zip file from memory.");
  }

 private:
  static constexpr std::size_t kHeaderBytes = 30 + 4;  // A member's, and an extra field's.
  static constexpr zip_uint16_t kPaddingField = 0x4246;
  static constexpr std::array<std::uint8_t, 64> kPadding{};

  void check(zip_int64_t result) const {
    if (result < 0) throw IoError("cannot make a zip file: {}.", zip_strerror(zip_.get()));
  }

  std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> memory_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::size_t size_ = 0;
};

}  // namespace

void write_torch_zip(const Snapshot& weights, const AtomicFile& file) {
  const Bytes pickle = pickle_state_dict(weights);
  ZipBuilder zip;
  zip.add("data.pkl", pickle);
  zip.add("byteorder", bytes_of("little"));
  int key = 0;
  for (const Snapshot::Entry& entry : weights.entries()) {
    zip.add(fmt::format("data/{}", key++), weights.data().subspan(entry.offset, entry.size()));
  }
  zip.add("version", bytes_of("3\n"));
  zip.write(file);
}

}  // namespace tarmill
