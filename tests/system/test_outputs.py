"""Named outputs, through tarmill.Loader and the loader's commands."""

import gzip
import io
import itertools
import json
import math
import os
import random
import signal
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from harness import call, dump, encoded, refusal, write_tar
from mixed_shards import (
    CROP,
    EVERY_KIND,
    column,
    loader_of,
    meta_of,
    npy,
    pixels_of,
    rows,
    sample_of,
    write_dataset,
)
from PIL import Image

import tarmill
from tools.jobs import command, free_port

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

COUNT = 30


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("mixed"), COUNT)


def read_one(tmp_path, field, contents, spec):
    """The values of one output by key, for samples that have only that field."""
    shard = write_tar(tmp_path / "a.tar", {f"{key}.{field}": v for key, v in contents.items()})
    with loader_of(shard, {"value": spec, "key": "key"}, 1) as loader:
        return {batch["key"][0]: batch["value"][0] for batch in loader}


def test_every_kind_has_its_type_shape_and_value(mixed):
    loader = loader_of(mixed, EVERY_KIND, 8)
    batches = list(loader)
    assert (len(loader), len(loader.dataset), loader.classes) == (4, COUNT, 5)
    assert list(batches[0]) == list(EVERY_KIND)
    tensors = {k: (v.dtype, v.shape) for k, v in batches[0].items() if torch.is_tensor(v)}
    assert tensors == {
        "image": (torch.uint8, (8, 3, 40, 40)),
        "locals": (torch.uint8, (3, 8, 3, 16, 16)),
        "crops": (torch.int64, (3, 8, 4)),
        "size": (torch.int64, (8, 2)),
        "label": (torch.int64, (8,)),
        "number": (torch.int64, (8,)),
        "score": (torch.float32, (8,)),
        "embedding": (torch.float16, (8, 2, 3)),
    }
    for number, row in enumerate(rows(batches)):
        stored = sample_of(number)
        image = Image.open(io.BytesIO(stored.get("jpg") or stored["png"]))
        for (top, left, height, width), view in zip(row["crops"], row["locals"], strict=True):
            crop = image.crop((left, top, left + width, top + height))
            expected = np.asarray(crop.resize((16, 16), Image.BILINEAR), int)
            assert np.abs(np.transpose(view, (1, 2, 0)) - expected).max() <= 1
        assert len({tuple(crop) for crop in row.pop("crops")}) == 3
        del row["image"], row["locals"]
        assert row == {
            "size": list(pixels_of(number).shape[:2]),
            "label": number % 5,
            "number": number,
            "score": number / 4 if number % 3 else -1,
            "caption": f"caption №{number}\n",
            "meta": meta_of(number),
            "sound": stored["wav"],
            "embedding": [[number] * 3] * 2,
            "tags": list(range(number % 4)),
            "key": stored["__key__"],
        }


def test_an_output_keeps_its_pixels_whatever_others_there_are(mixed):
    alone = loader_of(mixed, None, split="train")
    default = [image.tolist() for images, _ in alone for image in images]
    everything = list(loader_of(mixed, EVERY_KIND, split="train"))
    assert column(everything, "image") == default

    twin = EVERY_KIND["locals"]
    fewer = list(loader_of(mixed, {"twin": twin, "locals": twin}, split="train"))
    assert column(fewer, "locals") == column(everything, "locals")
    assert not torch.equal(fewer[0]["twin"], fewer[0]["locals"])


def test_each_image_output_has_its_own_normalisation_or_else_the_loaders(mixed):
    half = {"mean": [0.5] * 3, "std": [0.5] * 3}
    specs = {
        "a": {"image": "auto", "views": 2},
        "b": {"image": "auto", "augment": json.dumps(CROP)},
    }
    raw = next(iter(loader_of(mixed, specs)))
    specs["b"]["normalize"] = None
    batch = next(iter(loader_of(mixed, specs, normalize=half)))
    torch.testing.assert_close(batch["a"], raw["a"] / 127.5 - 1)
    assert torch.equal(batch["b"], raw["b"])


def test_two_images_of_a_sample_are_decoded_apart(tmp_path):
    images = {name: pixels_of(n) for n, name in enumerate(["left.png", "right.png"])}
    shard = write_tar(
        tmp_path / "a.tar", {f"x.{k}": encoded(Image.fromarray(v)) for k, v in images.items()}
    )
    (batch,) = loader_of(shard, {name: {"image": name, "augment": []} for name in images})
    for name, pixels in images.items():
        assert (batch[name][0].permute(1, 2, 0).numpy() == pixels).all()


def test_a_sample_needs_the_members_of_outputs_with_no_default(tmp_path, capfd):
    folder = write_dataset(tmp_path, 6, {1: {"txt": None}, 4: {"wav": None, "json": None}})
    outputs = {
        "caption": {"text": "txt"},
        "sound": {"bytes": "wav", "default": b"\0"},
        "meta": {"json": "json", "default": {"tags": []}},
        "tags": {"array": "json:tags", "ragged": True, "default": None},
        "vector": {"array": "json:vector", "default": [0.5, 1]},
        "score": {"float": "json:score", "default": math.nan},
        "key": "key",
    }
    found = rows(loader_of(folder, outputs))
    assert [row["key"] for row in found] == ["s000", "s002", "s003", "s004", "s005"]
    assert "1 no_txt" in capfd.readouterr().err
    assert [found[3][name] for name in ("sound", "meta", "tags")] == [b"\0", {"tags": []}, None]
    assert found[3]["vector"] == [0.5, 1]
    assert math.isnan(found[3]["score"])


@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_are_what_numpy_loads(tmp_path, order):
    types = ["?", "i1", "u1", "<i2", ">i4", "<u2", ">i8", "f2", ">f4", "f8", "c8", ">c16"]
    shapes = itertools.cycle([(2, 3, 4), (), (5,), (0, 3), (3, 2)])
    values = np.random.default_rng(0)
    arrays = {
        f"k{i}": np.array(values.integers(0, 100, shape), kind, order=order)
        for i, (kind, shape) in enumerate(zip(types * 2, shapes, strict=False))
    }
    contents = {key: npy(array) for key, array in arrays.items()}
    found = read_one(tmp_path, "npy", contents, {"array": "npy", "ragged": True})
    assert found.keys() == arrays.keys()
    for key, array in arrays.items():
        assert found[key].numpy().dtype == array.dtype.newbyteorder("=")
        assert np.array_equal(found[key].numpy(), array)


def test_arrays_of_different_shapes_need_ragged(mixed):
    with pytest.raises(ValueError, match=r"'s001'.*shape \[1\] in a batch of \[0\].*ragged"):
        list(loader_of(mixed, {"tags": {"array": "json:tags"}}))


PACKED = gzip.compress(b"packed", mtime=0)


@pytest.mark.parametrize(
    ("field", "spec", "content", "expected"),
    [
        ("txt", {"text": "txt"}, b"\xef\xbb\xbfa\r\n", "a\r\n"),
        ("txt", {"text": "txt"}, b"", ""),
        ("txt.gz", {"text": "txt"}, PACKED, "packed"),
        ("txt.gz", {"bytes": "txt"}, PACKED, b"packed"),
        ("txt.gz", {"bytes": "txt.gz"}, b"as stored", b"as stored"),
        ("TXT", {"text": "caption;Txt"}, b"any case", "any case"),
        ("n", {"int": "n"}, b" -9007199254740993\r\n", -9007199254740993),
        ("n", {"float": "n"}, b"2.5e-1\n", 0.25),
        ("json", {"int": "json:a.b"}, b'{"a": {"b": 3.0}, "c": [{"a": {"b": 4}}]}', 3),
        ("json", {"int": "json:a.b"}, b'{"a.b": true}', 1),
        ("json", {"int": "json:a", "default": 7}, b'{"a": null}', 7),
        ("json", {"float": "json:a"}, b'{"NaN": null, "b": NaN, "a": -Infinity}', -math.inf),
        ("json", {"text": "json:a"}, rb'{"b": NaN, "a": "\"NaN\u00e9"}', '"NaNé'),
        ("json", {"label": "json"}, b'{"label": 4, "x": NaN}', 4),
        ("json", {"json": "json"}, b"[Infinity]", [math.inf]),
        ("json", {"array": "json"}, b"[[1, 2], [3, 4.5]]", [[1, 2], [3, 4.5]]),
    ],
)
def test_a_member_as_people_write_it(tmp_path, field, spec, content, expected):
    value = read_one(tmp_path, field, {"x": content}, spec)["x"]
    assert (value.tolist() if torch.is_tensor(value) else value) == expected


VECTOR = npy(np.arange(3))


@pytest.mark.parametrize(
    ("field", "spec", "good", "bad"),
    [
        ("txt", {"text": "txt"}, b"ok", {b"caf\xe9": "not UTF-8", bytes(17 << 20): "16 MiB"}),
        (
            "txt.gz",
            {"text": "txt"},
            gzip.compress(b"ok"),
            {b"plain": "cannot be read", gzip.compress(bytes(17 << 20)): "unpacks to over"},
        ),
        (
            "npy",
            {"array": "npy"},
            VECTOR,
            {
                VECTOR[:-1]: "cut short",
                npy(np.array([{}]), allow_pickle=True): "never unpickled",
                npy(np.array(["a"])): "no tensor has",
                npy(np.zeros(2, "i4,f4")): "records",
                b"\x80\x04.": "not an npy file",
            },
        ),
        (
            "json",
            {"json": "json"},
            b"1",
            {
                b"{": "not valid JSON",
                b"1\0x": "not valid JSON",
                b"[" * 5000 + b"]" * 5000: "nested",
            },
        ),
        (
            "json",
            {"int": "json:n"},
            b'{"n": 1}',
            {b"{}": "has no 'n'", b'{"n": 1.5}': "not a whole", b'{"n": "cat"}': "'cat' as 'n'"},
        ),
        (
            "json",
            {"array": "json:n"},
            b'{"n": [1]}',
            {b'{"n": [[1], 2]}': "different lengths", b'{"n": ["1"]}': "list of numbers"},
        ),
        ("cls", {"label": "cls"}, b"1", {b"-1": "not a label"}),
    ],
    ids=["text", "gzip", "npy", "json", "int", "list", "label"],
)
def test_wrong_content_is_a_named_bad_sample(tmp_path, capfd, field, spec, good, bad):
    contents = {f"bad{i}": content for i, content in enumerate(bad)} | {"good": good}
    assert list(read_one(tmp_path, field, contents, spec)) == ["good"]
    warnings = [line for line in capfd.readouterr().err.splitlines() if " is bad" in line]
    for i, (warning, reason) in enumerate(zip(warnings, bad.values(), strict=True)):
        assert f"a.tar: the sample 'bad{i}'" in warning
        assert f"its {field} " in warning
        assert reason in warning


def test_a_huge_member_is_not_read(tmp_path, capfd):
    header = tarfile.TarInfo("huge.wav")
    header.size = 5 << 30
    rest = write_tar(
        tmp_path / "rest.tar", {"huge.txt": b"a", "small.wav": b"b", "small.txt": b"c"}
    )
    with (tmp_path / "a.tar").open("wb") as shard:
        shard.write(header.tobuf())
        shard.seek(header.size, os.SEEK_CUR)
        shard.write(rest.read_bytes())
    assert column(loader_of(tmp_path / "a.tar", {"t": {"text": "txt"}}), "t") == ["a", "c"]
    assert column(loader_of(tmp_path / "a.tar", {"w": {"bytes": "wav"}}), "w") == [b"b"]
    assert (
        "'huge' is bad, and is left out: its wav cannot be read: it is over"
        in capfd.readouterr().err
    )


def test_members_that_unpack_past_the_memory_are_refused(tmp_path):
    shard = write_tar(tmp_path / "a.tar", {f"{i}.x.gz": gzip.compress(bytes(9**7)) for i in "abcd"})
    with pytest.raises(ValueError, match="does not fit"):
        list(loader_of(shard, {"x": {"bytes": "x"}}, memory="32MB"))


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({}, "1 to 64 outputs"),
        (["txt"], "a dict by name"),
        ({"a": "txt"}, "outputs.a: expected key, "),
        ({"a": {"txet": "txt"}}, "The kinds are image, label"),
        ({"a": {"text": "txt", "views": 2}}, "outputs.a.views: unknown key"),
        ({"a": {"text": "a/b"}}, "first dot"),
        ({"a": {"text": None}}, "expected text"),
        ({"a": {"bytes": "json:x"}}, "a whole field"),
        ({"a": {"int": "json:"}}, "after the colon"),
        ({"a": {"int": "n", "default": 0.5}}, "a whole number"),
        ({"a": {"array": "npy", "default": None}}, "a list of numbers"),
        ({"a": {"image": "jpg", "views": 0}}, "from 1 to 256"),
        ({"a": {"image": "jpg", "augment": ["flop"]}}, "flip"),
        ({"a": {"image": "jpg", "augment": [abs]}}, "as in a recipe"),
        ({"a": {"image": "jpg", "normalize": "clip"}}, "outputs.a.normalize"),
        ({"a": {"crop": "b"}, "b": "key"}, "the name of an image output"),
    ],
)
def test_a_wrong_output_is_refused_before_any_shard_is_looked_for(outputs, words):
    for where in ({}, {"loaders": f"tcp://127.0.0.1:{free_port()}"}):
        with pytest.raises(ValueError, match=words):
            loader_of("no-such-shards", outputs, **where)


def test_the_error_for_unlabelled_shards_gives_outputs_that_read_them(tmp_path):
    folder = write_dataset(tmp_path, 6, {number: {"cls": None} for number in range(6)})
    with pytest.raises(OSError, match="fields here are jpg, json, npy, png, txt, wav") as error:
        tarmill.Loader(folder)
    outputs, _ = json.JSONDecoder().raw_decode(str(error.value).split("outputs=")[1])
    batch = next(iter(loader_of(folder, outputs)))
    assert list(batch) == ["image", "json", "npy", "txt", "wav", "key"]
    assert batch["npy"].shape == (4, 2, 3)
    with pytest.raises(OSError, match=r"6 no_text\b.*fields here"):
        loader_of(folder, {"caption": {"text": "text"}})


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    changes = {0: {"jpg": b"cut"}, 7: {"txt": b"\xff"}, 8: {"npy": b""}, 21: {"png": b""}}
    return write_dataset(tmp_path_factory.mktemp("damaged"), COUNT, changes)


def test_padding_fills_every_kind(damaged):
    batches = list(loader_of(damaged, EVERY_KIND, 8, padding=True))
    assert [len(batch["key"]) for batch in batches] == [8] * 4
    filler = {i: row for i, row in enumerate(rows(batches)) if row["label"] == -100}
    assert list(filler) == [0, 7, 8, 21, 30, 31]
    for row in filler.values():
        assert [row[name] for name in ("key", "caption", "sound", "meta")] == ["", "", b"", None]
        assert (row["number"], row["score"], row["embedding"]) == (-100, 0, [[0] * 3] * 2)


@pytest.mark.parametrize("shuffle", [{}, {"shards": 1}])
def test_any_history_of_ranks_and_batch_sizes_gives_one_stream(damaged, shuffle):
    def loader(batch_size, **more):
        return loader_of(
            damaged, EVERY_KIND, batch_size, "train", data={"shuffle": shuffle}, **more
        )

    calm = loader(5, threads=2)
    state = calm.state_dict()
    expected = rows(batch for _ in range(4) for batch in calm)
    keys = [row["key"] for row in expected]
    assert {f"s{n:03}" for n in range(COUNT)} - set(keys[:COUNT]) == {
        "s000",
        "s007",
        "s008",
        "s021",
    }
    assert all(row["caption"] == f"caption №{int(row['key'][1:])}\n" for row in expected)

    groups = [
        [loader(size, rank=r, world_size=n) for r in range(n)] for size, n in [(1, 3), (7, 1)]
    ]
    choices, seen = random.Random(0), []
    while len(seen) < 90:
        group, steps = choices.choice(groups), choices.randint(1, 4)
        for rank in group:
            rank.load_state_dict(json.loads(json.dumps(state)))
        taken = [list(itertools.islice(rank, steps)) for rank in group]
        seen += rows(itertools.chain(*zip(*taken, strict=True)))
        state = group[-1].state_dict()
    assert seen == expected[: len(seen)]


def test_a_substitute_may_have_another_size(tmp_path):
    folder = write_dataset(tmp_path, 6, {0: {"jpg": b""}})
    outputs = {"image": {"image": "auto", "augment": []}, "size": {"size": "image"}}
    for batch in loader_of(folder, outputs, 1, "train"):
        assert list(batch["image"].shape[2:]) == batch["size"][0].tolist()


def test_training_on_samples_that_are_all_bad_stops_with_the_reason(mixed):
    with pytest.raises(OSError, match=r"as were the 100 samples.*its json has no 'scroe'"):
        next(iter(loader_of(mixed, {"score": {"float": "json:scroe"}}, split="train")))


def test_a_state_outlives_a_change_of_outputs_that_keeps_the_samples(mixed, tmp_path):
    first = loader_of(mixed, {"key": "key"}, split="train")
    keys = column(itertools.islice(first, 2), "key")
    second = loader_of(mixed, EVERY_KIND, split="train")
    second.load_state_dict(first.state_dict())
    assert keys + column(second, "key") == column(loader_of(mixed, EVERY_KIND, 4, "train"), "key")

    recaptioned = write_dataset(tmp_path, COUNT, {3: {"txt": b"other"}})
    with pytest.raises(ValueError, match="another dataset"):
        loader_of(recaptioned, {"key": "key"}, split="train").load_state_dict(first.state_dict())


def test_remote_loaders_serve_any_outputs_and_stand_in_for_each_other(mixed, start):
    expected = rows(itertools.chain(*[loader_of(mixed, EVERY_KIND, 2, "train")] * 2))
    endpoints = [f"tcp://127.0.0.1:{free_port()}" for _ in range(3)]
    recipes = [["data.outputs={key: key}"], ["data.outputs={t: {text: txt}}"], []]
    servers = [
        start(
            command("tarmill-loader", "serve", f"data.train={mixed}", *recipe, "--bind", endpoint)
        )
        for recipe, endpoint in zip(recipes, endpoints, strict=True)
    ]
    for server in servers:
        server.wait_to_say("serving at")
    loader = loader_of(None, EVERY_KIND, 2, "train", loaders=endpoints)
    assert rows(loader) == expected[:COUNT]
    assert len(list(loader_of(None, None, 2, "train", loaders=endpoints[0]))) == COUNT // 2
    servers[0].kill()
    servers[1].signal_all(signal.SIGSTOP)
    assert rows(loader) == expected[COUNT:]


def test_all_images_arrive_in_shared_memory(mixed):
    def is_shared(tensor):
        for line in Path("/proc/self/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if start <= tensor.data_ptr() < end:
                return "tarmill-pixels" in line
        return False

    loader = loader_of(mixed, EVERY_KIND, 10, "train", augment=[])
    *_, last = (batch for _ in range(4) for batch in loader)
    assert is_shared(last["image"])
    assert is_shared(last["locals"])


def test_dump_and_preview_show_captions_labels_and_views(mixed, tmp_path):
    outputs = EVERY_KIND | {"../weight": {"bytes": "wav"}, "weight": {"int": "cls"}}
    recipe = [f"data.train={mixed}", f"data.outputs={json.dumps(outputs)}", "seed=3", "--count", 6]
    expected = rows(itertools.islice(loader_of(mixed, EVERY_KIND, 6, "train"), 1))
    dumped = dump(tmp_path / "out", *recipe)
    for row, sample in zip(dumped, expected, strict=True):
        for name in ("key", "caption", "label", "number", "score", "meta", "crops", "size"):
            assert row[name] == sample[name]
        views = [np.asarray(Image.open(tmp_path / "out" / file)) for file in row["locals"]]
        assert np.transpose(views, (0, 3, 1, 2)).tolist() == sample["locals"]
        assert (tmp_path / "out" / row["../weight"]).read_bytes() == sample["sound"]
        assert "/" not in row["../weight"]
        assert (row["weight"], row["outputs/weight"]) == (1, sample["label"])

    legend = call("tarmill-loader", "preview", *recipe, "--out", tmp_path / "a.png").stdout
    assert f"row 1, column 2: {expected[1]['caption'].strip()}" in legend
    assert "wrote 24 images" in legend
    sheet = np.asarray(Image.open(tmp_path / "a.png"))
    assert set(np.unique(sheet[4 + 120 : 4 + 131])) == {0, 255}  # Lettering, below the tiles.
    words = [f"data.train={mixed}", "data.outputs={key: key}"]
    assert "no image" in refusal("tarmill-loader", "preview", *words, "--out", "b.png", status=2)


def test_bench_takes_outputs_and_the_trainer_refuses_them(mixed):
    recipe = [f"data.train={mixed}", f"data.outputs={json.dumps(EVERY_KIND)}", "batch.micro=16"]
    results = [
        json.loads(
            call("tarmill-loader", "bench", *recipe, "--samples", 200, *more, "--json").stdout
        )
        for more in ([], ["--no-shared-memory", "--threads", 1])
    ]
    assert results[0]["checksum"] == results[1]["checksum"] != "0" * 16
    assert "data.fields" in refusal("tarmill", "train", *recipe, status=2)
