"""Dynamic time warping on compiled kernels. Nothing here knows about signatures."""

from sigverify.dtw.averaging import Barycenter, barycenter
from sigverify.dtw.dependent import Cost
from sigverify.dtw.distances import channel_distances, distance, distance_matrix, path

__all__ = ["Barycenter", "Cost", "barycenter", "channel_distances", "distance", "distance_matrix", "path"]
