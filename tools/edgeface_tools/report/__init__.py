"""The accuracy-against-footprint report."""
