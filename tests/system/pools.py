"""Pools of samples with metadata, from which sources select."""

import itertools
import json
import random

from harness import encoded, write_tar
from PIL import Image

import tarmill

KEYS = {"key": "key", "source": "source"}
LANGUAGES = ["en", "de", "no", "ja"]
PIXEL = encoded(Image.new("RGB", (4, 4)))


def draw_samples(name, count, seed=0):
    draw = random.Random(seed)
    return [
        {
            "key": f"{name}{number:04}",
            "label": min(draw.randrange(4), draw.randrange(4)),
            "txt": draw.choice(["a cat", "a dog", "", " \n"]),
            "json": {
                "uid": f"{draw.getrandbits(128):032x}",
                "id": number,
                "score": draw.randrange(100) / 100,
                "lang": draw.choice(LANGUAGES),
                "size": {"width": draw.choice([64, 256, 1024])},
            },
        }
        for number in range(count)
    ]


def write_pool(folder, samples, shards=4, classes=None, image=PIXEL, image_field="png"):
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for shard, part in enumerate(itertools.batched(samples, -(-len(samples) // shards))):
        members = {}
        for sample in part:
            fields = {image_field: image, "cls": sample.get("label"), "txt": sample.get("txt")}
            meta = sample.get("json")
            fields["json"] = meta if meta is None or isinstance(meta, bytes) else json.dumps(meta)
            for field, value in fields.items():
                if value is not None:
                    data = value if isinstance(value, bytes) else str(value).encode()
                    members[f"{sample['key']}.{field}"] = data
        names.append(write_tar(folder / f"{shard:02}.tar", members).name)
    manifest = {"splits": {"val": {"filenames": names}}}  # A lone split also serves for training.
    (folder / "_info.json").write_text(json.dumps(manifest | {"classes": classes or []}))
    return folder


def loader_of(shards, split="train", batch_size=1, outputs=KEYS, **more):
    return tarmill.Loader(shards, batch_size, split, outputs=outputs, threads=1, **more)


def stream_of(loader, count, name="key"):
    """The first values of an output, through as many epochs as that takes."""
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    values = (
        value if isinstance(value, str) else int(value)
        for batch in batches
        for value in batch[name]
    )
    return list(itertools.islice(values, count))


def as_yaml(source):
    return json.dumps(source, default=str)
