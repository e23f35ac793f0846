"""Single frames by their numbers, without decoding the hours before them."""

from collections.abc import Iterator, Sequence

import numpy as np

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.fish.frames import WHOLE_PICTURE, Video
from lifeclef.learn.pixels import read_picture


def frames_at(video: Video, numbers: Sequence[int]) -> Iterator[Array]:
    """Yield RGB bytes. decord indexes the file first, so its seeks are exact."""
    import decord

    if not numbers:
        return
    try:
        if video.pictures:
            for number in numbers:
                yield np.asarray(read_picture(video.path / video.pictures[number], WHOLE_PICTURE))
            return
        reader = decord.VideoReader(str(video.path.absolute()), num_threads=1)
        for number in numbers:
            yield reader[number].asnumpy()
            reader.seek(0)  # or else it goes on decoding ahead, and fills the memory
    except IndexError as error:
        raise LifeclefError(f"it has no frame {max(numbers)}") from error
    except (RuntimeError, decord.DECORDError) as error:
        raise LifeclefError("it is damaged, so its frames cannot be sought") from error
