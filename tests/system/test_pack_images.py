"""The kinds of image that `shardtool pack` and the loader take, against Pillow's pixels."""

import io
import json

import numpy as np
import pytest
from harness import call, contents, encoded, listing, refusal, write_tar
from miniatures import jpeg
from packing import ALL_TRAIN, CASES, Packed
from PIL import Image, ImageOps

import tarmill

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (10, 14, 4), np.uint8))
RGB = NOISE.convert("RGB")
MIRRORED = ImageOps.mirror(RGB)


def pillows(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def loaded(shards):
    """The loader's pixels of each sample, by the name in its key."""
    outputs = {"image": {"image": "auto", "augment": []}, "key": "key"}
    with tarmill.Loader(shards, 1, outputs=outputs, normalize=None, threads=1) as loader:
        return {
            batch["key"][0].split("_", 1)[-1]: batch["image"][0].permute(1, 2, 0).numpy().copy()
            for batch in loader
        }


def bad_keys(shards):
    report = json.loads(call("shardtool", "verify", shards, "--json", status=1).stdout)
    return {fault["key"] for fault in report["faults"]}


def turned(kind, orientation, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(RGB, kind, exif=exif, **options)


def test_every_format_has_pillows_pixels(tmp_path):
    frames = {"save_all": True, "append_images": [MIRRORED]}
    files = {
        f"{mode}-{extension}.{extension}": encoded(NOISE.convert(mode), kind)
        for kind, extension, modes in [
            ("BMP", "bmp", ["RGB", "L", "P", "1"]),
            ("TIFF", "tif", ["RGB", "RGBA", "L", "P", "1"]),
            ("PPM", "ppm", ["RGB"]),
            ("PPM", "PGM", ["L"]),
            ("PPM", "pbm", ["1"]),
            ("GIF", "gif", ["P", "L"]),
        ]
        for mode in modes
    }
    for compression in ["tiff_lzw", "tiff_adobe_deflate", "packbits"]:
        files[f"{compression}.tiff"] = encoded(RGB, "TIFF", compression=compression)
    files |= {
        "plain.pgm": b"P2\n2 1\n255\n7 200\n",
        "pages.tiff": encoded(RGB, "TIFF", **frames),
        "sideways.tif": turned("TIFF", 6),
        "moving.gif": encoded(RGB, "GIF", **frames),
        "animated.webp": encoded(RGB, "WEBP", lossless=True, **frames),
        "misnamed.jpg": encoded(RGB, "BMP"),
    }
    packed = Packed(tmp_path, files)
    assert "warning" not in packed.said
    pixels = loaded(packed.folder)
    assert len(pixels) == len(files)
    for name, data in files.items():
        slack = 1 if name == "P-tif.tif" else 0  # Pillow scales a 16-bit palette by 256, not 257.
        np.testing.assert_allclose(
            pixels[name.split(".")[0]], pillows(data), 0, slack, err_msg=name
        )
    assert contents(Packed(tmp_path / "again", files).folder) == contents(packed.folder)


def test_inks_and_a_frame_smaller_than_its_screen(tmp_path):
    gif = bytearray(encoded(RGB, "GIF"))
    gif[6], gif[8] = 20, 15  # The screen's width and height.
    start = 13 + (3 << (gif[10] & 7) + 1)
    assert gif[start] == ord(",")
    gif[start + 1], gif[start + 3] = 4, 2  # The frame's left and top.
    files = {"inks.tif": encoded(RGB.convert("CMYK"), "TIFF"), "part.gif": bytes(gif)}
    pixels = loaded(Packed(tmp_path, files).folder)
    np.testing.assert_allclose(pixels["inks"], np.asarray(RGB), atol=1)
    assert pixels["part"].shape == (15, 20, 3)
    np.testing.assert_array_equal(
        pixels["part"][2:12, 4:18], pillows(files["part.gif"])[2:12, 4:18]
    )


def test_what_only_starts_like_an_image_is_not_one(tmp_path):
    files = {"a.jpg": jpeg(0), "a.txt": b"BMW M3", "b.jpg": jpeg(1), "b.txt": b"P5 1 1 255 x"}
    packed = Packed(tmp_path, files | {"a.nef": encoded(RGB, "TIFF")})
    assert [sample["txt"] for sample in packed.train] == [files["a.txt"], files["b.txt"]]
    assert "a.nef" in packed.warning("not named as images")


def test_damaged_and_huge_files_of_other_formats(tmp_path):
    files = {f"{kind}.{kind}": encoded(RGB, kind)[:150] for kind in ["bmp", "gif", "tiff", "ppm"]}
    packed = Packed(tmp_path, files | {"huge.pgm": b"P2 60000 60000 255 1"})
    assert "5 files" in packed.warning("damaged")


def test_ppm_members(tmp_path):
    assert len(listing(CASES / "ppm-pictures/s.tar")) == 4
    assert len(Packed(tmp_path, CASES / "ppm-pictures/src").train) == 4
    members = {"a.ppm": encoded(RGB, "PPM"), "b.pgm": encoded(RGB.convert("L"), "PPM")}
    members |= {"c.ppm": members["a.ppm"], "c.left.png": encoded(MIRRORED)}
    pixels = loaded(write_tar(tmp_path / "s.tar", members))
    for name in ["a.ppm", "b.pgm", "c.left.png"]:
        np.testing.assert_array_equal(pixels[name[0]], pillows(members[name]))


def test_an_animated_webp(tmp_path):
    packed = Packed(tmp_path, CASES / "animated-webp/src")
    assert "warning" not in packed.said
    assert loaded(packed.folder)["moving"].shape == (24, 32, 3)


def test_exif_turns_every_format(tmp_path):
    pixels = loaded(Packed(tmp_path / "case", CASES / "exif-webp-png/src").folder)
    assert {pixels[f"turned_{kind}"].shape for kind in ["jpeg", "png", "webp"]} == {(32, 24, 3)}
    files = {f"{n}.png": turned("PNG", n) for n in range(1, 9)}
    pixels = loaded(Packed(tmp_path / "all", files).folder)
    for name, data in files.items():
        np.testing.assert_array_equal(pixels[name[0]], pillows(data), name)
    ignored = Packed(tmp_path, files, options=[*ALL_TRAIN, "--orient", "ignore"])
    assert [sample["png"] for sample in ignored.train] == list(files.values())


def test_ink_on_transparency(tmp_path):
    source = CASES / "transparency/src"
    packed = Packed(tmp_path / "plain", source)
    assert loaded(packed.folder)["ink"].max() == 0
    assert "1 file" in packed.warning("--background")
    assert "ink" in call("shardtool", "verify", packed.folder).stderr
    white = Packed(tmp_path, source, options=[*ALL_TRAIN, "--background", "white"])
    assert "warning" not in white.said
    assert np.ptp(loaded(white.folder)["ink"]) == 255


@pytest.mark.parametrize("colour", ["#ff8000", "255, 128, 0"])
def test_a_background_is_blended_as_pillow_does(colour, tmp_path):
    files = {"a.png": encoded(NOISE), "b.tif": encoded(NOISE, "TIFF"), "opaque.png": encoded(RGB)}
    files |= {
        "c.png": encoded(NOISE.convert("LA")),
        "d.gif": encoded(RGB.quantize(4), "GIF", transparency=1),
    }
    files["e.webp"] = encoded(NOISE, "WEBP", lossless=True)
    packed = Packed(tmp_path, files, options=[*ALL_TRAIN, "--background", colour])
    pixels = loaded(packed.folder)
    for name, data in files.items():
        top = Image.open(io.BytesIO(data)).convert("RGBA")
        expected = Image.alpha_composite(Image.new("RGBA", top.size, (255, 128, 0)), top)
        np.testing.assert_allclose(
            pixels[name.split(".")[0]], np.asarray(expected)[..., :3], atol=1, err_msg=name
        )
    assert packed.train[-1]["png"] == files["opaque.png"]
    words = [tmp_path / "source", tmp_path / "no", "--background", "whiet"]
    assert "expected a colour" in refusal("shardtool", "pack", *words, status=2)


def test_low_range_16_bit(tmp_path):
    packed = Packed(tmp_path / "case", CASES / "low-range-16-bit/src")
    for said in [packed.warning("nearly black"), call("shardtool", "verify", packed.folder).stderr]:
        assert [f"max{n}" in said for n in (255, 1023, 4095, 65535)] == [True, True, True, False]
    ramp = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    files = {
        "low.tif": encoded(Image.fromarray(ramp), "TIFF"),
        "low.pgm": encoded(Image.fromarray(ramp), "PPM"),
    }
    files["full.tif"] = encoded(Image.fromarray(ramp * 16), "TIFF")
    assert Packed(tmp_path, files).warning("nearly black").endswith("such as low.pgm, low.tif")


def test_jpeg_endings(tmp_path):
    packed = Packed(tmp_path, CASES / "jpeg-endings/src")
    assert packed.warning("damaged").endswith("a/half.jpg, a/last_bytes_cut.jpg")
    assert len(bad_keys(packed.folder)) == 2
    pixels = loaded(packed.folder)
    np.testing.assert_array_equal(pixels["no_end_marker"], pixels["whole"])


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_marker_and_no_more(options, tmp_path):
    whole = encoded(RGB.resize((40, 40)), "JPEG", **options)
    cuts = {f"{cut}.jpg": whole[: len(whole) - cut] for cut in range(len(whole) - 100)}
    assert bad_keys(write_tar(tmp_path / "s.tar", cuts)) == set(map(str, range(3, len(cuts))))
    pixels = loaded(write_tar(tmp_path / "good.tar", dict(list(cuts.items())[:3])))
    assert len(pixels) == 3
    for image in pixels.values():
        np.testing.assert_array_equal(image, pillows(whole))
