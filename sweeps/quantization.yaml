# The study of github.com/mschoenb97/po2_quantization: for each seed, a run in full precision, and
# from its weights one with each quantizer at 3 and at 4 bits. 27 runs, not yet made at full length.
#
#   tarmill sweep sweeps/quantization.yaml data.train=SHARDS --ranks 4
#
# For another of its models, add model.name=mobilenet run=runs/quantization-mobilenet.
recipe: ../recipes/quantization-cifar10.yaml
vary:
  seed: [0, 1, 2]
grids:
  - name: full_precision
    set: {quantize: null}
  - name: qat
    from: full_precision
    vary:
      quantize.name: [lin, lin+, po2, po2+]
      quantize.bits: [3, 4]
