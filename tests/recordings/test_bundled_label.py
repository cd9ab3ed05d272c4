"""The bundled model of `label`, on real recordings. It downloads whisper-small."""

import numpy as np
import soundfile

from jaxemo import audio
from jaxemo.corpora import select_classes
from jaxemo.corpora.labels import sample_classes
from jaxemo.corpora.named import emodb
from jaxemo.recordings.label import BUNDLED, label, load_labeller


def test_it_holds_statistics_and_nothing_of_single_recordings():
    model = load_labeller()
    assert model.extractor_version == model.recipe.extractor.version
    assert model.predictor.summary.classifier.shape == (4608, 4)
    assert sum(each.stat().st_size for each in BUNDLED.rglob("*")) < 500_000


def test_acted_emotions_are_told_apart_at_any_gain_and_rate(data_root, tmp_path):
    corpus = select_classes(emodb.load(data_root), load_labeller().classes, {})
    recordings = sample_classes(corpus, 2).recordings
    for each in recordings:
        sound = audio.resample(audio.read(each.path), 48_000)
        soundfile.write(tmp_path / f"{each.path.stem}.wav", sound.samples / 4, sound.rate)
    original, quiet = (
        label(each, alone=True).table.groupby("file").first()
        for each in ([e.path for e in recordings], [tmp_path])
    )
    assert (original.label == [each.label for each in recordings]).sum() >= 7
    np.testing.assert_allclose(quiet.filter(like="p_"), original.filter(like="p_"), atol=0.1)
    arousal = original.groupby("label").arousal.mean()
    assert arousal["anger"] > arousal["neutral"] > arousal["sadness"]


def test_a_calm_reading_is_not_made_emotional_and_music_is_music(data_root):
    clips = data_root / "feature-checks/librosa-clips"
    table = label([clips / "3436-172162-0000.ogg", clips / "sorohanro_-_solo-trumpet-06.ogg"]).table
    assert len(table) > 3 and table.label.tolist() == ["neutral"] * (len(table) - 1) + ["music"]
