"""Videos whose frames say their own numbers, in the containers that cameras write."""

from fractions import Fraction

import av
import numpy as np

BITS = 8


def numbered(number, size=(128, 48)):
    """Give a frame with its number as black and white bars."""
    bars = 255 * (number >> np.arange(BITS) & 1).astype(np.uint8)
    return np.tile(np.repeat(bars, size[0] // BITS)[None, :, None], (size[1], 1, 3))


def number_of(pixels):
    bars = pixels.reshape(len(pixels), BITS, -1).mean(axis=(0, 2)) > 127
    return int(bars @ (1 << np.arange(BITS)))


def encode(path, frames, codec="libx264", rate=25, rotation=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    index_first = {"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}
    with av.open(str(path), "w", options=index_first) as container:
        stream = container.add_stream(codec, rate, options)
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


def counting(path, count=60, first=0, **options):
    return encode(path, [numbered(first + number) for number in range(count)], **options)


def action_camera(path, count):
    """Write 4K HEVC with sound and telemetry. Its frames repeat, as encoding them is slow."""
    options = {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0:pools=1"}
    with av.open(str(path), "w", "mp4") as container:
        video = container.add_stream("libx265", 30, options)
        video.width, video.height = 3840, 2160
        audio, data = container.add_stream("aac", 48000), container.add_data_stream("bin_data")
        data.time_base = Fraction(1, 30)
        frame = av.VideoFrame.from_ndarray(np.full((3240, 3840), 128, np.uint8), "yuv420p")
        coded = [bytes(p) for f in (frame, frame, frame, None) for p in video.encode(f)]
        for number in range(count):
            for stream, content in ((video, coded[number % 3]), (data, b"DEVC" + bytes(60))):
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.duration = stream, Fraction(1, 30), 1
                packet.pts = packet.dts = number
                packet.is_keyframe = number % 3 == 0
                container.mux(packet)
            sound = av.AudioFrame.from_ndarray(np.zeros((2, 1600), np.float32), "fltp", "stereo")
            sound.sample_rate, sound.pts = 48000, number * 1600
            container.mux(audio.encode(sound))
    return path
