# What `./run test-arm` builds and runs the data path with.
dependencies:
  - gxx_linux-aarch64=15
  - sysroot_linux-aarch64>=2.34
  - qemu-execve-aarch64
