import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from oncotune.data import read_image, read_mask
from oncotune.data.regions import ONE_CLASS, read_regions
from oncotune.errors import UserError
from tests.data.making import blob, dicom, save, save_dicom, scan

GREY = scan(0)
COLOUR = np.stack([scan(1), scan(2), scan(3)], -1)
RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PPM"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_format_is_told_by_content(tmp_path, kind, mode):
    file = save(tmp_path / "scan.jpg", Image.fromarray(GREY).convert(mode), format=kind)
    pixels = read_image(file)
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(pixels, GREY / 255, atol=1e-6)


@pytest.mark.parametrize("mode", ["P", "LA", "RGBA"])
def test_grey_is_grey_in_any_mode(tmp_path, mode):
    file = save(tmp_path / "scan.png", Image.fromarray(GREY).convert(mode))
    np.testing.assert_allclose(read_image(file), GREY / 255, atol=1e-6)


def test_colour_is_kept(tmp_path):
    np.testing.assert_allclose(
        read_image(save(tmp_path / "a.png", COLOUR)), COLOUR / 255, atol=1e-6
    )


@pytest.mark.parametrize("name", ["ramp.png", "ramp.tif", "ramp.pgm"])
def test_twelve_bits_in_sixteen_fill_the_range(tmp_path, name):
    np.testing.assert_allclose(read_image(save(tmp_path / name, RAMP)), RAMP / 4095, atol=1e-6)


def test_standardised_floats_fill_the_range(tmp_path):
    scores = np.float32(RAMP / 4095 * 6 - 3)
    np.testing.assert_allclose(read_image(save(tmp_path / "z.tif", scores)), RAMP / 4095, atol=1e-6)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read_image(save(tmp_path / "a.jpg", GREY[:40], exif=exif)).shape == (64, 40)


@pytest.mark.parametrize("tags", [{}, {"PresentationLUTShape": "INVERSE"}])
@pytest.mark.parametrize("bits", [12, 16])
def test_monochrome_twins_are_equal(tmp_path, tags, bits):
    two = save_dicom(tmp_path / "two", RAMP, bits=bits)
    one = save_dicom(tmp_path / "one", 4095 - RAMP, photometric="MONOCHROME1", bits=bits, **tags)
    np.testing.assert_allclose(read_image(two), RAMP / 4095, atol=1e-6)
    np.testing.assert_allclose(read_image(one), read_image(two), atol=1e-6)


def test_the_window_applies_after_the_rescale(tmp_path):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -100, "WindowCenter": 1900, "WindowWidth": 2000}
    pixels = read_image(save_dicom(tmp_path / "a", RAMP, bits=12, **tags))
    np.testing.assert_allclose(pixels, ((RAMP - 500.0) / 1000).clip(0, 1), atol=2e-3)


def test_signed_pixels_keep_their_order(tmp_path):
    pixels = read_image(save_dicom(tmp_path / "a", RAMP.astype(np.int16) - 1000))
    np.testing.assert_allclose(pixels, RAMP / 4095, atol=1e-6)


def test_run_length_dicom_equals_its_twin(tmp_path):
    file = dicom(RAMP, bits=12)
    file.compress(uid.RLELossless)
    np.testing.assert_allclose(read_image(save_dicom(tmp_path / "a", file)), RAMP / 4095, atol=1e-6)


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_compressed_dicom_equals_its_twin(tmp_path, syntax):
    import gdcm

    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(save_dicom(tmp_path / "plain", RAMP, bits=12)))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str(syntax))))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(tmp_path / "packed"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert syntax.encode() in (tmp_path / "packed").read_bytes()
    np.testing.assert_array_equal(read_image(tmp_path / "packed"), read_image(tmp_path / "plain"))


def test_a_missing_decoder_is_named(tmp_path):
    file = dicom(RAMP, bits=12)
    file.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    file.PixelData = encapsulate([b"\xff\xd8\xff\xd9"])
    with pytest.raises(UserError, match=r"old\.dcm.*JPEG Extended.*pylibjpeg-libjpeg"):
        read_image(save_dicom(tmp_path / "old.dcm", file))


def test_ybr_dicom_equals_its_rgb_twin(tmp_path):
    ybr = convert_color_space(COLOUR, "RGB", "YBR_FULL")
    file = save_dicom(tmp_path / "a", ybr, photometric="YBR_FULL")
    np.testing.assert_allclose(read_image(file), COLOUR / 255, atol=2.1 / 255)


@pytest.mark.parametrize("scale", [256, 257])
def test_palette_dicom_equals_its_rgb_twin(tmp_path, scale):
    palette = np.random.default_rng(0).integers(0, 256, (3, 256)).astype("<u2")
    file = dicom(GREY, "PALETTE COLOR")
    for number, entries in enumerate(palette):
        file.add_new(0x00281101 + number, "US", [256, 0, 16])
        file.add_new(0x00281201 + number, "OW", (entries * scale).tobytes())
    pixels = read_image(save_dicom(tmp_path / "a", file))
    np.testing.assert_allclose(pixels, palette.T[GREY] / 255, atol=1e-6)


def test_dicom_without_a_preamble_is_read(tmp_path):
    file = dicom(GREY)
    del file.file_meta
    file.save_as(tmp_path / "bare", implicit_vr=True, little_endian=True)
    np.testing.assert_allclose(read_image(tmp_path / "bare"), GREY / 255, atol=1e-6)


def test_frames_and_volumes_are_refused_by_name(tmp_path):
    save_dicom(tmp_path / "clip.dcm", np.stack([GREY] * 3))
    save(tmp_path / "stack.tif", GREY, save_all=True, append_images=[Image.fromarray(GREY)])
    (tmp_path / "breast.nii.gz").write_bytes(b"\x1f\x8b")
    for name in ("clip.dcm", "stack.tif", "breast.nii.gz"):
        with pytest.raises(UserError, match=f"{name}: it is a volume or a clip") as refusal:
            read_image(tmp_path / name)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


@pytest.mark.parametrize("side", [9000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = save(tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    content = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UserError, match="over the limit of 80,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=150)
@given(kind=st.sampled_from(["png", "jpg", "bmp", "pgm", "dcm"]), data=st.data())
def test_a_damaged_file_is_read_or_named(tmp_path_factory, kind, data):
    file = tmp_path_factory.getbasetemp() / f"damaged.{kind}"
    content = bytearray((save_dicom if kind == "dcm" else save)(file, GREY[:8, :8]).read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    file.write_bytes(content[: data.draw(st.sampled_from([None, 0, 20, len(content) // 2]))])
    try:
        pixels = read_image(file)
    except UserError as error:
        assert file.name in str(error)
    else:
        assert 0 <= pixels.min() <= pixels.max() <= 1


def palette_mask(colours):
    image = Image.fromarray(blob() // 255)
    image.putpalette(colours)
    return image


NOTHING = np.zeros_like(blob())
MASKS = {
    "0-255.png": blob(),
    "0-1.png": blob() // 255,
    "16-bit.png": blob().astype(np.uint16) * 257,
    "16-bit-0-1.png": blob().astype(np.uint16) // 255,
    "1-bit.png": Image.fromarray(blob()).convert("1"),
    "palette.png": palette_mask([0, 0, 0, 128, 0, 0]),
    "black-palette.png": palette_mask([0] * 6),
    "colour-map.png": palette_mask([68, 1, 84, 253, 231, 37]),
    "rgb.png": Image.fromarray(blob()).convert("RGB"),
    "blue.png": np.stack([NOTHING, NOTHING, blob() // 255], -1),
    "rgba.png": Image.fromarray(blob()).convert("RGBA"),
    "black-on-clear.png": np.stack([NOTHING] * 3 + [blob()], -1),
    "white-on-clear.png": np.stack([NOTHING + 255] * 3 + [blob()], -1),
    "lossy.jpg": blob(),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_the_same_however_it_is_saved(tmp_path, name):
    np.testing.assert_array_equal(read_mask(file := save(tmp_path / name, MASKS[name])), blob() > 0)
    for_training = read_regions([file], (64, 64)).as_classes(ONE_CLASS)
    np.testing.assert_array_equal(for_training, blob() > 0)


def test_an_empty_mask_in_a_colour_map_is_empty(tmp_path):
    assert not read_mask(save(tmp_path / "a.png", Image.new("RGB", (9, 9), (68, 1, 84)))).any()


def test_masks_are_united_and_never_stretched(tmp_path):
    files = [save(tmp_path / f"{left}.png", blob(left)) for left in (5, 30)]
    np.testing.assert_array_equal(read_mask(*files), (blob(5) | blob(30)) > 0)
    for_training = read_regions(files, (64, 64)).as_classes(ONE_CLASS)
    np.testing.assert_array_equal(for_training, read_mask(*files))
    assert not read_mask(shape=(3, 4)).any()
    with pytest.raises(UserError, match=r"5\.png is 64 x 64, not 32 x 64"):
        read_mask(*files, shape=(64, 32))
