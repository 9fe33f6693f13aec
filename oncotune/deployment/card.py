"""The model card: what a bundle is, how it scored, and what it must not be used for."""

from oncotune.platform.journal import Record
from oncotune.platform.result_tables import cells, markdown_table, markdown_text

SERVING = """```python
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np, onnxruntime
from PIL import Image

pixels = np.asarray(Image.open("scan.png").convert("{mode}"))
session = onnxruntime.InferenceSession("model.onnx")
image = pixels.reshape(1, *pixels.shape[:2], {channels})
print(session.run(None, {{"image": image}})[0])
```"""


def model_section(about: Record) -> list[str]:
    rows = [
        [own["system"], str(own["models"]), ", ".join(f"{k}={v}" for k, v in own["config"].items())]
        for own in about["members"]
    ]
    verb = "marks" if about["task"] == "segment" else "tells apart"
    parts = [
        f"It {verb}: {markdown_text(', '.join(about['classes']))}. It averages these members.",
        markdown_table([["system", "models", "configuration"], *rows]),
    ]
    if about["pretrained"]:
        parts.append(f"Pretrained weights keep their terms: {', '.join(about['pretrained'])}.")
    return parts


def rule_sentence(about: Record) -> str:
    rule, wanted = about["decision"], about["wanted"]
    if about["task"] == "segment":
        return (
            f"An image has a finding if its highest probability reaches {rule['gate']:.4g}. Pixels "
            f"above {rule['threshold']:g} of that peak are marked, and a region is dropped if it "
            f"weighs less than {rule['smallest']:g} of the greatest."
        )
    if not about["calibrated"]:
        return "A lone trial's probabilities are not calibrated. The likeliest wins."
    weights = ", ".join(f"{weight / min(rule['weights']):.3g}" for weight in rule["weights"])
    usual = f"the class with the greatest probability times its weight ({weights})"
    if rule["threshold"] is None:
        return f"Probabilities are calibrated on held-out images. The answer is {usual}."
    kind = "sensitivity" if wanted["sensitivity"] else "specificity"
    return (
        "Probabilities are calibrated on held-out images. The answer is "
        f"{markdown_text(about['classes'][rule['positive']])} if its probability reaches "
        f"{rule['threshold']:.6g}, which gave a {kind} of at least {wanted[kind]:g} on them. "
        f"Otherwise it is, of the rest, {usual}. On new images that target is as likely to be "
        "missed as met, and the fewer were held out, the wider the miss."
    )


def data_section(about: Record) -> list[str]:
    data = about["data"]
    parts = ", ".join(f"{images:,} {split}" for split, images in data["images"].items())
    counts = ", ".join(f"{images:,} {name}" for name, images in about["class_counts"].items())
    return [
        f"{sum(data['images'].values()):,} images in {data['groups']:,} groups (patients, or "
        f"copies of a scan), split into {parts}."
        + " It was trained on the test images too." * about["all_data"]
        + f" By class: {markdown_text(counts)}." * bool(counts)
    ]


def score_section(about: Record) -> list[str]:
    held_out = "out of fold" if about["out_of_fold"] else "validation"
    names = list(about["held_out"])
    columns = cells(names, about["held_out"], {}), cells(names, about["test"], about["intervals"])
    rows = [list(row) for row in zip(names, *columns, strict=True)]
    note = f"The {held_out} scores chose the model, so they flatter it. Quote the test scores."
    if about["all_data"]:
        note = "**This model was trained on all the data, so it has no test score.**"
    elif not about["test"]:
        note = f"**This model has no test score.** The {held_out} scores chose it, and flatter it."
    elif about["times_tested"] > 1:
        note += (
            f" The study was extended, so its test split was seen {about['times_tested']} times."
        )
    parts = [note, markdown_table([["metric", held_out, "test (95% interval)"], *rows])]
    if "per_class" in about:
        pairs = zip(about["classes"], about["confusion"], strict=True)
        counts = [[name, *map(str, row)] for name, row in pairs]
        parts.append(
            markdown_table([["test: truth by row, answer by column", *about["classes"]], *counts])
        )
    return parts


def limits_section(about: Record) -> list[str]:
    limits = [
        "Scores hold only for images like the training ones. Other scanners, hospitals and "
        "populations lower them, and a different mix of classes shifts the probabilities. Check "
        "with `oncotune evaluate`.",
        "It answers for any picture, even one that is not of a breast.",
        *map(markdown_text, about["data"]["caveats"]),
        "The bundle holds no pixels, file names or patient ids, only salted hashes of its images.",
    ]
    if about["task"] == "segment" and about["held_out"]["false_findings"] is None:
        limits.append("It was never checked on a normal image, and may mark a lesion on every one.")
    if about["stores_features"]:
        limits.append("One of its learners stores features of training images. Share it with care.")
    return ["\n".join(f"- {limit}" for limit in limits)]


def use_section(about: Record) -> list[str]:
    parts, graph = ["`oncotune predict BUNDLE scans/ --out RESULT` runs it."], about["graph"]
    if not graph:
        return [*parts, "There is no ONNX file, since part of the model is not a neural network."]
    side, channels = about["side"], about["channels"]
    output = "`probabilities`, shaped (batch, classes) in the order above"
    if about["task"] == "segment":
        output = f"`maps`, shaped (batch, classes, {side}, {side}), to be resized to the image"
    parts.append(
        f"`model.onnx` gives {output}. On export it was within {graph['gap']:.1e} of torch."
    )
    for name, stages in graph["inputs"].items():
        if stages:
            parts.append(
                f"Its `{name}` is what Oncotune's stages make of an image: {', '.join(stages)}."
            )
        else:
            parts.append(
                f"Its `{name}` is uint8, shaped (batch, height, width, {channels}), upright, and "
                "of any size. It resizes and scales by itself. Bring deeper images to 8 bits first."
            )
    if graph["inputs"] == {"image": None}:
        parts.append(SERVING.format(mode="L" if channels == 1 else "RGB", channels=channels))
    return parts


def write_card(about: Record) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in about["versions"].items())
    sections = {
        "Model": [*model_section(about), rule_sentence(about)],
        "Data": data_section(about),
        "Scores": score_section(about),
        "Limits": limits_section(about),
        "Use": [*use_section(about), f"Exported with {versions}."],
    }
    parts = ["# Model card", "**For research use only. This is not a medical device.**"]
    parts += [part for title, own in sections.items() for part in (f"## {title}", *own)]
    return "\n\n".join(parts) + "\n"
