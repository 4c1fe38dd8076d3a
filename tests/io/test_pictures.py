import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

import pytfjs as tf


def saved(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def dot(mode, colour):
    return Image.new(mode, (1, 1), colour)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape)


@pytest.mark.parametrize(
    ("content", "own", "rgb"),
    [
        (saved(dot("1", 1)), [255], [255] * 3),
        (saved(dot("L", 9)), [9], [9] * 3),
        (saved(dot("LA", (9, 5))), [9, 5], [9] * 3),
        (saved(dot("I;16", 0x80FF)), [128], [128] * 3),
        (saved(dot("RGBA", (1, 2, 3, 4))), [1, 2, 3, 4], [1, 2, 3]),
        (saved(dot("P", (1, 2, 3))), [1, 2, 3], [1, 2, 3]),
        (saved(dot("P", (1, 2, 3)), transparency=b"\7"), [1, 2, 3, 7], [1, 2, 3]),
        (saved(dot("RGB", (1, 2, 3)), "BMP"), [1, 2, 3], [1, 2, 3]),
        (saved(dot("CMYK", (255, 0, 0, 0)), "JPEG", quality=100), [0, 255, 255], [0, 255, 255]),
    ],
    ids=["bit", "grey", "grey alpha", "16", "alpha", "palette", "palette alpha", "bmp", "cmyk"],
)
def test_every_kind_of_pixel_is_decoded(content, own, rgb):
    assert tf.io.decode_image(content).dtype == "int32"
    assert tf.io.decode_image(content).array() == [[own]]
    assert tf.io.decode_image(content, 3).array() == [[rgb]]


def test_a_gif_has_its_frames_on_the_first_axis():
    frames = [dot("RGB", (255, 0, 0)), dot("RGB", (0, 0, 255))]
    content = saved(frames[0], "GIF", save_all=True, append_images=frames[1:])
    assert tf.io.decode_gif(content).array() == [[[[255, 0, 0]]], [[[0, 0, 255]]]]
    assert tf.io.decode_image(content).shape == (2, 1, 1, 3)
    assert tf.io.decode_image(content, expand_animations=False).array() == [[[255, 0, 0]]]


@pytest.mark.parametrize("orientation", range(10))
def test_a_picture_is_turned_as_its_exif_says(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(np.uint8(noise(2, 3, 3))), exif=exif)
    picture = Image.open(io.BytesIO(content))
    upright = np.asarray(ImageOps.exif_transpose(picture)).tolist()
    assert tf.io.decode_image(content).array() == tf.io.read_picture(picture).tolist() == upright


@pytest.mark.parametrize(("size", "shape"), [((33, 64), (16, 9, 3)), ((3, 64), (16, 1, 3))])
def test_a_jpeg_shrinks_by_the_ratio(size, shape):
    assert tf.io.decode_jpeg(saved(Image.new("RGB", size), "JPEG"), ratio=4).shape == shape


def test_cropping_keeps_the_centre():
    row = np.uint8([[1, 2, 3, 4, 5]] * 2)
    assert tf.io.read_picture(row, (2, 2), 1, crop=True)[:, :, 0].tolist() == [[2, 3]] * 2
    assert tf.io.read_picture(row.T, (2, 2), 1, crop=True)[:, 0, 0].tolist() == [2, 3]


def test_a_model_sees_black_where_a_picture_is_transparent():
    content = tf.io.encode_png([[[200, 100, 50, 0], [200, 100, 50, 255]]])
    assert tf.io.read_picture(io.BytesIO(content)).tolist() == [[[0, 0, 0], [200, 100, 50]]]


def test_a_model_sees_the_colours_that_a_profile_means():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    colours = [
        tf.io.read_picture(saved(dot("RGB", (255, 0, 0)), icc_profile=profile)).ravel().tolist()
        for profile in (srgb, swapped, b"damaged")
    ]
    assert colours == [[255, 0, 0], [0, 0, 255], [255, 0, 0]]


def test_a_pillow_image_of_floats_is_not_rounded_to_black():
    with pytest.raises(TypeError, match="integers from 0 to 255, got float32"):
        tf.io.read_picture(dot("F", 0.5))


def test_a_file_that_is_no_picture_or_is_cut_off_is_named(tmp_path):
    (tmp_path / "a.png").write_bytes(tf.io.encode_png(noise(40, 40, 3))[:900])
    with pytest.raises(ValueError, match=r"a\.png cannot be decoded"):
        tf.io.decode_image(tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png is not a BMP picture"):
        tf.io.decode_bmp(tmp_path / "a.png")


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_loses_nothing(channels):
    pixels = tf.tensor(noise(5, 7, channels))
    assert tf.io.decode_png(tf.io.encode_png(pixels)).array() == pixels.array()


def test_jpeg_follows_its_options():
    pixels = noise(16, 16, 3)
    best = tf.io.encode_jpeg(pixels, quality=100, chroma_downsampling=False)
    assert np.abs(tf.io.decode_jpeg(best).numpy() - pixels).max() <= 4
    content = tf.io.encode_jpeg(pixels, "grayscale", progressive=True, x_density=72)
    picture = Image.open(io.BytesIO(content))
    assert (picture.mode, picture.info["progressive"], picture.info["dpi"]) == ("L", 1, (72, 300))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [([[[0.5]]], "got float"), ([[[256]]], "256 to 256"), (noise(1, 2, 2, 3), "shape")],
)
def test_values_that_are_no_picture_are_not_encoded(pixels, cause):
    with pytest.raises((TypeError, ValueError), match=f"encode_png: .*{cause}"):
        tf.io.encode_png(pixels)
