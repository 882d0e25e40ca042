"""The face finder: from a camera frame to the crop, in integers."""
