"""Scan recordings with BirdNET's own package: NETWORK LABELS RECORDING..."""

import sys

import birdnet

if __name__ == "__main__":
    network, labels, *recordings = sys.argv[1:]
    model = birdnet.load_custom("acoustic", "2.4", "tf", network, labels, library="litert")
    print(len(model.predict(recordings, n_workers=1, n_producers=1).to_structured_array()))
