dependencies:
  - rattler-build
  - patchelf
