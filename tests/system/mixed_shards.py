"""Shards with a member of every kind, and the outputs that read them."""

import io
import json

import numpy as np
import webdataset
from harness import encoded
from PIL import Image

import tarmill

CROP = [{"random_resized_crop": {"size": 40}}, "flip"]
EVERY_KIND = {
    "image": {"image": "jpg;png", "augment": CROP},
    "locals": {"image": "jpg;png", "augment": [{"random_resized_crop": {"size": 16}}], "views": 3},
    "crops": {"crop": "locals"},
    "size": {"size": "image"},
    "label": {"label": "cls"},
    "number": {"int": "json:about.number"},
    "score": {"float": "json:score", "default": -1},
    "caption": {"text": "txt"},
    "meta": {"json": "json"},
    "sound": {"bytes": "wav"},
    "embedding": {"array": "npy"},
    "tags": {"array": "json:tags", "ragged": True},
    "key": "key",
}


def npy(array, **options):
    buffer = io.BytesIO()
    np.save(buffer, array, **options)
    return buffer.getvalue()


def pixels_of(number):
    size = (48 + number % 7, 64 - number % 5, 3)
    return np.random.default_rng(number).integers(0, 256, size, dtype=np.uint8)


def meta_of(number):
    meta = {"about": {"number": number}, "tags": list(range(number % 4))}
    return meta | ({"score": number / 4} if number % 3 else {})


def sample_of(number):
    kind, field = ("PNG", "png") if number % 2 else ("JPEG", "jpg")
    return {
        "__key__": f"s{number:03}",
        field: encoded(Image.fromarray(pixels_of(number)), kind),
        "cls": str(number % 5).encode(),
        "txt": f"caption №{number}\n".encode(),
        "json": json.dumps(meta_of(number)).encode(),
        "wav": bytes([number]) * (number % 6),
        "npy": npy(np.full((2, 3), number, np.float16)),
    }


def write_shard(path, samples):
    with webdataset.TarWriter(str(path), encoder=False) as writer:
        for sample in samples:
            writer.write(sample)
    return path


def write_dataset(folder, count, changes=None):
    """Two shards. `changes` has members to replace, or with None to remove, by sample number."""
    folder.mkdir(parents=True, exist_ok=True)
    samples = [sample_of(number) | (changes or {}).get(number, {}) for number in range(count)]
    samples = [{k: v for k, v in sample.items() if v is not None} for sample in samples]
    write_shard(folder / "0.tar", samples[: count // 3])
    write_shard(folder / "1.tar", samples[count // 3 :])
    return folder


def loader_of(shards, outputs, batch_size=4, split="val", **more):
    given = {"normalize": None, "threads": 1, "seed": 3, "augment": CROP} | more
    return tarmill.Loader(shards, batch_size, split, outputs=outputs, **given)


def column(batches, name):
    """Each sample's value of an output, as plain Python data."""
    values = []
    for batch in batches:
        value = batch[name]
        if name in ("locals", "crops"):
            value = value.transpose(0, 1)
        values += [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return values


def rows(batches):
    batches = list(batches)
    columns = {name: column(batches, name) for name in batches[0]}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
