import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from oncotune.trainables.scoring.decision import Decision, choose_decision
from oncotune.trainables.scoring.masks import if_left_empty, mask_metrics, measure, stack
from oncotune.trainables.scoring.verdicts import judge_masks
from oncotune.trainables.stages import Images


def boxes(*corners, value=1):
    """Squares of 8 pixels, on a canvas of 40."""
    mask = np.zeros((40, 40), np.uint8)
    for top, left in corners:
        mask[top : top + 8, left : left + 8] = value
    return mask


def measured(*pairs):
    return stack([measure(truth, found, np.float32(found > 0), True) for truth, found in pairs])


def test_a_shifted_square_scores_as_worked_out():
    scores = mask_metrics(measured((boxes((4, 4)), boxes((4, 6)))))
    assert (scores["dice"], scores["iou"], scores["hd95"]) == pytest.approx((0.75, 0.6, 2))
    assert (scores["missed"], scores["false_findings"], scores["net_dice"]) == (0, None, 0.75)


def test_normal_images_leave_dice_alone_and_their_findings_count_apart():
    lesion, clear, alarm = (
        (boxes((4, 4)), boxes((4, 6))),
        (boxes(), boxes()),
        (boxes(), boxes((0, 0))),
    )
    scores = mask_metrics(measured(lesion, clear, clear, clear, alarm))
    assert (scores["dice"], scores["false_findings"]) == (0.75, 0.25)
    assert scores["net_dice"] < 0.75


def test_each_lesion_is_missed_or_found_on_its_own():
    pairs = (boxes((0, 0), (20, 20)), boxes((0, 0))), (boxes((0, 0)), boxes())
    scores = mask_metrics(measured(*pairs))
    assert (scores["missed"], scores["dice"]) == pytest.approx((2 / 3, 1 / 3))


def test_the_wrong_class_earns_no_dice():
    truth = boxes((0, 0)) + boxes((20, 20), value=2)
    assert mask_metrics(measured((truth, boxes((0, 0), (20, 20)))))["dice"] == pytest.approx(1 / 3)


def test_marking_everything_scores_below_marking_nothing():
    everything = np.ones((40, 40), np.uint8)
    marked = measured((boxes((4, 4)), everything), (boxes(), everything))
    empty = mask_metrics(if_left_empty(marked))
    assert empty == mask_metrics(measured((boxes((4, 4)), boxes()), (boxes(), boxes())))
    assert (empty["net_dice"], empty["pixel_accuracy"]) == (0, 0.98)
    assert mask_metrics(marked)["net_dice"] < 0


@given(st.integers(0, 10**6))
def test_pixel_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, chance = np.uint8(rng.random((9, 14)) < 0.3), rng.integers(1, 255, (9, 14)) / 255
    scores = mask_metrics(stack([measure(truth, np.uint8(chance > 0.5), chance, False)]))
    y, p = truth.ravel().astype(int), chance.ravel()
    expected = {
        "pixel_accuracy": metrics.accuracy_score(y, p > 0.5),
        "pixel_precision": metrics.precision_score(y, p > 0.5),
        "pixel_recall": metrics.recall_score(y, p > 0.5),
        "pixel_specificity": metrics.recall_score(y, p > 0.5, pos_label=0),
        "pixel_f1": metrics.f1_score(y, p > 0.5),
        "pixel_iou": metrics.jaccard_score(y, p > 0.5),
        "pixel_auc": metrics.roc_auc_score(y, p),
        "cosine": metrics.pairwise.cosine_similarity([y], [p])[0, 0],
        "hinge": metrics.hinge_loss(y, p),
        "log_loss": metrics.log_loss(y, p),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_the_rule_learns_to_drop_specks_halos_and_faint_findings():
    lesion = boxes((10, 10))
    maps = np.float32([[0.95 * lesion], [0.6 * boxes((20, 5))]])
    maps[0, 0, 18:20, 10:18], maps[0, 0, 30:32, 30:32] = 0.55, 0.9
    score, rule = choose_decision(maps, np.stack([lesion, boxes()]), "net_dice")
    assert score == 1
    assert rule.threshold > 0.5 and rule.smallest > 0 and 0.6 < rule.gate < 0.95
    assert np.array_equal(rule.apply(maps[0], (40, 40))[0], lesion)


def test_the_likeliest_class_takes_each_pixel():
    maps = np.float32([0.9 * boxes((0, 0), (20, 20)), boxes((20, 20))])
    assert np.array_equal(Decision().outline(maps), boxes((0, 0)) + boxes((20, 20), value=2))


@pytest.mark.parametrize("shift", [0, 2])
def test_mirroring_is_chosen_only_where_it_helps(shift):
    truth = boxes((10, 10))[None]
    images = Images(truth[..., None], truth)

    def predict(shown):
        return np.roll(np.float32(shown.pixels[:, None, ..., 0]), shift, -1)

    verdict = judge_masks(predict, images, "net_dice", last_step=True)
    assert verdict.decision["flip"] == bool(shift)
    assert verdict.metrics["dice"] == (0.8 if shift else 1)
