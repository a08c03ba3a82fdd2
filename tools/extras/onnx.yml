# What the manual's way to ONNX needs. Its test adds these wheels to the usual Python's path, since
# conda-forge's builds want another protobuf than LibTorch does.
dependencies:
  - python=3.12
  - pip
  - pip:
      - onnxruntime
      - onnxscript
