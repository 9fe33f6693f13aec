"""Fits the noise filter, then the swarm's CNN and the texture branch, and fuses the two."""

import warnings
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oncotune.searchers.catalogue import SWARMS
from oncotune.searchers.space import Config
from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.imaging.neuro_fuzzy import train_sugeno
from oncotune.trainables.knobs import chosen
from oncotune.trainables.learners.estimators import EstimatorLearner, balanced_svm
from oncotune.trainables.learners.extreme import sample_rows
from oncotune.trainables.networks.swarm_cnn import logits_of, train_by_gradient, train_by_swarm
from oncotune.trainables.scoring.classes import mean_surprise
from oncotune.trainables.stages import Inputs, chunked
from oncotune.trainables.system import Learner, NotNeuralError, Task
from oncotune.trainables.systems.bdhoa_cnn.stages import Denoise, Texture
from oncotune.trainables.systems.bdhoa_cnn.system import COMMONEST

FILE = "hybrid.safetensors"
FILTER_IMAGES, WAVELET_FEATURES = 16, 13
CNN_SETTINGS = "cnn_size", "cnn_images", "trainer", "generations", "hunters"


def fuse(by_cnn: np.ndarray, by_texture: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Cancer if the CNN says so, and of its kind. Otherwise the texture branch decides.

    That verdict gets half of the probability. The branches' mean shares out the rest, so that
    images can be ranked on one scale, whichever branch decided them.
    """
    verdicts = np.where(clear[by_cnn.argmax(1)], by_texture.argmax(1), by_cnn.argmax(1))
    return np.eye(len(clear))[verdicts] / 2 + (by_cnn + by_texture) / 4


def even_batch(labels: np.ndarray, images: int, seed: int) -> np.ndarray:
    """As many of each class, so that answering with the commonest is no easy minimum."""
    rng, counts = np.random.default_rng(seed), np.bincount(labels)
    each = min(max(images // len(counts), 1), counts.max())
    members = (rng.permutation(np.flatnonzero(labels == own)) for own in range(len(counts)))
    return np.concatenate([np.resize(own, each) for own in members])


class HybridLearner(Learner):
    """All its randomness comes from the study's seed, so that trials share its fitted steps."""

    steps = 1

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task, self.model = config, task, config["model"]
        self.fitted: dict[str, np.ndarray] = {}
        name = "wavelets" if self.model == "wavelet" else "texture"
        self.branch = None if self.model == "cnn" else EstimatorLearner(balanced_svm(config), name)

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        seed = self.task.seed
        if self.config["denoise"] and self.model != "wavelet":
            key = "filter", inputs.chains["scaled"], seed
            self.fitted["filter"] = inputs.fitted(key, lambda: self._train_filter(inputs))
        filtered = self._filtered(inputs)
        if "trainer" in self.config:
            settings = filtered.chains["clean"], chosen(self.config, *CNN_SETTINGS), seed
            self.fitted["cnn"] = inputs.fitted(settings, lambda: self._train_cnn(filtered, labels))
        if self.branch:
            self._fit_branch(self.branch, self.branch.rows(filtered), labels)
        names = self.config.get("no_cancer", "").split("+")
        counts = np.bincount(labels)
        commonest = np.arange(len(counts)) == counts.argmax()
        self.fitted["clear"] = np.isin(self.task.classes, names) | (
            commonest & (COMMONEST in names)
        )
        return mean_surprise(self.predict(inputs), labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        inputs = self._filtered(inputs)
        if not self.branch:
            return self._by_cnn(inputs)
        by_branch = self.branch.predict(inputs)
        if self.model != "hybrid":
            return by_branch
        return fuse(self._by_cnn(inputs), by_branch, self.fitted["clear"])

    def trace(self, inputs: Inputs) -> torch.Tensor:
        if self.branch:
            raise NotNeuralError
        return self._cnn_logits(self._filtered(inputs)["clean"]).softmax(1)

    def save(self, folder: Path) -> None:
        save_file(self.fitted, folder / FILE)
        if self.branch:
            self.branch.save(folder)

    def load(self, folder: Path) -> None:
        self.fitted = load_file(folder / FILE)
        if self.branch:
            self.branch.load(folder)

    def _filtered(self, inputs: Inputs) -> Inputs:
        clean = inputs.chains["scaled"]
        if "filter" in self.fitted:
            clean = (*clean, Denoise(tuple(self.fitted["filter"].tolist())))
        return inputs.with_chains(clean=clean, texture=(*clean, Texture()))

    def _train_filter(self, inputs: Inputs) -> np.ndarray:
        pixels = inputs["scaled"][sample_rows(len(inputs), FILTER_IMAGES, self.task.seed)]
        return train_sugeno(to_images(pixels, pixels.shape[1]), self.task.seed)

    def _train_cnn(self, inputs: Inputs, labels: np.ndarray) -> np.ndarray:
        config, seed = self.config, self.task.seed
        batch = even_batch(labels, config["cnn_images"], seed)
        images = to_images(inputs["clean"][batch], config["cnn_size"])
        targets = images.new_tensor(np.eye(len(self.task.classes))[labels[batch]])
        if config["trainer"] not in SWARMS:
            return train_by_gradient(images, targets, config["generations"], seed)
        swarm = SWARMS[config["trainer"]]
        return train_by_swarm(
            swarm, images, targets, config["hunters"], config["generations"], seed
        )

    def _cnn_logits(self, pixels: np.ndarray) -> torch.Tensor:
        images = to_images(pixels, self.config["cnn_size"])
        weights = torch.tensor(self.fitted["cnn"][None], device=images.device)
        return logits_of(weights, images, len(self.task.classes))[:, 0]

    @torch.inference_mode()
    def _by_cnn(self, inputs: Inputs) -> np.ndarray:
        logits = torch.cat([self._cnn_logits(pixels) for pixels in chunked(inputs["clean"])])
        return logits.cpu().double().softmax(1).numpy()

    def _fit_branch(self, branch: EstimatorLearner, rows: np.ndarray, labels: np.ndarray) -> None:
        """Asks for no more components than the rows have directions. Equal rows have none."""
        wanted, seed = self.config.get("components", WAVELET_FEATURES), self.task.seed
        sample = StandardScaler().fit_transform(rows[sample_rows(len(rows), 4 * wanted, seed)])
        count = min(wanted, int(np.linalg.matrix_rank(sample, rtol=1e-6)))
        reduction = PCA if self.model == "wavelet" else FastICA
        reduce = reduction(count, random_state=seed) if count else None
        branch.estimator = make_pipeline(StandardScaler(), reduce, balanced_svm(self.config))
        # An RBF kernel is blind to the rotation that ICA may fail to settle.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            branch.fit(rows, labels)
