"""The usual script: the mean and deviation of MFCC and deltas for a folder, on all cores."""

import sys
from multiprocessing import Pool
from pathlib import Path

import librosa
import numpy as np


def mfcc_with_deltas(samples):
    mfcc = librosa.feature.mfcc(
        y=samples, sr=44100, n_mfcc=16, n_fft=512, hop_length=256, n_mels=40
    )
    return np.vstack([mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)])


def features(path):
    frames = mfcc_with_deltas(librosa.load(path, sr=44100)[0])
    return np.concatenate([frames.mean(axis=1), frames.std(axis=1)])


if __name__ == "__main__":
    with Pool() as pool:
        print(len(pool.map(features, sorted(Path(sys.argv[1]).rglob("*.*")), chunksize=4)))
