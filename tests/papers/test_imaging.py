"""Each stage against known values or an independent library."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skimage import draw, feature, morphology

from oncotune.data.phantoms import draw_phantom
from oncotune.trainables.imaging import clustering, filters, neuro_fuzzy, regions, texture
from oncotune.trainables.imaging.augmentation import Distortion
from oncotune.trainables.imaging.scalers import SCALERS
from oncotune.trainables.systems.bdhoa_cnn import stages as deer
from oncotune.trainables.systems.bilstm.stages import Clean
from oncotune.trainables.systems.fuzzy_cnn.stages import RegionFeatures, brightest_cluster
from oncotune.trainables.systems.lstm.stages import CropToRegion, Enhance

NOISE = np.random.default_rng(0).integers(256, size=(2, 40, 40), dtype=np.uint8)
INSIDE = np.s_[4:-4, 4:-4]


def tensor(grey):
    return torch.tensor(grey / 255, dtype=torch.float32)[:, None]


def bilateral(image):
    down, across = np.mgrid[-2:3, -2:3].reshape(2, -1)

    def at(window):
        weights = np.exp(-(down**2 + across**2) / 8 - (window - window[12]) ** 2 / 0.02)
        return weights @ window / weights.sum()

    return ndimage.generic_filter(image, at, 5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (filters.median, lambda image: ndimage.median_filter(image, 3)),
        (filters.gaussian, lambda image: ndimage.gaussian_filter(image, 1, truncate=3)),
        (filters.bilateral, bilateral),
    ],
)
def test_smoothing_agrees_with_scipy(ours, theirs):
    expected = theirs(NOISE[0] / 255)[INSIDE]
    np.testing.assert_allclose(ours(tensor(NOISE))[0, 0][INSIDE], expected, atol=1e-5)


def test_the_wiener_filter_agrees_with_scipy():
    noise = float(filters.local_moments(tensor(NOISE))[1][0].mean())
    expected = signal.wiener(NOISE[0] / 255, 5, noise)[INSIDE]
    np.testing.assert_allclose(filters.wiener(tensor(NOISE))[0, 0][INSIDE], expected, atol=1e-5)


@given(st.integers(1, 15), st.integers(16, 40))
def test_top_hat_enhancement_agrees_with_scikit_image(radius, width):
    image, disk = NOISE[0, :, :width], morphology.disk(radius)
    white, black = (
        hat(image, disk, mode="ignore")
        for hat in (morphology.white_tophat, morphology.black_tophat)
    )
    expected = (image.astype(int) + white - black).clip(0, 255)
    assert np.array_equal(
        filters.top_hat_enhanced(image[None, ..., None], radius)[0, ..., 0], expected
    )


def test_the_breast_keeps_its_dark_lesion_and_loses_the_label():
    grey = np.zeros((40, 40), np.uint8)
    grey[5:35, :20], grey[15:20, 5:10], grey[2:6, 32:38] = 150, 10, 255
    expected = np.zeros_like(grey, bool)
    expected[5:35, :20] = True
    assert np.array_equal(regions.breast(grey), expected)


def test_a_region_grows_through_like_neighbours_only():
    grey = np.full((40, 40), 0.3)
    grey[8:20, 8:20], grey[20, 20], grey[30:34, 30:34] = 0.9, 0.85, 0.88
    expected = grey > 0.5
    expected[30:, 30:] = False
    assert np.array_equal(regions.grow_region(grey, 0.1), expected)


def test_centre_distances_tell_a_disk_from_an_ellipse():
    disk, ellipse = np.zeros((2, 100, 100), bool)
    disk[draw.disk((50, 50), 30)] = ellipse[draw.ellipse(50, 50, 20, 40)] = True
    mean, deviation, *harmonics = regions.centre_distances(disk)
    assert (mean, deviation, max(harmonics)) == pytest.approx((0.3, 0, 0), abs=0.005)
    assert regions.centre_distances(ellipse)[2:].argmax() == 1  # The second harmonic.


def test_haralick_agrees_with_scikit_image():
    smooth = ndimage.gaussian_filter(NOISE[0], 1)
    theirs = feature.graycomatrix(smooth // 8, [1], np.arange(4) * np.pi / 4, 32, True, True)
    matrices = texture.cooccurrences(smooth[None])[:, 0]
    np.testing.assert_allclose(matrices, theirs[:, :, 0].transpose(2, 0, 1))
    names = {
        "ASM": 0,
        "contrast": 1,
        "correlation": 2,
        "variance": 3,
        "homogeneity": 4,
        "entropy": 8,
    }
    for name, number in names.items():
        expected = feature.graycoprops(theirs, name)[0]
        np.testing.assert_allclose(texture.haralick(matrices)[:, number], expected, 1e-6)


def test_haralick_on_a_matrix_worked_by_hand():
    # x equals y, and is 0 or 1 with equal chance.
    bit = np.log(2)
    expected = [0.5, 0, 1, 0.25, 1, 1, 1, bit, bit, 0, 0, -1, np.sqrt(0.75)]
    np.testing.assert_allclose(texture.haralick(np.eye(2) / 2), expected, atol=1e-12)


def test_neighbourhood_codes_go_clockwise():
    patch = np.array([[[9, 5, 1], [1, 5, 9], [5, 1, 9]]], np.uint8)
    assert texture.binary_patterns(patch).item() == 0b11011010
    edges, corners = int("1200", 3), int("2021", 3)
    assert texture.cross_diagonal_matrix(patch)[0, edges, corners] == 1


def test_the_haar_transform_keeps_the_images_energy():
    features = texture.haar_features(NOISE)
    approximation, bands = features[:, :25], features[:, 25:]
    energy = (approximation**2).sum(1) + bands**2 @ np.repeat([400, 100, 25], 3)
    np.testing.assert_allclose(energy, ((NOISE / 255) ** 2).sum((1, 2)))
    np.testing.assert_allclose(approximation[:, 0], NOISE[:, :8, :8].mean((1, 2)) / 255 * 8)


def blobs(seed):
    """Three clusters that the first feature separates tightly, and the second loosely."""
    rng = np.random.default_rng(seed)
    centres = np.repeat([-2.0, 0, 2], 100)
    return torch.tensor(centres + rng.normal(size=(2, 300)) * [[0.1], [0.6]])[None]


def test_weighted_clustering_follows_its_formulas_and_never_worsens():
    x = blobs(0)
    start = clustering.fuzzy_c_means(x, weighted=False)
    pixels, v, w = x[0].numpy().T, start.v[0].numpy(), start.w[0].numpy()
    d2 = (w**2 * (pixels - v[:, None]) ** 2).sum(2)
    u = 1 / (d2[:, None] / d2).sum(1)
    v = u**2 @ pixels / (u**2).sum(1, keepdims=True)
    D = (u[..., None] ** 2 * (pixels - v[:, None]) ** 2).sum((0, 1))
    clusters, J = clustering.improve(x, start, weighted=True)
    np.testing.assert_allclose(clusters.v[0], v)
    np.testing.assert_allclose(clusters.w[0], (1 / D) / (1 / D).sum())
    for _ in range(10):
        (clusters, J), before = clustering.improve(x, clusters, weighted=True), J
        assert before + 1e-9 >= J
    assert clusters.w[0, 0] > 0.9
    assert clusters.v[0, :, 0].tolist() == pytest.approx([-2, 0, 2], abs=0.05)


def test_clustering_an_image_does_not_depend_on_its_batch():
    alone = clustering.fuzzy_c_means(blobs(0), True)
    together = clustering.fuzzy_c_means(torch.cat([blobs(0), blobs(1) ** 3]), True)
    torch.testing.assert_close(together.v[:1], alone.v)


def test_the_brightest_cluster_is_the_bright_patch():
    grey = NOISE // 16 + np.uint8(100) * (np.arange(40) > 12)
    grey[:, 10:30, 20:36] += 120
    found = brightest_cluster(tensor(grey), weighted=True)
    assert found[:, 13:27, 23:33].all() and not found[:, :, :17].any()


def test_the_sugeno_system_follows_its_formula():
    system, x = neuro_fuzzy.Sugeno().requires_grad_(False), torch.rand(4, 5)
    torch.testing.assert_close(system(x), x.mean(0))
    for weights in system.parameters():
        weights += 0.2 * torch.rand_like(weights)
    mu = 1 / (1 + ((x[:, None] - system.c) / system.a).abs() ** (2 * system.b))
    w = torch.stack([mu[range(4), list(rule)].prod(0) for rule in np.ndindex(2, 2, 2, 2)])
    expected = (w * (system.q[:, :1] + system.q[:, 1:] @ x)).sum(0) / w.sum(0)
    torch.testing.assert_close(system(x), expected)


def test_the_trained_filter_beats_each_of_its_inputs_on_new_images():
    rng = np.random.default_rng(0)
    clean = tensor(np.stack([draw_phantom(rng, "benign", 64)[0] for _ in range(8)]))
    stage = deer.Denoise(tuple(neuro_fuzzy.train_sugeno(clean[:4], 0).tolist()))
    torch.manual_seed(0)
    noisy = neuro_fuzzy.with_noise(clean[4:])
    restored = tensor(stage((noisy * 255).round().byte().movedim(1, 3).numpy())[..., 0])
    rivals = [smooth(noisy) for smooth in neuro_fuzzy.FILTERS]
    ours, *theirs = ((own - clean[4:]).square().mean() for own in (restored, *rivals))
    assert ours < min(theirs)


def test_the_scalers():
    image = torch.tensor([0.2, 0.4, 0.6]).view(1, 1, 1, 3)
    thirds = [1 / 3, 2 / 3, 1]
    expected = {"standard": [-1, 0, 1], "normal": thirds, "minmax": [0, 0.5, 1], "maxabs": thirds}
    for name, scale in SCALERS.items():
        assert scale(image).flatten().tolist() == pytest.approx(expected[name], abs=1e-6)
        assert scale(torch.zeros(1, 1, 2, 2)).isfinite().all()


def test_a_distortion_makes_only_the_changes_that_it_names():
    torch.manual_seed(0)
    images = tensor(NOISE[:1]).expand(24, -1, -1, -1)

    def outcomes(distortion, *expected):
        gaps = torch.stack([(distortion(images) - own).abs().amax((1, 2, 3)) for own in expected])
        return (gaps < 1e-3).any(1).tolist()

    assert outcomes(Distortion(), images, images.flip(3)) == [True, False]
    flips = images, images.flip(3), images.flip(2)
    assert outcomes(Distortion(horizontal_flip=True), *flips) == [True, True, False]
    assert outcomes(Distortion(vertical_flip=True), *flips) == [True, False, True]
    assert outcomes(Distortion(eighth_turns=True), images.rot90(1, (2, 3))) == [True]
    assert outcomes(Distortion(darkest=0.5, brightest=0.5), images / 2) == [True]
    for name in ("rotation", "width_shift", "height_shift", "shear", "zoom"):
        assert (Distortion(**{name: 0.2})(images) - images).abs().max() > 0.03


def test_cleaning_removes_a_speck_and_stretches_the_rest():
    pixels = np.full((1, 64, 64, 1), 50, np.uint8)
    pixels[:, 20:40], pixels[0, 5, 5] = 150, 150
    assert Clean(64)(pixels)[0, [5, 30], 5, 0].tolist() == [0, 255]


def awkward_images(channels):
    """Black, white, grey, one bright pixel in a corner, one dark pixel, and a thin line."""
    pixels = np.zeros((6, 64, 64, channels), np.uint8)
    pixels[[1, 4]], pixels[2] = 255, 90
    pixels[3, 0, 0], pixels[4, 30, 30], pixels[5, -1] = 255, 0, 200
    return pixels


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "stage",
    [
        *(Enhance(64), CropToRegion(), Clean(64), deer.Scale(64), deer.Texture(), deer.Wavelets()),
        *(RegionFeatures(64, True), RegionFeatures(64, False), deer.Denoise((0.5,) * 104)),
    ],
    ids=lambda stage: type(stage).__name__,
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_image_with_nothing_to_find_gives_finite_results(stage, channels):
    result = stage(awkward_images(channels))
    assert len(result) == 6 and np.isfinite(result).all()
    assert result.ndim == 2 or result.shape[1:] == (64, 64, channels)


def test_where_there_is_no_region_it_is_the_whole_image():
    flat = np.full((20, 20), 90, np.uint8)
    assert regions.breast(flat).all() and regions.grow_region(flat / 255, 0.1).all()
    assert regions.largest_component(flat < 0).all()
