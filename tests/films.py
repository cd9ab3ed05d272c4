"""Files with several channels or sound tracks."""

from fractions import Fraction

import av
import numpy as np

RATE = 16_000


def film(path, *tracks, codec="pcm_f32le", rate=RATE, form=None):
    """Writes tracks, each a dict of `samples`, and any `layout`, `flags` and `language`."""
    with av.open(str(path), "w", form) as file:
        streams = [file.add_stream(codec, rate, layout=t.get("layout", "mono")) for t in tracks]
        for stream, track in zip(streams, tracks, strict=True):
            stream.disposition = sum(av.stream.Disposition[f].value for f in track.get("flags", ()))
            stream.metadata["language"] = track.get("language", "und")
        for stream, track in zip(streams, tracks, strict=True):
            packed = np.float32(track["samples"]).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(packed, "flt", stream.layout)
            frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
            file.mux(stream.encode(frame) + stream.encode())
    return path
