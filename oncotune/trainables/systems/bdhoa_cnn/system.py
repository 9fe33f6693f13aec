"""What `bdhoa-cnn` searches, and how it is put together."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from oncotune.errors import unknown
from oncotune.searchers.space import Config
from oncotune.trainables.knobs import Count, Knobs, Positive, Size, TabledSystem, among, between
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task

COMMONEST = "commonest"
CLEAR_NAMES = "normal", "healthy", "negative", "benign"


def default_no_cancer(classes: tuple[str, ...]) -> str:
    """The classes whose names say so. One is always left for the CNN to find."""
    clear = [name for word in CLEAR_NAMES for name in classes if name.casefold() == word]
    return "+".join(clear[: len(classes) - 1]) or COMMONEST


class DeerHuntingCNN(TabledSystem):
    summary = "The deer-hunting paper: a CNN whose weights BDHOA trains, fused with texture"
    heavy_module: ClassVar = "oncotune.trainables.systems.bdhoa_cnn.learner"

    def knobs(self, task: Task) -> Knobs:
        def check_classes(names: str) -> str:
            for name in names.split("+"):
                if task.classes and name not in (*task.classes, COMMONEST):
                    raise unknown("class", name, task.classes)
            return names

        classes = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(check_classes)]
        cnn, swarm = {"model": ["hybrid", "cnn"]}, {"trainer": ["bdhoa", "dhoa"]}
        return {
            "model": among("hybrid", also=["cnn", "texture", "wavelet"]),
            "size": among(250, kind=Size),
            "denoise": among(True, also=[False]),
            "cnn_size": among(32, 48, kind=Annotated[int, Field(ge=16, le=256)], **cnn),
            "cnn_images": among(192, kind=Count, **cnn),
            "trainer": among("bdhoa", also=["dhoa", "backpropagation"], **cnn),
            "generations": among(200, kind=Count, **cnn),
            "hunters": among(30, kind=Annotated[int, Field(ge=3, le=1000)], **swarm),
            "components": between(5, 20, 60, Count, step=1, model=["hybrid", "texture"]),
            "c": between(0.1, 1, 100, Positive, model=["hybrid", "texture", "wavelet"]),
            "no_cancer": among(default_no_cancer(task.classes), kind=classes, model=["hybrid"]),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.bdhoa_cnn.stages import Scale, Wavelets

        return {"scaled": (Scale(config["size"]),), "wavelets": (Scale(config["size"]), Wavelets())}

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.bdhoa_cnn.learner import HybridLearner

        return HybridLearner(config, task)
