#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/system.h"
#include "common/selection/description.h"
#include "python/native/client.h"
#include "python/native/normalizer.h"

namespace tarmill::python {
namespace {

namespace nb = nanobind;

// Python handles a signal only when asked to, on its main thread. So `work` runs on another, and is
// told to stop if a handler raises, as Ctrl-C's does.
template <class Work>
auto interruptibly(const Work& work) {
  std::stop_source stop;
  auto result = std::async(std::launch::async, work, stop.get_token());
  const auto is_done = [&] {
    const nb::gil_scoped_release others_may_run;
    return result.wait_for(Seconds(0.05)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    stop.request_stop();
    throw nb::python_error();
  }
  return result.get();
}

// Paths need not be UTF-8, so they come as bytes.
std::string bytes_in(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::object text_from(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

// Exports an array through DLPack, sharing its memory.
nb::ndarray<nb::array_api> exported(const Array& array) {
  using Owner = std::shared_ptr<void>;
  const nb::capsule owner(new Owner(array.owner),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  auto dtype = nb::dtype<std::uint8_t>();
  if (array.dtype == DType::i64) dtype = nb::dtype<std::int64_t>();
  if (array.dtype == DType::f32) dtype = nb::dtype<float>();
  return {array.bytes.data(), shape.size(), shape.data(), owner, nullptr, dtype};
}

// A deleter that does nothing in a forked process, which has copies of the sockets and none of the
// threads, and so must leave the client alone.
struct DeleteUnlessForked {
  pid_t owner = getpid();

  void operator()(Client* client) const {
    if (getpid() == owner) delete client;
  }
};

struct Handle {
  std::unique_ptr<Client, DeleteUnlessForked> client;
};

Handle open_client(const std::string& split, const std::map<std::string, nb::bytes>& recipe,
                   const std::vector<std::string>& loaders, const std::optional<nb::bytes>& keys,
                   const nb::bytes& programs, int threads, const std::string& memory,
                   bool padding) {
  ClientConfig config{
      .split = split == name_of(shards::Split::val) ? shards::Split::val : shards::Split::train,
      .loaders = loaders,
      .programs = bytes_in(programs),
      .threads = threads,
      .memory = memory,
      .padding = padding};
  for (const auto& [key, yaml] : recipe) config.recipe[key] = bytes_in(yaml);
  if (keys) config.keys = bytes_in(*keys);
  return interruptibly([&](const std::stop_token& stop) {
    return Handle{{new Client(config, stop), DeleteUnlessForked{}}};
  });
}

nb::list exported(const std::vector<std::optional<ByteView>>& items) {
  nb::list list;
  for (const auto& item : items)
    list.append(item ? nb::object(nb::bytes(item->data(), item->size())) : nb::none());
  return list;
}

// Returns the batch's weights, and each output's array or list of items by its name.
auto fetch(const Handle& self, const std::string& job, std::int64_t first, int count,
           std::int64_t stride, std::int64_t end) {
  const batch::Batch batch = interruptibly([&](const std::stop_token& stop) {
    return self.client->fetch(
        {.job = job, .first = first, .count = count, .stride = stride, .end = end}, stop);
  });
  nb::dict columns;
  for (const auto& output : self.client->outputs()) {
    columns[text_from(output.name)] = is_list(output.form)
                                          ? exported(batch::list_in(batch, output.field))
                                          : nb::cast(exported(batch[output.field]));
  }
  return std::pair(exported(batch[batch::Batch::kWeights]), columns);
}

nb::dict output_forms(const Handle& self) {
  nb::dict forms;
  for (const auto& output : self.client->outputs())
    forms[text_from(output.name)] =
        nb::make_tuple(std::string(name_of(output.form)), output.has_views, output.is_ragged);
  return forms;
}

using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, -1, image::kChannels>,
                           nb::c_contig, nb::device::cpu>;

auto normalize(const Normalizer& self, const Pixels& pixels) {
  const auto normalized = [&] {
    const nb::gil_scoped_release others_may_run;
    return self(
        {pixels.data(), pixels.size()}, static_cast<std::int64_t>(pixels.shape(0)),
        {.height = static_cast<int>(pixels.shape(1)), .width = static_cast<int>(pixels.shape(2))});
  };
  return exported(normalized());
}

nb::list class_names(const Handle& self) {
  nb::list names;
  for (const std::string& name : self.client->dataset().class_names) names.append(text_from(name));
  return names;
}

nb::list sources(const Handle& self) {
  nb::list sources;
  for (const shards::SourceSummary& source : self.client->dataset().sources)
    sources.append(nb::make_tuple(text_from(source.name), source.samples, source.share));
  return sources;
}

nb::object rules(const Handle& self) {
  return text_from(selection::describe_rules(self.client->dataset()));
}

void raise_in_python(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(error.status() == ExitStatus::usage ? PyExc_ValueError : PyExc_OSError,
                    text_from(error.what()).ptr());
  }
}

void define_module(nb::module_& native) {
  // A script that ends while it holds a batch has not leaked it.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  nb::class_<Handle>(native, "Client")
      .def_prop_ro("samples", [](const Handle& self) { return self.client->dataset().samples; })
      .def_prop_ro("classes", [](const Handle& self) { return self.client->dataset().classes(); })
      .def_prop_ro("is_counted",
                   [](const Handle& self) { return self.client->dataset().is_counted; })
      .def_prop_ro("class_names", class_names)
      .def_prop_ro("sources", sources)
      .def_prop_ro("rules", rules)
      .def_prop_ro("forms", output_forms)
      .def("job", [](const Handle& self, int ranks) { return self.client->job(ranks); })
      .def("fetch", fetch);
  using Channels = std::array<float, image::kChannels>;
  nb::class_<Normalizer>(native, "Normalizer")
      .def("__init__",
           [](Normalizer* self, const Channels& mean, const Channels& deviation) {
             new (self) Normalizer({.mean = mean, .deviation = deviation});
           })
      .def("__call__", normalize);
  native.def("usable_cpus", usable_cpus);
  native.def("connect", open_client, nb::arg("split"), nb::arg("recipe"), nb::arg("loaders"),
             nb::arg("keys").none(), nb::arg("programs"), nb::arg("threads"), nb::arg("memory"),
             nb::arg("padding"));
}

}  // namespace
}  // namespace tarmill::python

NB_MODULE(_native, native) {
  tarmill::python::define_module(native);
}  // NOLINT: the macro is nanobind's.
