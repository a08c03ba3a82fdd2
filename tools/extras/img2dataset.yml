# img2dataset makes the shards of the CLIP example's test and of the loader's benchmark.
# It needs a webdataset older than ours, and imghdr, which Python 3.13 dropped.
dependencies:
  - python=3.12
  - pip
  - pip:
      - img2dataset==1.47.0
