"""Plain words for scores, trials and the state of a study."""

from oncotune.platform.study import Study

NO_TRIAL = -1
SAMPLED = "Of many, a sample is drawn."
NAMES = {
    "auc": "AUC",
    "f1": "F1",
    "iou": "IoU",
    "dice": "Dice",
    "net_dice": "net Dice",
    "hd95": "95% Hausdorff, px",
    "missed": "lesions missed",
}


def named(metric: str) -> str:
    return NAMES.get(metric, metric.replace("_", " "))


def figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"


def about(study: Study, number: int) -> str:
    if number == NO_TRIAL:
        return "Nothing"
    trial = study.trials[number]
    kind = " ".join(filter(None, [trial.system, trial.regime]))
    return f"Trial {trial.id}: {kind}, {figure(trial.score) if trial.sound else trial.state}"


def searcher_of(study: Study) -> str:
    return "a recipe" if "recipe" in study.header else study.header["settings"]["searcher"]


def why_untested(study: Study) -> str:
    if study.header.get("all_data"):
        return "trained on all the data"
    if study.state == "finished":
        return "no trial is within the limits" if study.ranking() else "no trial gave a model"
    return "scored once, at the end"


def why_no_trials(study: Study) -> str:
    if study.state == "running" or not study.records:
        return "The search is starting. Its first trial will appear here by itself."
    return "The search stopped before its first trial. Run the same command again to resume it."


def why_no_score(study: Study) -> str:
    if study.state == "running":
        return "No trial has a score yet. The first will appear here by itself."
    if any(trial.error for trial in study.trials):
        return "No trial gave a score. The Live page says why each one failed."
    return "The search stopped before any trial had a score. Run it again with more time."
