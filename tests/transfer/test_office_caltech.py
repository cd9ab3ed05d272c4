"""Webcam to DSLR, the smallest of the twelve tasks on which the methods were published."""

import pytest

from jaxemo.cli.configs import build, shipped
from jaxemo.corpora import office
from jaxemo.models.nearest import Nearest
from jaxemo.studies import categorical
from jaxemo.studies.dataset import Dataset

PUBLISHED = {"none": 59.24, "pca": 77.07, "tca": 87.26, "jda": 89.17, "tjm": 89.17}


@pytest.mark.parametrize("name", PUBLISHED)
def test_webcam_to_dslr_has_the_published_accuracy(name, data_root):
    source, target = (
        Dataset(corpus, tuple(each.features for each in corpus.recordings), corpus.feature_names)
        for corpus in (office.load(data_root, "webcam"), office.load(data_root, "dslr"))
    )
    protocol = categorical.Protocol(
        tuple(map(str, range(1, 11))), "whole", unit_length=False, clip=1e9, calibrate=False
    )
    method = build(shipped("method", f"office_caltech/{name}")["office_caltech"])
    outcome = categorical.run(
        source, target, method=method, model=Nearest(), trials=1, protocol=protocol
    )
    accuracy = outcome.scores.query("metric == 'accuracy' and trial == 0").value.item()
    assert 100 * accuracy == pytest.approx(PUBLISHED[name], abs=0.7)  # one picture in 157
