"""Searches your own network, a timm name and an estimator together: python own_model.py DATA"""

import sys

from sklearn.svm import SVC
from torch import nn

import oncotune


def small_cnn(config, classes):
    width = config["width"]
    body = nn.Conv2d(3, width, 7, stride=4), nn.BatchNorm2d(width), nn.ReLU()
    return nn.Sequential(
        *body, nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(16 * width, classes)
    )


systems = [
    oncotune.own_system("small-cnn", small_cnn, {"width": [16, 32, 64]}),
    oncotune.own_system("resnet", "resnet18.a1_in1k", {"size": [96, 128]}),
    oncotune.own_system("svm", SVC(), {"C": {"low": 0.1, "high": 100.0, "log": True}}),
]
study = oncotune.search(sys.argv[1], "studies/own", system=systems, time="3m")
for row in oncotune.compare(study.folder)["rows"]:
    print(row["name"], row["test"]["auc"], row["config"])
