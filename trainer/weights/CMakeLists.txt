tarmill_library(tarmill_weights
  SOURCES
    elements.cpp
    pickle.cpp
    safetensors.cpp
    snapshot.cpp
    state_dict.cpp
    stored_tensor.cpp
    tensor_names.cpp
    torch_reader.cpp
    torch_writer.cpp
    weight_file.cpp
  PUBLIC tarmill_base
  PRIVATE tarmill::zip)
