"""What `transfer` searches, cut to what the hardware can do in the time."""

from oncotune.searchers.space import Choice, Config, Range, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import MOMENTUM, members
from oncotune.trainables.system import Task, seconds_per_image

# Seconds that a reference core needs for one image's features, at 224 px.
FEATURE_SECONDS = {"convnext_atto": 0.041, "efficientnet_b0": 0.042, "dinov2_small": 0.32}
# Committees of frozen backbones, each better and dearer than the last.
COMMITTEES = (
    *(f"convnext_atto@{size}" for size in (96, 128, 160, 224)),
    "convnext_atto@224+efficientnet_b0@224",
    *(f"convnext_atto@224+efficientnet_b0@224+dinov2_small@{size}" for size in (168, 224)),
)
FEATURE_SHARE = 0.75
# Seconds per image, left after the features, at which each regime repays its cost.
TAIL_WORK, FULL_WORK, WIDE_WORK = 0.05, 0.3, 25


def feature_seconds(committee: str) -> float:
    return sum(
        FEATURE_SECONDS[name] * (size / 224) ** 2 for name, size in members(committee).values()
    )


def transfer_space(task: Task, hardware: Hardware, seconds: float) -> Space:
    work = seconds_per_image(task, hardware, seconds)
    affordable = [c for c in COMMITTEES if feature_seconds(c) <= FEATURE_SHARE * work]
    largest = (affordable or COMMITTEES[:1])[-1]
    # Each adds a member to the last, so an early answer wastes no features.
    committees = [committee for committee in COMMITTEES if largest.startswith(committee)]
    work -= feature_seconds(largest)
    regimes = ["frozen", *["tail"] * (work >= TAIL_WORK), *["full"] * (work >= FULL_WORK)]
    wide = work >= WIDE_WORK
    backbones = ["convnext_atto", "efficientnet_b0", *["resnet50", "dinov2_small"] * wide]
    tuned = {"regime": ["tail", "full"]}
    return Space(
        {
            "regime": Choice(regimes, "frozen"),
            "features": Choice(committees, committees[-1]),
            "l2": Range(2e-3, 0.3, log=True, default=0.02),
            "backbone": Choice(backbones, "convnext_atto", tuned),
            "size": Choice([128, 160, 224], 160, tuned),
            "tail_stages": Choice([1, 2], 2, {"regime": ["tail"]}),
            "epochs": Range(4, 40 if wide else 10, True, 1, 16 if wide else 6, tuned),
            "batch_size": Choice([16, 32], 16, tuned),
            "optimizer": Choice(["adamw", "sgd"], "adamw", tuned),
            "learning_rate": Range(1e-5 if wide else 1e-4, 3e-3, True, None, 5e-4, tuned),
            "momentum": MOMENTUM,
            "weight_decay": Range(1e-3, 0.3, True, None, 0.05, tuned),
            "dropout": Range(0, 0.5, default=0.1, when=tuned),
            "augmentation": Choice(["light", "strong"], "light", tuned),
            "blend": Range(0.3, 0.7, default=0.5, when=tuned),
        }
    )


def opening_moves(space: Space) -> list[Config]:
    """Each frozen committee, cheapest first, for an early answer. Then each regime's default."""
    regime, features = space.parameters["regime"], space.parameters["features"]
    assert isinstance(regime, Choice) and isinstance(features, Choice)
    up_to_default = features.choices[: features.choices.index(space.default["features"])]
    quick = [{"features": committee} for committee in up_to_default if "frozen" in regime]
    return [space.nearest(c) for c in [*quick, {}, *({"regime": r} for r in regime.choices)]]
