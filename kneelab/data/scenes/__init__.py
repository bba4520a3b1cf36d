"""What the joint finder trains on, besides the knees themselves: legs, metal, decoys and films."""
